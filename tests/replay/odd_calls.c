/*
 * Built for arm64 with no C library, and run under QEMU by test_odd_calls.sh. Each part leaves or
 * enters functions in a way that is no plain call or return. The counts of calls in that test
 * follow from this source.
 */
#define SEPARATE __attribute__((noipa, used))
#define ASSEMBLY(name, code)                                                 \
	__asm__(".text; .globl " #name "; .type " #name ",%function; " #name \
		": .cfi_startproc; " code "; .cfi_endproc; .size " #name ",.-" #name)

static volatile unsigned sink;

/* Each `sink++` after a call keeps that from being a tail call. */
static SEPARATE void leaf(void)
{
	sink++;
}

/* With -mharden-sls=blr, its indirect call is a BL to a stub, in itself or shared. */
static SEPARATE void nest(void (*hook)(void), unsigned depth)
{
	hook();
	if (depth)
		nest(hook, depth - 1);
	sink++;
}

/* It reads the program counter with a BL, and calls a piece of itself twice. */
void pieces(void);
ASSEMBLY(pieces, "stp x19, x30, [sp, -16]!; bl 1f; 1: bl 2f; bl 2f; ldp x19, x30, [sp], 16; ret;"
		 "2: mov x19, x30; bl leaf; ret x19");

static SEPARATE void *choose(void)
{
	return leaf;
}

/* A stub in a section of its own, which has no symbol. */
__asm__(".section .stubs,\"ax\"; .balign 16; .Lstub: adrp x16, leaf; add x16, x16, :lo12:leaf; "
	"nop; br x16");
void through_stub(void);
ASSEMBLY(through_stub, "str x30, [sp, -16]!; bl .Lstub; ldr x30, [sp], 16; ret");

struct context {
	void *stack, *next;
};

static void *stacks[4][512] __attribute__((aligned(16)));
static struct context home, contexts[3];

/* Saves this context in `from`, and goes on in `to`. It keeps no other registers. */
void swap(struct context *from, struct context *to);
ASSEMBLY(swap, "mov x2, sp; stp x2, x30, [x0]; ldp x2, x30, [x1]; mov sp, x2; ret");

#define FORGET_REGISTERS()                                                                        \
	__asm__ volatile("" ::                                                                    \
				 : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", \
				   "x28", "memory")

/* All fibres stop in here, so only its return tells them apart. */
static SEPARATE void yield(struct context *from, struct context *to)
{
	swap(from, to);
	FORGET_REGISTERS();
}

static SEPARATE void left(void)
{
	for (;;) {
		leaf();
		yield(&contexts[0], &contexts[1]);
	}
}

static SEPARATE void right(void)
{
	for (;;) {
		leaf();
		leaf();
		yield(&contexts[1], &home);
	}
}

static SEPARATE void fibres(void)
{
	contexts[0] = (struct context){ stacks[0] + 500, left };
	contexts[1] = (struct context){ stacks[1] + 500, right };
	for (unsigned round = 0; round < 5; round++) {
		yield(&home, &contexts[0]);
		leaf();
	}
	sink++;
}

/* As in Go: the first saves the caller and calls the scheduler on its own stack; the second
 * resumes. */
void park(struct context *from, void *stack, void (*scheduler)(void));
void resume(struct context *to);
ASSEMBLY(park, "mov x3, sp; stp x3, x30, [x0]; mov sp, x1; blr x2; brk 0");
ASSEMBLY(resume, "ldp x2, x3, [x0]; mov sp, x2; br x3");

static SEPARATE void schedule(void)
{
	static unsigned turns;

	resume(++turns % 2 ? &contexts[2] : &home);
	sink++;
}

static SEPARATE void await(struct context *own)
{
	park(own, stacks[3] + 500, schedule);
	FORGET_REGISTERS();
}

static SEPARATE void task(void)
{
	for (;;) {
		leaf();
		await(&contexts[2]);
	}
}

static SEPARATE void tasks(void)
{
	contexts[2] = (struct context){ stacks[2] + 500, task };
	for (unsigned round = 0; round < 7; round++) {
		await(&home);
		leaf();
	}
	sink++;
}

/* These two also move the stack pointer, and come back. */
void borrow(void *stack, void (*function)(void));
ASSEMBLY(borrow, "stp x19, x30, [sp, -16]!; mov x19, sp; mov sp, x0; blr x1; mov sp, x19;"
		 "ldp x19, x30, [sp], 16; ret");

static SEPARATE void arrays(unsigned count)
{
	for (unsigned size = 1; size <= count; size++) {
		volatile char array[size];

		array[0] = 0;
		leaf();
	}
}

static SEPARATE void run(void)
{
	nest(choose(), 2);
	pieces();
	through_stub();
	fibres();
	tasks();
	borrow(stacks[3] + 500, leaf);
	arrays(3);
	leaf();
	sink++;
}

ASSEMBLY(_start, "bl run; mov x0, 0; mov x8, 94; svc 0");
