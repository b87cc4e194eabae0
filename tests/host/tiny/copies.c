/* Functions that the compiler and the linker copy, drop and merge. main() states each count. */
#include "../tiny/shared.h"

volatile int sink;

#define APART __attribute__((noinline))

void dropped(void)
{
	__asm__ volatile(".skip 4096");
	sink = 1;
	__asm__ volatile(".skip 16");
	sink = 2;
	__asm__ volatile(".skip 64");
	sink = 3;
}

APART void never_called(void)
{
	sink = 4;
}

static inline __attribute__((always_inline)) void only_inlined(void)
{
	sink ^= 5;
}

static APART void cloned(int step, int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink += step;
	sink--; /* in each clone */
}

void partly_inlined(int by)
{
	sink *= by; /* in each copy */
}

APART void starts_with_a_loop(void)
{
	while (--sink > 0)
		;
}

APART void twin_that_runs(void)
{
	sink |= 64;
}

APART void twin_that_does_not(void)
{
	sink |= 64;
}

static void (*volatile pointer)(int) = partly_inlined;

int main(int argc)
{
#pragma GCC unroll 1
	for (int i = 0; i < 6 + argc; i++) {
		cloned(3, 2);      /* 7 times */
		partly_inlined(i); /* 7 times */
		stir(i);
	}
	cloned(argc, argc + 1);
	cloned(argc + 2, argc);
	pointer(2);
	only_inlined();
	sink = 5;
	starts_with_a_loop();
	twin_that_runs();
	if (argc > 1)
		never_called();
	if (argc > 9)
		twin_that_does_not();
	return 0;
}
