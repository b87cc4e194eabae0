#include "decode/image/frame_records.h"

#include "decode/arch/a64.h"
#include "decode/base/bytes.h"

/* Returns false if there is no code at the address. */
static bool fetch(struct images *images, uint32_t image, uint64_t address, uint32_t *instruction)
{
	size_t size = 0;
	const uint8_t *code = images_code(images, image, address, &size);

	if (size >= A64_SIZE)
		*instruction = load32(code);
	return size >= A64_SIZE;
}

/* ADD x29, sp, #imm, of which MOV x29, sp is a form; or Go's SUB x29, sp, #8. */
static bool sets_frame_pointer(uint32_t instruction)
{
	return (instruction & 0xff8003ff) == 0x910003fd || instruction == 0xd10023fd;
}

/* MOV x29, #0 or MOV x29, xzr. */
static bool clears_frame_pointer(uint32_t instruction)
{
	return instruction == 0xd280001d || instruction == 0xaa1f03fd;
}

/* LDP x29, x30, [sp], in any addressing mode; or Go's LDUR x29, [sp, #-8]. */
static bool pops_frame_record(uint32_t instruction)
{
	return (instruction & 0xfe407fff) == 0xa8407bfd || instruction == 0xf85f83fd;
}

enum frame_style frame_style_of(const struct function_code *code)
{
	enum { MAX_BYTES = 64 << 10 };
	uint64_t end = min64(code->end, code->start + MAX_BYTES);
	bool clears = false;
	uint32_t instruction;

	for (uint64_t at = code->start;
	     at < end && fetch(code->images, code->image, at, &instruction); at += A64_SIZE) {
		if (sets_frame_pointer(instruction))
			return FRAME_STYLE_RECORD;
		clears |= clears_frame_pointer(instruction);
		/* Later on, that would be the use of x29 as an ordinary register. */
		if (clears && at - code->start < 4 * A64_SIZE)
			return FRAME_STYLE_OUTERMOST;
	}
	return FRAME_STYLE_NONE;
}

/* Where else the code can go. Any path will do, since all agree on whether there is a record. */
struct paths {
	uint64_t pending[16];
	unsigned count;
};

static void add_path(struct paths *paths, uint64_t address)
{
	if (paths->count < COUNT_OF(paths->pending))
		paths->pending[paths->count++] = address;
}

static enum frame_state follow_path(const struct function_code *code, uint64_t at,
				    struct paths *paths)
{
	enum { MAX_INSTRUCTIONS = 200 };
	uint32_t instruction;

	for (unsigned steps = 0;
	     steps < MAX_INSTRUCTIONS && at - code->start < code->end - code->start &&
	     fetch(code->images, code->image, at, &instruction);
	     steps++) {
		struct a64_branch branch = a64_classify(instruction, false);
		uint64_t target = at + (uint64_t)(int64_t)branch.offset;

		if (pops_frame_record(instruction) || branch_is_call(branch.kind))
			return FRAME_IN_PLACE;
		if (sets_frame_pointer(instruction) || branch.kind == BRANCH_RETURN)
			return FRAME_ABSENT;
		if (branch.kind == BRANCH_INDIRECT_JUMP)
			break;
		if (branch.is_conditional)
			add_path(paths, target);
		at = branch.kind == BRANCH_JUMP && !branch.is_conditional ? target : at + A64_SIZE;
	}
	return FRAME_UNCLEAR;
}

enum frame_state frame_state_at(const struct function_code *code, uint64_t address)
{
	struct paths paths = { { address }, 1 };
	enum frame_state state = FRAME_UNCLEAR;

	for (unsigned i = 0; i < paths.count && state == FRAME_UNCLEAR; i++)
		state = follow_path(code, paths.pending[i], &paths);
	return state;
}

bool follows_call(struct images *images, uint32_t image, uint64_t address)
{
	uint32_t instruction;

	return fetch(images, image, address - A64_SIZE, &instruction) &&
	       branch_is_call(a64_classify(instruction, false).kind);
}
