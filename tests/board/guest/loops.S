/* void NAME(unsigned long turns): a loop of LENGTH instructions, and then a return. */
	.macro loop name, length
	.globl \name
	.type \name, %function
\name:
	.rept \length - 2
	nop
	.endr
#ifdef __aarch64__
	subs x0, x0, 1
	b.ne \name
	ret
#else
	subs r0, r0, #1
	bne \name
	bx lr
#endif
	.size \name, . - \name
	.endm

#ifndef __aarch64__
	.syntax unified
	.thumb
#endif
	.text
#ifdef IN_LIBRARY
	loop gamma, 5
#else
	loop alpha, 4
	loop beta, 7
#endif
	.section .note.GNU-stack, "", %progbits
