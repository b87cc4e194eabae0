/*
 * Built for arm64 and run under QEMU by test_real_program.c. Beside what QEMU's log says, the
 * counts in the comments follow from the source.
 */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define SEPARATE __attribute__((noipa))

static jmp_buf rescue;
static volatile unsigned sink;

/* fibonacci(12) makes 465 calls in all, the first included. */
static SEPARATE unsigned fibonacci(unsigned n)
{
	unsigned sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

	sink = sum;
	return sum;
}

static int is_odd(unsigned n);

/* With optimisation these jump to each other. is_even(100) makes 51 calls, and 50 of is_odd. */
static SEPARATE int is_even(unsigned n)
{
	return n ? is_odd(n - 1) : 1;
}

static SEPARATE int is_odd(unsigned n)
{
	return n ? is_even(n - 1) : 0;
}

static SEPARATE void dive(unsigned depth)
{
	if (depth)
		dive(depth - 1);
	else if (sink)
		longjmp(rescue, 1);
	sink++;
}

static SEPARATE void after_rescue(void)
{
	sink++;
}

static SEPARATE void dive_and_escape(void)
{
	if (!setjmp(rescue))
		dive(5);
	after_rescue();
	sink++;
}

static SEPARATE void fill_grid(unsigned rows, unsigned columns)
{
	for (unsigned row = 0; row < rows; row++)
		for (unsigned column = 0; column < columns; column++)
			sink = row + column;
}

static SEPARATE int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	int numbers[200];

	for (int i = 0; i < 200; i++)
		numbers[i] = i * 7919 % 211;
	qsort(numbers, 200, sizeof(numbers[0]), compare);
	printf("%u %d %d\n", fibonacci(12), is_even(100), numbers[100]);
	for (int i = 0; i < 3; i++) {
		dive_and_escape();
		fill_grid(7, 11);
	}
	return 0;
}
