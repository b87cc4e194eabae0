#include "decode/image/aarch32_sweep.h"

#include <stdlib.h>

#include "decode/arch/aarch32.h"
#include "decode/base/bytes.h"
#include "decode/base/file.h"

enum { HALFWORD = 2, WINDOW = 8192, WORDS_JUDGED = 8, LOOK_AHEAD = (WORDS_JUDGED + 1) * A32_SIZE };

/* Places are in bytes from the start of the code. */
struct sweep {
	int fd;
	const struct extent *code;
	uint32_t size;
	uint8_t *called, *constant; /* a bit for each halfword */
	uint32_t next;              /* the place of the next instruction */
	bool is_thumb, may_change_set;
	struct aarch32_reader reader;
	uint32_t window_start;
	uint8_t window[WINDOW + LOOK_AHEAD];
};

static inline bool is_marked(const uint8_t *bits, uint32_t at)
{
	return bits[at / 16] >> at / HALFWORD % 8 & 1;
}

static void mark(const struct sweep *sweep, uint8_t *bits, uint32_t at)
{
	if (at < sweep->size)
		bits[at / 16] |= (uint8_t)(1 << at / HALFWORD % 8);
}

/* Past the end of a file that has shrunk, the code is zeros. */
static void move_window(struct sweep *sweep, uint32_t at)
{
	size_t size =
		min_size(sizeof(sweep->window), sweep->size - min64(at, sweep->size) + LOOK_AHEAD);
	size_t got = file_read_at(sweep->fd, sweep->window, size, sweep->code->offset + at);

	sweep->window_start = at;
	memset(sweep->window + got, 0, size - got);
}

static inline const uint8_t *bytes_at(struct sweep *sweep, uint32_t at)
{
	if (at - sweep->window_start >= WINDOW)
		move_window(sweep, at);
	return sweep->window + (at - sweep->window_start);
}

static uint32_t address_of(const struct sweep *sweep, uint32_t at)
{
	return (uint32_t)sweep->code->address + at;
}

/* Most A32 instructions start with the condition "always", and few words of Thumb look so. */
static void choose_set(struct sweep *sweep)
{
	const uint8_t *bytes = bytes_at(sweep, sweep->next);
	unsigned always = 0;

	if (address_of(sweep, sweep->next) % A32_SIZE)
		return;
	for (unsigned i = 0; i < WORDS_JUDGED; i++)
		always += bytes[A32_SIZE * i + 3] >> 4 == 0xe;
	if (always <= 1 || (always >= WORDS_JUDGED - 2 && bytes[3] >> 4 == 0xe))
		sweep->is_thumb = always <= 1;
}

static bool is_padding(uint32_t bits)
{
	return !bits || bits == 0xbf00 || bits == 0x46c0 || bits == 0xf3af8000 ||
	       bits == 0xe320f000 || bits == 0xe1a00000;
}

static bool is_final(const struct aarch32_instruction *instruction)
{
	return branch_can_be_taken(instruction->kind) && !branch_is_call(instruction->kind) &&
	       !instruction->is_conditional;
}

/* Moves past constants, and returns the place of the next instruction; at most `sweep->size`. */
static inline uint32_t find_instruction(struct sweep *sweep)
{
	while (sweep->next < sweep->size && is_marked(sweep->constant, sweep->next))
		sweep->next += HALFWORD;
	return sweep->next < sweep->size ? sweep->next : sweep->size;
}

static struct aarch32_instruction read_instruction(struct sweep *sweep)
{
	const uint8_t *bytes = bytes_at(sweep, sweep->next);

	if (sweep->may_change_set || (!sweep->is_thumb && bytes[3] >> 4 != 0xe))
		choose_set(sweep);
	sweep->reader.address = address_of(sweep, sweep->next) | sweep->is_thumb;

	struct aarch32_instruction instruction = aarch32_read(&sweep->reader, bytes);

	sweep->next += instruction.size;
	sweep->may_change_set =
		is_final(&instruction) || (sweep->may_change_set && is_padding(instruction.bits));
	return instruction;
}

/* LDR and VLDR of a constant further on. */
static void mark_constant(struct sweep *sweep, uint32_t at, uint32_t bits)
{
	uint32_t pc = sweep->is_thumb ? at + 4 - address_of(sweep, at) % A32_SIZE : at + 8;
	uint32_t size = A32_SIZE;

	if (sweep->is_thumb && bits >> 11 == 0x9) {
		pc += (bits & 0xff) * A32_SIZE;
	} else if (bits >> 16 == (sweep->is_thumb ? 0xf8df : 0xe59f)) {
		pc += bits & 0xfff;
	} else if ((bits & 0xffbf0e00) == 0xed9f0a00) {
		pc += (bits & 0xff) * A32_SIZE;
		size <<= bits >> 8 & 1;
	} else {
		return;
	}
	for (uint32_t i = 0; i < size; i += HALFWORD)
		mark(sweep, sweep->constant, pc + i);
}

static uint32_t target_of(const struct sweep *sweep, uint32_t at,
			  const struct aarch32_instruction *branch)
{
	return (uint32_t)without_thumb_bit((at | sweep->is_thumb) + (uint32_t)branch->offset);
}

static void rewind_sweep(struct sweep *sweep)
{
	sweep->next = 0;
	sweep->is_thumb = sweep->may_change_set = true;
	sweep->reader = (struct aarch32_reader){ 0 };
	if (sweep->window_start)
		move_window(sweep, 0);
}

static void mark_call(struct sweep *sweep, uint32_t at, const uint8_t *bytes)
{
	struct aarch32_reader reader = { .address = address_of(sweep, at) | sweep->is_thumb };
	struct aarch32_instruction instruction = aarch32_read(&reader, bytes);

	if (instruction.kind == BRANCH_CALL)
		mark(sweep, sweep->called, target_of(sweep, at, &instruction));
}

/* This reads constants as code too. Few look like a call, and fewer still lead into the code. */
static void mark_calls(struct sweep *sweep)
{
	enum { STRETCH = WORDS_JUDGED * A32_SIZE };

	for (rewind_sweep(sweep); sweep->next < sweep->size;) {
		const uint8_t *bytes = bytes_at(sweep, sweep->next);
		uint32_t at = 0, end = STRETCH - address_of(sweep, sweep->next) % A32_SIZE;

		choose_set(sweep);
		for (; !sweep->is_thumb && at < end; at += A32_SIZE)
			if (bytes[at + 3] == 0xeb || bytes[at + 3] >> 1 == 0x7d)
				mark_call(sweep, sweep->next + at, bytes + at);
		for (; at < end; at += t32_size(load16(bytes + at)))
			if (bytes[at + 1] >> 3 == 0x1e && bytes[at + 3] >= 0xc0)
				mark_call(sweep, sweep->next + at, bytes + at);
		sweep->next += at;
	}
}

/* PUSH, or STR of the link register that moves the stack pointer down first. */
static bool is_prologue(uint32_t bits)
{
	return bits >> 9 == 0x5a || bits >> 16 == 0xe92d || bits == 0xe52de004 ||
	       bits == 0xf84ded04;
}

/* What is known of the function that the sweep is in. */
struct extent_so_far {
	uint32_t start, reach; /* `reach` is the furthest that a jump leads */
	uint32_t limit;        /* the next place that is called */
	bool has_ended, may_have_ended, has_switch;
};

static struct extent_so_far begin_function(const struct sweep *sweep, uint32_t at)
{
	uint32_t limit = at + HALFWORD;

	while (limit < sweep->size && !is_marked(sweep->called, limit))
		limit = sweep->called[limit / 16] ? limit + HALFWORD : (limit | 15) + 1;
	return (struct extent_so_far){ .start = at,
				       .reach = at,
				       .limit = (uint32_t)min64(limit, sweep->size) };
}

/* A switch's cases have no branch that leads to them, and a call may never return. */
static bool starts_another(const struct extent_so_far *function, uint32_t at, uint32_t bits)
{
	return at >= function->limit ||
	       (function->may_have_ended && at > function->reach &&
		((function->has_ended && !function->has_switch) || is_prologue(bits)));
}

static void note_jump(struct extent_so_far *function, uint32_t target)
{
	if (target > function->reach && target < function->limit)
		function->reach = target;
}

/* Whether an unconditional jump leads to a prologue nearby, to which nothing else may lead. */
static bool is_tail_call(const struct sweep *sweep, uint32_t at,
			 const struct aarch32_instruction *jump)
{
	uint32_t place = target_of(sweep, at, jump) - sweep->window_start;

	if (jump->is_conditional || place >= WINDOW)
		return false;

	struct aarch32_reader reader = { .address = sweep->is_thumb };

	return is_prologue(aarch32_read(&reader, sweep->window + place).bits);
}

/* Neither a branch, a load of the PC or of a list with it, nor a load from near the PC. */
static bool is_plain_wide(uint16_t first, uint16_t second)
{
	if ((first & 0x1f) == 0x1f)
		return false;
	return second < 0x8000 ||
	       (second < 0xf000 && first >> 11 != 0x1e && (first & 0xfe50) != 0xe810);
}

/* Whether the halfword after a call shows at a glance that the same function goes on. */
static bool goes_on(const struct sweep *sweep, uint32_t at, uint16_t next)
{
	return !is_marked(sweep->constant, (uint32_t)min64(at, sweep->size)) && next < 0xb400 &&
	       !is_padding(next);
}

/*
 * Moves past the Thumb instructions that cannot end a function, which are most. The common forms of
 * branch are read here, since the sweep has a whole library to get through before decoding goes on.
 */
static void skim_thumb(struct sweep *sweep, struct extent_so_far *function)
{
	const uint8_t *bytes = bytes_at(sweep, sweep->next);
	uint32_t at = sweep->next,
		 end = (uint32_t)min64(function->limit, sweep->window_start + WINDOW);

	for (uint32_t size; at < end; at += size, bytes += size) {
		uint16_t first = load16(bytes);
		unsigned top = first >> 8;

		size = t32_size(first);
		if (top < 0x44 || (top >= 0x50 && top <= 0xb0) ||
		    (top == 0x46 && (first & 0x87) != 0x87))
			continue;
		if (size > HALFWORD && is_plain_wide(first, load16(bytes + HALFWORD)))
			continue;
		if (top >= 0xd0 && top < 0xde) /* B<c> */
			note_jump(function, at + 4 + (uint32_t)(HALFWORD * (int8_t)first));
		else if ((top & 0xf5) == 0xb1) /* CBZ, CBNZ */
			note_jump(function, at + 4 + ((first >> 3 & 0x40) | (first >> 2 & 0x3e)));
		else if (top >> 3 == 0x9) /* LDR */
			mark_constant(sweep, at, first);
		else if (top >> 3 != 0x1e || bytes[3] < 0xc0 ||
			 !goes_on(sweep, at + size, load16(bytes + size)))
			break;
	}
	sweep->next = at;
}

static void add_function(struct symbols *symbols, const struct sweep *sweep, uint32_t start,
			 uint32_t end)
{
	symbols_add(symbols, sweep->code->address + start, end - start, SYMBOL_UNNAMED,
		    MAY_BE_SEVERAL);
}

static void add_functions(struct symbols *symbols, struct sweep *sweep)
{
	struct extent_so_far function = begin_function(sweep, 0);

	rewind_sweep(sweep);
	for (uint32_t at; (at = find_instruction(sweep)) < sweep->size;) {
		struct aarch32_instruction instruction = read_instruction(sweep);

		mark_constant(sweep, at, instruction.bits);
		if (function.may_have_ended && is_padding(instruction.bits)) {
			/* No call returns to zeros. */
			function.has_ended |= !instruction.bits;
			continue;
		}
		/* A linker fills the room between sections with zeros. */
		if (!instruction.bits && at == function.start && sweep->next < function.limit) {
			function.start = function.reach = sweep->next;
			continue;
		}
		if (starts_another(&function, at, instruction.bits)) {
			uint32_t start = (uint32_t)min64(at, function.limit);

			add_function(symbols, sweep, function.start, start);
			function = begin_function(sweep, start);
		}

		if (instruction.kind == BRANCH_JUMP && !is_tail_call(sweep, at, &instruction))
			note_jump(&function, target_of(sweep, at, &instruction));
		function.has_switch |= instruction.kind == BRANCH_INDIRECT_JUMP;
		function.has_ended = is_final(&instruction);
		function.may_have_ended = function.has_ended || branch_is_call(instruction.kind);
		if (sweep->is_thumb && !function.may_have_ended && !sweep->reader.it_left)
			skim_thumb(sweep, &function);
	}
	add_function(symbols, sweep, function.start, sweep->size);
}

void aarch32_sweep(struct symbols *symbols, int fd, const struct extent *code)
{
	size_t map_size = (size_t)code->size / 16 + 1;
	struct sweep sweep = {
		.fd = fd, .code = code, .size = (uint32_t)code->size, .called = calloc(2, map_size)
	};

	if (!sweep.called)
		return;
	sweep.constant = sweep.called + map_size;
	move_window(&sweep, 0);
	mark_calls(&sweep);
	add_functions(symbols, &sweep);
	free(sweep.called);
}
