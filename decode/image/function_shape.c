#include "decode/image/function_shape.h"

#include "decode/arch/a64.h"
#include "decode/arch/aarch32.h"
#include "decode/arch/system_call.h"
#include "decode/base/bytes.h"

enum { LONGEST_FUNCTION = 512, LONGEST_STUB = 24, HALFWORD = 2 };

/* Registers by their numbers. Of AArch32's, the stack pointer is given A64's. */
enum { IP = 12, SP_32 = 13, PC_32 = 15, X17 = 17, X29 = 29, X30 = 30, SP = 31 };

/* What an instruction does with registers, as far as a stack pointer can be in them. */
struct transfer {
	uint32_t to, from; /* a bit for each; `from` is 0 if the values are loaded */
	bool stores_pointer, pushes_link, stores_link; /* the last, but not on the stack */
};

static struct transfer copy(uint32_t to, uint32_t from)
{
	return (struct transfer){ .to = 1U << to, .from = 1U << from };
}

static struct transfer read_a64(uint32_t bits)
{
	uint32_t first = bits_of(bits, 4, 0), base = bits_of(bits, 9, 5);

	/* ADD and SUB of a constant, of which a move to or from SP is a form, or of a register. */
	if ((bits & 0xbf800000) == 0x91000000 || (bits & 0xbfe00000) == 0x8b200000)
		return copy(first, base);
	if ((bits & 0x0e000000) != 0x08000000)
		return (struct transfer){ 0 };

	/* A load or a store, of one register or a pair. There, register 31 is zero. */
	uint32_t moved =
		(1U << first | (bits >> 28 & 1 ? 0 : 1U << bits_of(bits, 14, 10))) & ~(1U << SP);

	if (bits >> 22 & 1)
		return (struct transfer){ .to = moved };
	return (struct transfer){ .pushes_link = base == SP && moved >> X30,
				  .stores_link = base != SP && moved >> X30 };
}

/* A load or a store. A stack pointer that is loaded from the present stack points into that. */
static struct transfer move_list(uint32_t registers, uint32_t base, bool is_load)
{
	if (!is_load)
		return (struct transfer){ .stores_pointer = registers >> SP_32 & 1 };
	return (struct transfer){ .to = registers, .from = (registers >> SP_32 & 1) << base };
}

static struct transfer read_narrow(uint32_t bits)
{
	if (bits >> 8 == 0x46) /* MOV */
		return copy((bits >> 4 & 8) | (bits & 7), bits_of(bits, 6, 3));
	if (bits >> 11 == 0x15) /* ADD to SP */
		return copy(bits_of(bits, 10, 8), SP_32);
	return (struct transfer){ .to = bits >> 11 == 0xd ? 1U << (bits & 7) : 0 }; /* LDR */
}

/* With Thumb's first halfword on top, both sets have the operands of loads and stores alike. */
static struct transfer read_wide(uint32_t bits, bool is_thumb)
{
	uint32_t base = bits_of(bits, 19, 16), first = bits_of(bits, 15, 12);
	bool is_load = bits >> 20 & 1;

	if (is_thumb ? (bits & 0xfe400000) == 0xe8000000 : (bits & 0x0e000000) == 0x08000000)
		return move_list(bits & UINT16_MAX, base, is_load);
	if (is_thumb ? (bits & 0xff600000) == 0xf8400000 : (bits & 0x0c000000) == 0x04000000)
		return move_list(1U << first, base, is_load);
	if (is_thumb) /* ADD and SUB of a constant */
		return (bits & 0xf8008000) == 0xf0000000 && base != PC_32
			       ? copy(bits_of(bits, 11, 8), base)
			       : (struct transfer){ 0 };
	if ((bits & 0x0ff00ff0) == 0x01a00000) /* MOV */
		return copy(first, bits & 0xf);
	return (bits & 0x0f300000) == 0x02000000 ? copy(first, base) : (struct transfer){ 0 };
}

static uint32_t renumber(uint32_t registers)
{
	return (registers & ~(1U << SP_32)) | (registers >> SP_32 & 1) << SP;
}

/* Whether it is the first instruction of one of the linkers' stubs. */
static bool starts_stub(uint32_t bits, enum instruction_set set)
{
	enum { BX_PC = 0x4778 };

	if (set == SET_A64)
		return (bits_of(bits, 4, 0) | 1) == X17;
	if (set == SET_THUMB)
		return bits == BX_PC || (bits & 0xfbf08f00) == (0xf2400000 | IP << 8); /* MOVW */
	return bits_of(bits, 15, 12) == IP || bits == 0xe51ff004; /* LDR of PC from the next word */
}

/* What has been seen of a function. */
struct reading {
	uint32_t pointers; /* the registers that hold an address in the caller's stack */
	bool saves_pointer, pushes_link, stores_link, has_record;
	bool has_switched, has_called, has_system_call;
	enum function_shape shape;
};

/* Returns false if the function comes back to its caller's stack, as after alloca. */
static bool take_transfer(struct reading *reading, struct transfer transfer)
{
	bool is_pointer = transfer.from & reading->pointers;

	if (transfer.to >> SP && !(transfer.from >> SP)) {
		if (is_pointer || reading->has_called)
			return false;
		reading->has_switched = true;
	}
	reading->saves_pointer |=
		transfer.stores_pointer || (transfer.from >> SP && !(transfer.to >> SP));
	reading->pushes_link |= transfer.pushes_link;
	reading->stores_link |= transfer.stores_link;
	reading->has_record |= is_pointer && transfer.to == 1U << X29;
	reading->pointers = is_pointer ? reading->pointers | transfer.to
				       : (reading->pointers & ~transfer.to) | 1U << SP;
	return true;
}

/* The first call, return or indirect jump on the other stack decides. */
static void take_branch(struct reading *reading, enum branch_kind kind)
{
	/* glibc's swapcontext saves its caller's context and signals, and calls setcontext with no
	 * frame. */
	if (!reading->has_switched && kind == BRANCH_CALL && reading->saves_pointer &&
	    reading->has_system_call && !reading->pushes_link)
		reading->shape = SHAPE_SWAPS_STACKS;
	if (!reading->has_switched || reading->has_called || reading->shape)
		return;
	reading->has_called = branch_is_call(kind);
	if (reading->has_called && reading->saves_pointer && !reading->has_record)
		reading->shape = SHAPE_LEAVES_STACK;
	else if (!reading->has_called && branch_is_indirect(kind))
		reading->shape = reading->saves_pointer ? SHAPE_SWAPS_STACKS : SHAPE_LOADS_STACK;
}

static enum branch_kind kind_of(const uint8_t *bytes, enum instruction_set set)
{
	if (set == SET_A64)
		return a64_may_branch(load32(bytes)) ? a64_classify(load32(bytes), false).kind
						     : BRANCH_NONE;
	return aarch32_read(&(struct aarch32_reader){ .address = set == SET_THUMB }, bytes).kind;
}

static bool is_stub(const uint8_t *bytes, size_t size, enum instruction_set set)
{
	/* With branch protection, a stub begins with BTI. */
	size_t at = load32(bytes) == 0xd503245f ? A64_SIZE : 0;
	uint32_t bits = load32(bytes + at);

	if (set == SET_THUMB)
		bits = t32_size((uint16_t)bits) == HALFWORD ? bits & UINT16_MAX
							    : bits << 16 | bits >> 16;
	if (!starts_stub(bits, set))
		return false;
	for (; at < min_size(size, LONGEST_STUB);
	     at += set == SET_THUMB ? t32_size(load16(bytes + at)) : A64_SIZE)
		if (kind_of(bytes + at, set))
			return kind_of(bytes + at, set) == BRANCH_INDIRECT_JUMP;
	return false;
}

/* Most A64 functions never set SP from another register, and then only their prologue matters. */
static size_t bytes_that_matter(const uint8_t *bytes, size_t size)
{
	enum { LONGEST_PROLOGUE = 64 };

	for (size_t at = 0; at < size; at += A64_SIZE)
		if (((load32(bytes + at) & 0xbf80001f) == 0x9100001f &&
		     bits_of(load32(bytes + at), 9, 5) < X29) ||
		    (at < LONGEST_PROLOGUE && read_a64(load32(bytes + at)).stores_link))
			return size;
	return min_size(size, LONGEST_PROLOGUE);
}

enum function_shape function_shape_of(const struct function_code *code, enum instruction_set set)
{
	struct reading reading = { .pointers = 1U << SP };
	uint8_t bytes[LONGEST_FUNCTION + 2 * A64_SIZE];
	bool is_short = code->end - code->start <= LONGEST_FUNCTION;
	size_t size = images_read(code->images, code->image, code->start, bytes,
				  is_short ? (size_t)(code->end - code->start) : LONGEST_STUB);

	memset(bytes + size, 0, 2 * A64_SIZE);
	if (is_stub(bytes, size, set))
		return SHAPE_STUB;
	if (set == SET_A64)
		size = bytes_that_matter(bytes, size);
	for (size_t at = 0, length; is_short && at < size; at += length) {
		uint32_t bits = load32(bytes + at);
		struct transfer transfer;

		length = set == SET_THUMB ? t32_size((uint16_t)bits) : A64_SIZE;
		if (set == SET_A64) {
			transfer = read_a64(bits);
			reading.has_system_call |= instruction_is_system_call(bits);
		} else {
			transfer = length == HALFWORD ? read_narrow(bits & UINT16_MAX)
				   : set == SET_THUMB ? read_wide(bits << 16 | bits >> 16, true)
						      : read_wide(bits, false);
			transfer.to = renumber(transfer.to);
			transfer.from = renumber(transfer.from);
		}
		if (!take_transfer(&reading, transfer))
			return SHAPE_PLAIN;
		if (reading.has_switched || reading.stores_link)
			take_branch(&reading, kind_of(bytes + at, set));
	}
	return !reading.shape && reading.pushes_link && !reading.has_record ? SHAPE_NO_RECORD
									    : reading.shape;
}
