#include "decode/image/code_sweep.h"

#include <stdlib.h>

#include "decode/arch/a64.h"
#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/aarch32_sweep.h"

/* In instructions. Less is padding or one small function; more would hold up the trace. */
enum { SHORTEST_GAP = 16, LONGEST_GAP = 2 << 20, BUFFER_WORDS = 2048 };

#define NOP 0xd503201f

/* Code without symbols. Places in it are counted in instructions. */
struct gap {
	int fd;
	uint64_t offset;
	uint32_t size;
	uint8_t *called; /* a bit for each place */
	uint32_t buffer[BUFFER_WORDS];
};

/* Must be called for each place in turn. Past the end of a file that has shrunk, it gives zeros. */
static inline uint32_t next_instruction(struct gap *gap, uint32_t at)
{
	if (at % BUFFER_WORDS == 0) {
		memset(gap->buffer, 0, sizeof(gap->buffer));
		file_read_at(gap->fd, gap->buffer, sizeof(gap->buffer),
			     gap->offset + (uint64_t)at * A64_SIZE);
	}
	return gap->buffer[at % BUFFER_WORDS];
}

static void mark_calls(struct gap *gap)
{
	for (uint32_t at = 0; at < gap->size; at++) {
		uint32_t instruction = next_instruction(gap, at);
		/* BL has a distance of 26 bits, and a gap is too short for the sum to wrap into it.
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

/* STP or STR that moves the stack pointer down first, or PACIASP. */
static bool is_prologue(uint32_t instruction)
{
	return (instruction & 0xffe003e0) == 0xa9a003e0 ||
	       (instruction & 0xfff00fe0) == 0xf8100fe0 || instruction == 0xd503233f;
}

/* Whether this indirect jump can be a switch. Compilers make tail calls through x16 and x17. */
static bool may_be_switch(uint32_t instruction)
{
	return (bits_of(instruction, 9, 5) | 1) != 17;
}

/* Returns the end of the function at `at`, which is at most `limit`. */
static uint32_t end_of_function(struct gap *gap, uint32_t at, uint32_t limit)
{
	uint32_t reach = at;
	bool has_ended = false, may_have_ended = false, has_switch = false;

	for (; at < limit; at++) {
		uint32_t instruction = next_instruction(gap, at);

		if (instruction == NOP)
			continue;
		/* A switch's cases have no branch that leads to them, and a call may never return.
		 */
		if (may_have_ended && at > reach &&
		    ((has_ended && !has_switch) || is_prologue(instruction)))
			break;
		has_ended = may_have_ended = false;
		if (!a64_may_branch(instruction))
			continue;

		struct a64_branch branch = a64_classify(instruction, false);
		uint32_t target = at + (uint32_t)(branch.offset / A64_SIZE);

		if (branch.kind == BRANCH_JUMP && target > reach && target < limit)
			reach = target;
		has_switch |= branch.kind == BRANCH_INDIRECT_JUMP && may_be_switch(instruction);
		has_ended = branch.kind == BRANCH_RETURN || branch.kind == BRANCH_INDIRECT_JUMP ||
			    (branch.kind == BRANCH_JUMP && !branch.is_conditional);
		may_have_ended = has_ended || branch_is_call(branch.kind);
	}
	return at;
}

static void sweep_a64(struct symbols *symbols, int fd, const struct extent *code)
{
	uint64_t start = code->address;
	struct gap gap = { .fd = fd,
			   .offset = code->offset,
			   .size = (uint32_t)(code->size / A64_SIZE) };

	gap.called = calloc(gap.size / 8 + 1, 1);
	if (!gap.called)
		return;
	mark_calls(&gap);

	uint32_t at = 0;

	while (at < gap.size && next_instruction(&gap, at) == NOP)
		at++;
	for (uint32_t next; at < gap.size; at = next) {
		next = end_of_function(&gap, at, next_called(&gap, at));
		symbols_add(symbols, start + (uint64_t)at * A64_SIZE,
			    (uint64_t)(next - at) * A64_SIZE, SYMBOL_UNNAMED, 0);
	}
	free(gap.called);
}

/* Stack samples of 32-bit code must get through the few instructions that start a thread. */
static uint64_t shortest_gap(const struct elf_file *file)
{
	return file->is_64bit ? SHORTEST_GAP : 3;
}

static void sweep_gap(struct symbols *symbols, int fd, const struct elf_file *file, uint64_t start,
		      uint64_t end)
{
	const struct extent *text = &file->text;

	start = max64(start, text->address);
	end = min64(end, text->address + text->size);
	if (end < start || (end - start) / A64_SIZE < shortest_gap(file) ||
	    (end - start) / A64_SIZE > LONGEST_GAP)
		return;
	(file->is_64bit ? sweep_a64 : aarch32_sweep)(
		symbols, fd,
		&(struct extent){ start, text->offset + (start - text->address), end - start });
}

void code_sweep(struct symbols *symbols, int fd, const struct elf_file *file)
{
	uint32_t count = symbols->count;
	uint64_t start = 0;

	/* Where a full table has left functions out, there is no room for them under any name. */
	for (uint32_t i = 0; file->is_arm && i <= count && !symbols->least; i++) {
		struct symbol symbol = i < count ? symbols->entries[i] : (struct symbol){ 0 };
		uint64_t end = i < count ? symbols->base + symbol.start : UINT64_MAX;
		bool may_be_several =
			symbol.origin == SYMBOL_UNNAMED && symbol.name == MAY_BE_SEVERAL;

		if (start < end && end - start >= shortest_gap(file) * A64_SIZE)
			sweep_gap(symbols, fd, file, start, end);
		start = symbol.size || may_be_several ? end + symbol.size : UINT64_MAX;
	}
}
