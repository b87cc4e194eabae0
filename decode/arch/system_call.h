/* Just enough of Linux's system call conventions to see where threads and processes are made. */
#ifndef DECODE_ARCH_SYSTEM_CALL_H
#define DECODE_ARCH_SYSTEM_CALL_H

#include <stdbool.h>
#include <stdint.h>

/* Whether these four bytes end in SVC #0, in A64, A32 or Thumb. */
static inline bool instruction_is_system_call(uint32_t word)
{
	return word == 0xd4000001 || word == 0xef000000 || word >> 16 == 0xdf00;
}

/* Whether an A64 instruction moves the number of clone or clone3 into x8 or w8, ahead of an SVC. */
static inline bool a64_selects_clone(uint32_t instruction)
{
	enum { MOVZ_W8 = 0x52800008, CLONE = 220, CLONE3 = 435 };
	uint32_t narrow = instruction & ~(UINT32_C(1) << 31);

	return narrow == (MOVZ_W8 | CLONE << 5) || narrow == (MOVZ_W8 | CLONE3 << 5);
}

#endif
