/* Small programs that several tests run, in the language of gen_assemble(). */
#ifndef TESTS_SUPPORT_PROGRAMS_H
#define TESTS_SUPPORT_PROGRAMS_H

/* Each T or N runs one iteration of 10 instructions: 4 in main, and 6 in work. */
#define LOOP_PROGRAM                                                 \
	"main: nop 2; bl work; b.ne main; .done: nop; svc; b main\n" \
	"work: nop 5; ret"

/* The same with 7 instructions, at other addresses: decoding one as the other goes wrong. */
#define OTHER_PROGRAM                                      \
	"other: bl leaf; nop 3; cbz other; svc; b other\n" \
	"leaf: nop; ret"

/* A kernel in which a system call or an interrupt takes 6 instructions. */
#define KERNEL_PROGRAM "_text: nop 16; vector: nop 2; bl handle; eret; handle: nop; ret"
#define KERNEL_ADDRESS UINT64_C(0xffff800008000000)

/* `spin` runs two instructions for each T or N, and returns after N. */
#define NESTED_PROGRAM                     \
	"_start: bl left; bl right; svc\n" \
	"left: nop; bl spin; nop 2; ret\n" \
	"right: bl spin; ret\n"            \
	"spin: nop; b.ne spin; ret\n"      \
	"handler: nop 2; bl spin; ret\n"   \
	"trampoline: nop; svc"

#endif
