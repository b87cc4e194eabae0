#include "decode/image/aarch32_frames.h"

#include "decode/arch/aarch32.h"
#include "decode/base/bytes.h"

enum { FP = 11, SP = 13, LR = 14, PC = 15, WORD = 4, HALFWORD = 2 };

/* What an instruction does to the stack. */
struct step {
	struct aarch32_instruction instruction;
	uint32_t address;
	int32_t freed;     /* bytes, or less than zero if it takes some */
	bool moves_link;   /* the highest word that it pushes or pops is the return address */
	int32_t link_slot; /* where it stores or loads the link register, if not by a push or pop */
	bool stores_link, loads_link;
	bool is_unknown;      /* it gives the stack pointer a value from another register */
	bool sets_base;       /* it may be setting up a frame pointer, */
	uint8_t base;         /* which is this enum aarch32_base, */
	uint32_t base_offset; /* so far above the stack pointer */
	uint32_t registers;   /* that it pushes or pops */
	bool has_condition;   /* also if it is no branch */
};

static void move_list(struct step *step, uint32_t registers, bool is_pop)
{
	step->freed = (is_pop ? WORD : -WORD) * __builtin_popcount(registers);
	step->moves_link = registers >> LR;
	step->registers = registers;
}

static void set_base(struct step *step, enum aarch32_base base, uint32_t offset)
{
	step->sets_base = true;
	step->base = (uint8_t)base;
	step->base_offset = offset;
}

static void move_by(struct step *step, uint32_t bytes, bool is_up)
{
	enum { LARGEST_FRAME = 1 << 20 };

	step->is_unknown = bytes > LARGEST_FRAME;
	if (!step->is_unknown)
		step->freed = is_up ? (int32_t)bytes : -(int32_t)bytes;
}

static void place_link(struct step *step, uint32_t slot, bool is_load)
{
	step->link_slot = (int32_t)slot;
	step->loads_link = is_load;
	step->stores_link = !is_load;
}

static uint32_t rotate_right(uint32_t value, unsigned count)
{
	return value >> count % 32 | value << (32 - count) % 32;
}

static void read_narrow(struct step *step, uint32_t bits)
{
	if ((bits & 0xf600) == 0xb400)
		move_list(step, (bits & 0xff) | (bits & 0x100) << (LR - 8), bits & 0x800);
	else if (bits >> 8 == 0xb0)
		move_by(step, (bits & 0x7f) * WORD, !(bits & 0x80));
	else
		step->is_unknown = (bits & 0xfd87) == 0x4485;
	if (bits >> 8 == 0xaf || bits == 0x466f) /* ADD R7, SP and MOV R7, SP */
		set_base(step, BASE_R7, bits == 0x466f ? 0 : (bits & 0xff) * WORD);
}

static void read_wide(struct step *step, uint32_t bits)
{
	uint32_t twelve = (bits >> 15 & 0x800) | (bits >> 4 & 0x700) | (bits & 0xff);
	uint32_t modified =
		twelve < 0x100 ? twelve : rotate_right(0x80 | (twelve & 0x7f), twelve >> 7);
	uint32_t operation = bits & 0xfbef8f00;

	if (operation == 0xf10d0d00 || operation == 0xf1ad0d00) { /* ADD.W, SUB.W */
		move_by(step, modified, operation == 0xf10d0d00);
	} else if (operation == 0xf20d0d00 || operation == 0xf2ad0d00) { /* ADDW, SUBW */
		move_by(step, twelve, operation == 0xf20d0d00);
	} else if ((bits & 0xffef0900) == 0xf84d0900) { /* LDR and STR that write back */
		move_by(step, bits & 0xff, bits & 0x200);
		step->moves_link = bits_of(bits, 15, 12) >= LR && (bits & 0xff) == WORD;
	} else if ((bits & 0xfe6f0000) == 0xe86d0000) { /* LDRD and STRD that write back */
		move_by(step, (bits & 0xff) * WORD, bits >> 23 & 1);
		step->moves_link = bits_of(bits, 11, 8) == LR && (bits & 0xff) == 2;
	} else if ((bits & 0xffeff000) == 0xf8cde000) { /* LDR and STR of LR */
		place_link(step, bits & 0xfff, bits >> 20 & 1);
	} else if ((bits & 0xffef0f00) == 0xe9cd0e00) { /* LDRD and STRD that end with it */
		place_link(step, (bits & 0xff) * WORD + WORD, bits >> 20 & 1);
	} else {
		step->is_unknown = (bits & 0xfe008f00) == 0xea000d00;
	}
}

static void read_a32(struct step *step, uint32_t bits)
{
	uint32_t operation = bits & 0x0ffff000;

	if (operation == 0x028dd000 || operation == 0x024dd000) { /* ADD, SUB */
		move_by(step, rotate_right(bits & 0xff, 2 * bits_of(bits, 11, 8)),
			operation == 0x028dd000);
	} else if ((bits & 0x0fff0000) == 0x052d0000 || (bits & 0x0fff0000) == 0x049d0000) {
		move_by(step, bits & 0xfff, bits >> 23 & 1); /* STR and LDR that write back */
		step->moves_link = bits_of(bits, 15, 12) >= LR && (bits & 0xfff) == WORD;
	} else if ((bits & 0x0fff00f0) == 0x016d00f0) { /* STRD that writes back */
		move_by(step, (bits >> 4 & 0xf0) | (bits & 0xf), false);
	} else if ((operation & ~(1U << 20)) == 0x058de000) { /* LDR and STR of LR */
		place_link(step, bits & 0xfff, bits >> 20 & 1);
	} else {
		step->is_unknown = (bits & 0x0c00f000) == SP << 12;
	}
	if (operation == (0x028d0000 | FP << 12)) /* ADD FP, SP */
		set_base(step, BASE_R11, rotate_right(bits & 0xff, 2 * bits_of(bits, 11, 8)));
	else if ((bits & 0x0fffffff) == 0x01a0b00d) /* MOV FP, SP */
		set_base(step, BASE_R11, 0);
}

/* Both instruction sets have these alike, if Thumb is read with its first halfword on top. */
static bool read_shared(struct step *step, uint32_t bits, bool is_thumb)
{
	uint32_t top = (is_thumb ? bits ^ 0xe0000000 : bits & 0x0fffffff) >> 16;

	if (top == 0x092d || top == 0x08bd) /* PUSH, POP */
		move_list(step, bits & UINT16_MAX, top == 0x08bd);
	else if ((top & ~0x40U) == 0x0d2d || (top & ~0x40U) == 0x0cbd) /* VPUSH, VPOP */
		move_by(step, (bits & 0xff) * WORD, top & 0x80);
	return step->freed;
}

/* Returns false outside the function. An instruction may straddle two pages of the code cache. */
static bool read_step(const struct function_code *code, struct aarch32_reader *reader,
		      struct step *step)
{
	uint64_t address = without_thumb_bit(reader->address);
	bool is_thumb = reader->address & THUMB_BIT;
	uint8_t bytes[WORD] = { 0 };

	for (size_t got = 0, size = 0; got < WORD; got += size) {
		const uint8_t *part = images_code(code->images, code->image, address + got, &size);

		if (!part && got < HALFWORD)
			return false;
		if (!part)
			break;
		memcpy(bytes + got, part, min_size(size, WORD - got));
	}
	*step = (struct step){ .address = reader->address,
			       .has_condition = is_thumb ? reader->it_left : bytes[3] >> 4 < 0xe };
	step->instruction = aarch32_read(reader, bytes);

	uint32_t bits = step->instruction.bits;

	if (step->instruction.size == HALFWORD)
		read_narrow(step, bits);
	else if (!read_shared(step, bits, is_thumb))
		(is_thumb ? read_wide : read_a32)(step, bits);
	return address - code->start < code->end - code->start;
}

static bool is_branch(const struct step *step)
{
	return branch_can_be_taken(step->instruction.kind);
}

/* Gives each frame pointer that a push or a pop moves a place, from `lowest` for its first word. */
static void place_bases(const struct step *step, int32_t lowest, int32_t way, int32_t places[BASES])
{
	static const uint32_t bits[BASES] = { 1 << 7, 1 << FP };

	for (size_t i = 0; i < BASES; i++)
		if (step->registers & bits[i])
			places[i] =
				lowest + way * __builtin_popcount(step->registers & (bits[i] - 1));
}

struct prologue {
	struct aarch32_frame frame; /* as far as it has been built */
	bool is_over;               /* the address is past it */
	bool is_skipped;            /* some paths may never run it */
};

/*
 * A compiler builds the whole frame in one stretch with no branch, and changes it afterwards only
 * for alloca, which needs a frame pointer. This reads as much of that as lies before `address`.
 */
static bool read_prologue(const struct function_code *code, uint64_t address,
			  struct prologue *prologue)
{
	struct aarch32_reader reader = { .address =
						 (uint32_t)(code->start | (address & THUMB_BIT)) };
	struct aarch32_frame *frame = &prologue->frame;
	bool has_base = false;
	struct step step;

	*prologue = (struct prologue){ .frame.return_slot = IN_LINK_REGISTER };
	while (reader.address < address && (!prologue->is_over || has_base)) {
		if (!read_step(code, &reader, &step))
			return false;
		if (step.is_unknown || (prologue->is_over && step.freed < 0))
			return frame->has_grown = has_base;
		if (prologue->is_over)
			continue;
		/* An early way out that needed less, and took its own frame down. */
		if (step.freed > 0 && !step.has_condition && frame->return_slot == IN_LINK_REGISTER)
			frame->size = (int32_t)max64((uint64_t)frame->size, (uint64_t)step.freed) -
				      step.freed;
		if (step.freed < 0) {
			frame->is_context |=
				step.moves_link &&
				(frame->return_slot != IN_LINK_REGISTER || step.registers >> PC);
			frame->size -= step.freed;
			frame->base_offset -= step.freed;
			place_bases(&step, frame->size, -WORD, frame->saved);
			if (frame->return_slot != IN_LINK_REGISTER)
				frame->return_slot -= step.freed;
			else if (step.moves_link)
				frame->return_slot = -step.freed - WORD;
		}
		if (step.stores_link && frame->return_slot == IN_LINK_REGISTER)
			frame->return_slot = step.link_slot;
		if (step.sets_base && !has_base) {
			frame->base = step.base;
			frame->base_offset = (int32_t)step.base_offset;
		}
		has_base |= step.sets_base;
		prologue->is_over = is_branch(&step) && frame->return_slot != IN_LINK_REGISTER;
		prologue->is_skipped |= is_branch(&step) && !prologue->is_over;
	}
	return true;
}

enum way_on { WAY_UNCLEAR, WAY_TO_PROLOGUE, WAY_TO_EPILOGUE, WAY_TO_CALL, WAY_TO_RETURN };

/* Follows one path that the code may take. If it returns, `frame` is what it takes down. */
static enum way_on read_way_on(const struct function_code *code, uint64_t address,
			       struct aarch32_frame *frame)
{
	enum { MAX_INSTRUCTIONS = 100 };
	struct aarch32_reader reader = { .address = (uint32_t)address };
	int32_t popped[BASES] = { -1, -1 };
	struct step step;

	*frame = (struct aarch32_frame){ .return_slot = IN_LINK_REGISTER };
	for (unsigned i = 0; i < MAX_INSTRUCTIONS && read_step(code, &reader, &step); i++) {
		enum branch_kind kind = step.instruction.kind;
		uint32_t target = step.address + (uint32_t)step.instruction.offset;

		if (step.has_condition || step.instruction.is_conditional)
			continue;
		if (step.is_unknown || step.freed < 0 || step.stores_link)
			return !step.is_unknown ? WAY_TO_PROLOGUE
			       : i < 2          ? WAY_TO_EPILOGUE
						: WAY_UNCLEAR;
		place_bases(&step, frame->size, WORD, popped);
		frame->size += step.freed;
		for (size_t base = 0; base < BASES; base++)
			frame->saved[base] = popped[base] < 0 ? 0 : frame->size - popped[base];
		if (step.moves_link)
			frame->return_slot = frame->size - WORD;
		else if (step.loads_link)
			frame->return_slot = frame->size + step.link_slot;
		if (branch_is_call(kind))
			return WAY_TO_CALL;
		if (kind == BRANCH_JUMP && target - code->start < code->end - code->start)
			reader = (struct aarch32_reader){ .address = target };
		else if (is_branch(&step))
			return kind != BRANCH_INDIRECT_JUMP || frame->size ? WAY_TO_RETURN
									   : WAY_UNCLEAR;
	}
	return WAY_UNCLEAR;
}

bool aarch32_frame_at(const struct function_code *code, uint64_t address,
		      struct aarch32_frame *frame)
{
	enum way_on way = read_way_on(code, address, frame);
	struct prologue prologue;

	if (way == WAY_TO_RETURN)
		return true;
	if (!read_prologue(code, address, &prologue))
		return false;
	*frame = prologue.frame;
	/* Its epilogue may have moved the frame pointer already. */
	if (frame->has_grown && way == WAY_TO_EPILOGUE)
		return false;
	if (frame->return_slot == IN_LINK_REGISTER)
		return way != WAY_TO_CALL;
	return way == WAY_TO_CALL || !prologue.is_skipped || !prologue.is_over;
}

bool aarch32_follows_call(const struct function_code *code, uint64_t address)
{
	struct step step;

	for (uint32_t size = WORD; size >= (address & THUMB_BIT ? HALFWORD : WORD);
	     size -= HALFWORD)
		if (read_step(code, &(struct aarch32_reader){ .address = (uint32_t)address - size },
			      &step) &&
		    step.instruction.size == size && branch_is_call(step.instruction.kind))
			return true;
	return false;
}

bool aarch32_is_outermost(const struct function_code *code, uint64_t address)
{
	/* `ldr ip, [sp], #8` and `blx ip`, in A32 and in Thumb. */
	static const uint32_t loads[] = { 0xe49dc008, 0xf85dcb08 },
			      calls[] = { 0xe12fff3c, 0x47e0 };
	bool is_thumb = address & THUMB_BIT;
	struct aarch32_reader reader = { .address = (uint32_t)address - WORD -
						    (is_thumb ? HALFWORD : WORD) };
	struct step load, call;

	return read_step(code, &reader, &load) && load.instruction.bits == loads[is_thumb] &&
	       read_step(code, &reader, &call) && call.instruction.bits == calls[is_thumb];
}

bool aarch32_frame_after_call(const struct function_code *code, uint64_t address,
			      struct aarch32_frame *frame)
{
	struct prologue prologue;

	if (!read_prologue(code, address, &prologue))
		return false;
	*frame = prologue.frame;
	return frame->return_slot != IN_LINK_REGISTER;
}
