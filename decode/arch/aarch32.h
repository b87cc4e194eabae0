/*
 * Just enough of the A32 and T32 instruction sets (Arm DDI 0487) to find conditional branches in
 * code that never ran. Following trace through such code is left to OpenCSD.
 */
#ifndef DECODE_ARCH_AARCH32_H
#define DECODE_ARCH_AARCH32_H

#include <stdbool.h>
#include <stdint.h>

enum { A32_SIZE = 4 };

/* Whether the instruction writes the program counter, and only if a condition holds. */
bool a32_is_conditional_branch(uint32_t instruction);

/* The bytes in the T32 instruction that starts with this halfword: 2 or 4. */
static inline unsigned t32_size(uint16_t first)
{
	return first >= 0xe800 ? 4 : 2;
}

/*
 * The same for T32, where a wide instruction has its first halfword on top. Give it the
 * instructions in order: `it_left`, which starts at 0, counts those that an IT still governs.
 */
bool t32_is_conditional_branch(uint32_t instruction, unsigned *it_left);

#endif
