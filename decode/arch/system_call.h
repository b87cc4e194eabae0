/* Just enough of Linux's system call conventions to see where threads and mappings are made. */
#ifndef DECODE_ARCH_SYSTEM_CALL_H
#define DECODE_ARCH_SYSTEM_CALL_H

#include <stdbool.h>
#include <stdint.h>

/* Whether these four bytes end in SVC #0, in A64, A32 or Thumb. */
static inline bool instruction_is_system_call(uint32_t word)
{
	return word == 0xd4000001 || word == 0xef000000 || word >> 16 == 0xdf00;
}

enum a64_system_call {
	A64_CALL_UNKNOWN = -1,
	A64_CALL_OPENAT = 56,
	A64_CALL_CLOSE = 57,
	A64_CALL_EXIT_GROUP = 94,
	A64_CALL_CLONE = 220,
	A64_CALL_MMAP = 222,
	A64_CALL_CLONE3 = 435,
};

/* The number that an A64 instruction moves into x8 or w8, ahead of an SVC; or A64_CALL_UNKNOWN. */
static inline int32_t a64_selected_call(uint32_t instruction)
{
	enum { MOVZ_W8 = 0x52800008, NUMBER_SHIFT = 5, NUMBER = 0xffff << NUMBER_SHIFT };
	uint32_t narrow = instruction & ~(UINT32_C(1) << 31);

	return (narrow & ~(uint32_t)NUMBER) == MOVZ_W8 ? (int32_t)(narrow & NUMBER) >> NUMBER_SHIFT
						       : A64_CALL_UNKNOWN;
}

enum aarch32_system_call {
	AARCH32_CALL_UNKNOWN = -1,
	AARCH32_CALL_FORK = 2,
	AARCH32_CALL_OPEN = 5,
	AARCH32_CALL_CLOSE = 6,
	AARCH32_CALL_CLONE = 120,
	AARCH32_CALL_VFORK = 190,
	AARCH32_CALL_MMAP2 = 192,
	AARCH32_CALL_OPENAT = 322,
	AARCH32_CALL_CLONE3 = 435,
};

/* The number that an A32 instruction moves into r7, or AARCH32_CALL_UNKNOWN. */
static inline int32_t a32_selected_call(uint32_t instruction)
{
	bool is_mov = (instruction & 0xffffff00) == 0xe3a07000;
	bool is_movw = (instruction & 0xfffff000) == 0xe3007000;

	return is_mov || is_movw ? (int32_t)(instruction & 0xfff) : AARCH32_CALL_UNKNOWN;
}

/*
 * The same for a T32 instruction, which has its first halfword on top if it is wide. It may also
 * move the number into ip, from which a stub of glibc's takes it.
 */
static inline int32_t t32_selected_call(uint32_t instruction)
{
	enum { R7 = 7, IP = 12 };
	uint32_t target = instruction >> 8 & 0xf, operation = instruction & 0xfbff8000;
	uint32_t field =
		(instruction >> 15 & 0x800) | (instruction >> 4 & 0x700) | (instruction & 0xff);

	if (instruction >> 8 == 0x27) /* MOVS */
		return (int32_t)(instruction & 0xff);
	if ((target != R7 && target != IP) || (operation != 0xf2400000 && operation != 0xf04f0000))
		return AARCH32_CALL_UNKNOWN;
	if (operation == 0xf2400000 || field <= 0xff) /* MOVW, or MOV.W of a byte */
		return (int32_t)field;
	/* MOV.W of a byte that is rotated right, by at least 8. */
	return field >> 7 < 16 ? AARCH32_CALL_UNKNOWN
			       : (int32_t)((0x80 | (field & 0x7f)) << (32 - (field >> 7)));
}

#endif
