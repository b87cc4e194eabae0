#include "decode/image/code_sweep.h"

#include <stdlib.h>

#include "decode/arch/a64.h"
#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/aarch32_sweep.h"

/* In instructions. A longer gap would hold up the trace. */
enum { LONGEST_GAP = 2 << 20, BUFFER_WORDS = 2048 };

#define NOP 0xd503201f

/* Code without symbols. Places in it are counted in instructions. */
struct gap {
	int fd;
	uint64_t offset;
	uint32_t size;
	uint8_t *called;   /* a bit for each place */
	uint32_t buffered; /* the first place in the buffer */
	uint32_t buffer[BUFFER_WORDS];
};

/* Past the end of a file that has shrunk, it gives zeros. */
static void fill_buffer(struct gap *gap, uint32_t at)
{
	size_t size = min_size(BUFFER_WORDS, gap->size - at) * A64_SIZE;
	size_t got =
		file_read_at(gap->fd, gap->buffer, size, gap->offset + (uint64_t)at * A64_SIZE);

	gap->buffered = at;
	memset((uint8_t *)gap->buffer + got, 0, size - got);
}

static inline uint32_t instruction_at(struct gap *gap, uint32_t at)
{
	if (at - gap->buffered >= BUFFER_WORDS)
		fill_buffer(gap, at / (BUFFER_WORDS / 2) * (BUFFER_WORDS / 2));
	return gap->buffer[at - gap->buffered];
}

static void mark_calls(struct gap *gap)
{
	for (uint32_t at = 0; at < gap->size; at++) {
		uint32_t instruction = instruction_at(gap, at);
		/*
		 * BL has a distance of 26 bits, and a gap is too short for the sum to wrap into it.
		 */
		uint32_t target = (at + instruction) % (1 << 26);

		if (instruction >> 26 == 0x25 && target < gap->size)
			gap->called[target / 8] |= (uint8_t)(1 << target % 8);
	}
}

static uint32_t next_called(const struct gap *gap, uint32_t at)
{
	while (++at < gap->size && !(gap->called[at / 8] >> at % 8))
		at |= 7;
	while (at < gap->size && !(gap->called[at / 8] >> at % 8 & 1))
		at++;
	return (uint32_t)min64(at, gap->size);
}

/* A NOP, what a linker or an assembler fills with, or a barrier that stops speculation. */
static bool is_padding(uint32_t instruction)
{
	return instruction == NOP || !instruction || instruction == 0xd4d4d4d4 ||
	       (instruction & 0xfffff09f) == 0xd503309f;
}

/* STP or STR that moves the stack pointer down first, or SUB of a constant from that. */
static bool takes_frame(uint32_t instruction)
{
	return (instruction & 0x3be003e0) == 0x29a003e0 ||
	       (instruction & 0xfbf00fe0) == 0xf8100fe0 || (instruction & 0xff8003ff) == 0xd10003ff;
}

/* LDP or LDR that moves the stack pointer up afterwards, or an ADD to that. */
static bool frees_frame(uint32_t instruction)
{
	return (instruction & 0x3be003e0) == 0x28c003e0 ||
	       (instruction & 0xfbf00fe0) == 0xf84007e0 ||
	       (instruction & 0xff8003ff) == 0x910003ff || (instruction & 0xffe003ff) == 0x8b2003ff;
}

/* Whether an instruction never leads to the next. */
static bool is_final(struct a64_branch branch)
{
	return branch_can_be_taken(branch.kind) && !branch_is_call(branch.kind) &&
	       !branch.is_conditional;
}

/* Whether the code before a place may run into it, so that no function starts there. */
static bool is_run_into(struct gap *gap, uint32_t at)
{
	while (--at && is_padding(instruction_at(gap, at)))
		;

	struct a64_branch branch = a64_classify(instruction_at(gap, at), false);

	return !is_final(branch) && !branch_is_call(branch.kind);
}

/* What is known of the function that the sweep is in. */
struct extent_so_far {
	uint32_t start, limit; /* `limit` is the next place that is called */
	uint32_t reach;        /* the furthest that one of its jumps leads */
	/*
	 * The latest place that nothing is known to lead to, or 0: a switch's case, or what follows
	 * a call that may never return. It starts another function if its code takes a frame, or
	 * with `owes_frame` if it leaves without freeing one.
	 */
	uint32_t doubt;
	bool owes_frame;
	bool has_frame, has_freed; /* anywhere so far; since the last call or final branch */
	bool has_table;            /* it has had an ADR, by which a switch finds its cases */
	bool has_switch, has_frame_at_switch;
};

/* Whether the code at a place soon jumps back into the function, and so is a part of it. */
static bool jumps_back(struct gap *gap, const struct extent_so_far *function, uint32_t place)
{
	enum { SOON = 24 };

	for (uint32_t at = place; at < min64(function->limit, place + SOON); at++) {
		uint32_t instruction = instruction_at(gap, at);

		if (takes_frame(instruction))
			break;
		if (!a64_may_branch(instruction))
			continue;

		struct a64_branch branch = a64_classify(instruction, false);
		uint32_t target = at + (uint32_t)(branch.offset / A64_SIZE);

		if (branch.kind == BRANCH_JUMP && target > function->start && target < place)
			return true;
		if (is_final(branch))
			break;
	}
	return false;
}

/* Takes the place after a call or a final branch. Returns whether another function starts there. */
static bool starts_another(struct gap *gap, struct extent_so_far *function, uint32_t at,
			   bool is_after_call)
{
	function->has_freed = false;
	if (!function->owes_frame)
		function->doubt = 0;
	if (at <= function->reach || (!is_after_call && jumps_back(gap, function, at)))
		return false;
	function->doubt = at;
	function->owes_frame = is_after_call ? function->has_frame : function->has_frame_at_switch;
	return !is_after_call && !function->has_switch;
}

/* Returns whether the branch leaves the function. */
static bool take_branch(struct gap *gap, struct extent_so_far *function, uint32_t at,
			struct a64_branch branch)
{
	uint32_t target = at + (uint32_t)(branch.offset / A64_SIZE);
	bool is_in_frame = function->has_frame && !function->has_freed;

	if (branch.kind == BRANCH_INDIRECT_JUMP &&
	    (is_in_frame || (function->has_table && !function->has_freed))) {
		function->has_frame_at_switch =
			is_in_frame && (function->has_frame_at_switch || !function->has_switch);
		function->has_switch = true;
		return false;
	}
	if (branch.kind != BRANCH_JUMP)
		return is_final(branch);
	if (target < function->start || target >= function->limit)
		return is_final(branch);
	/* With no frame to keep, a jump forwards may be a tail call. */
	if (target > function->reach && target > at &&
	    (branch.is_conditional || is_in_frame || is_run_into(gap, target)))
		function->reach = target;
	return false;
}

/* Returns the end of the function at `at`, which is at most `limit`. */
static uint32_t end_of_function(struct gap *gap, uint32_t at, uint32_t limit)
{
	struct extent_so_far function = { .start = at, .limit = limit, .reach = at };
	struct a64_branch last = { BRANCH_NONE, false, 0 };

	for (; at < limit; at++) {
		uint32_t instruction = instruction_at(gap, at);

		if (is_padding(instruction))
			continue;
		if (branch_can_be_taken(last.kind) && !last.is_conditional &&
		    starts_another(gap, &function, at, branch_is_call(last.kind)))
			break;
		last.kind = BRANCH_NONE;
		if (a64_may_branch(instruction)) {
			last = a64_classify(instruction, false);
			if (take_branch(gap, &function, at, last) && function.doubt &&
			    function.owes_frame)
				return function.doubt;
		} else if (takes_frame(instruction)) {
			if (function.doubt)
				return function.doubt;
			function.has_frame = true;
		} else if (frees_frame(instruction)) {
			function.has_freed = true;
			function.doubt = 0;
		} else {
			function.has_table |= (instruction & 0x9f000000) == 0x10000000;
		}
	}
	return at;
}

/*
 * Padding ends at a multiple of four words. Any other last NOP is a function's, in place of a BTI.
 */
static uint32_t with_leading_nop(struct gap *gap, uint32_t at)
{
	return at - (at && at < gap->size && (gap->offset / A64_SIZE + at) % 4 &&
		     instruction_at(gap, at - 1) == NOP && !(gap->called[at / 8] >> at % 8 & 1));
}

static void sweep_a64(struct symbols *symbols, int fd, const struct extent *code)
{
	uint64_t start = code->address;
	struct gap gap;

	gap.fd = fd;
	gap.offset = code->offset;
	gap.size = (uint32_t)(code->size / A64_SIZE);
	gap.called = calloc(gap.size / 8 + 1, 1);
	if (!gap.called)
		return;
	fill_buffer(&gap, 0);
	mark_calls(&gap);

	uint32_t at = 0;

	while (at < gap.size && is_padding(instruction_at(&gap, at)))
		at++;
	at = with_leading_nop(&gap, at);
	for (uint32_t next; at < gap.size; at = next) {
		next = with_leading_nop(&gap, end_of_function(&gap, at, next_called(&gap, at)));
		symbols_add(symbols, start + (uint64_t)at * A64_SIZE,
			    (uint64_t)(next - at) * A64_SIZE, SYMBOL_UNNAMED, 0);
	}
	free(gap.called);
}

/* Three words of A64 are often padding. Stack samples must get through the start of a 32-bit
 * thread. */
static uint64_t shortest_gap(const struct elf_file *file)
{
	return file->is_64bit ? 4 : 3;
}

/* The code of a match if that needs a sweep; otherwise the size is 0. */
static struct extent gap_of(const struct elf_file *file, struct symbol_match match)
{
	const struct symbol *symbol = match.symbol;
	struct extent code = { .address = max64(match.start, file->code_start) };
	uint64_t end = min64(match.end, file->code_end), size = end - min64(end, code.address);

	if ((!symbol || (symbol->origin == SYMBOL_UNNAMED && symbol->name == MAY_BE_SEVERAL &&
			 !symbol->size)) &&
	    size / A64_SIZE >= shortest_gap(file) && size / A64_SIZE <= LONGEST_GAP &&
	    elf_code_offset(file, code.address, &code.offset))
		code.size = size;
	return code;
}

/* Sweeps the gaps that start from `start` up to `end`. */
static void sweep_district(struct symbols *symbols, struct open_elf file, uint64_t start,
			   uint64_t end)
{
	for (uint64_t at = start; at < end;) {
		struct symbol_match match = symbols_find(symbols, at);
		struct extent code = gap_of(file.elf, match);

		if (code.size && code.address >= start)
			(file.elf->is_64bit ? sweep_a64 : aarch32_sweep)(symbols, file.fd, &code);
		at = match.end;
	}
	symbols_sort(symbols);
}

struct symbol_match code_sweep_find(struct symbols *symbols, struct open_elf file, uint64_t address)
{
	const struct elf_file *elf = file.elf;
	struct symbol_match match = symbols_find(symbols, address);
	struct extent code = gap_of(elf, match);

	/* Where a full table has left functions out, there is no room for them under any name. */
	if (!code.size || !symbols->limit || symbols->least)
		return match;

	/* Each sweep ends with a pass over the table, so one for each gap would be too many. */
	uint64_t size = (elf->code_end - elf->code_start) / SWEEP_DISTRICTS + 1;
	uint64_t district = (code.address - elf->code_start) / size;
	uint64_t start = elf->code_start + district * size;

	if (symbols->is_swept[district])
		return match;
	symbols->is_swept[district] = symbols->is_in_use = true;
	sweep_district(symbols, file, start, start + size);
	return symbols_find(symbols, address);
}
