/*
 * The board's program in the host's tests: "job sort" and "job checksum". ROUNDS makes it slower.
 */
#include <string.h>

#ifndef ROUNDS
#define ROUNDS 10
#endif

#define SEPARATE __attribute__((noinline))

enum { VALUES = 200 };

static unsigned values[VALUES];
static volatile unsigned result;

static inline __attribute__((always_inline)) unsigned mix(unsigned state, unsigned value)
{
	return (state ^ value) * 16777619U; /* mixes */
}

static SEPARATE void fill(unsigned seed)
{
	for (int i = 0; i < VALUES; i++)
		values[i] = seed = seed * 1103515245U + 12345U;
}

static SEPARATE void insert(int count)
{
	unsigned value = values[count];

	for (; count && values[count - 1] > value; count--)
		values[count] = values[count - 1];
	values[count] = value;
}

static SEPARATE void sort(void)
{
	for (int i = 1; i < VALUES; i++)
		insert(i);
}

static SEPARATE void checksum(unsigned state)
{
	for (int i = 0; i < ROUNDS * VALUES; i++)
		result = state = mix(state, values[i % VALUES]); /* calls mix */
}

static SEPARATE void complain(void)
{
	result = 0; /* never runs */
}

int main(int argc, char **argv)
{
	fill((unsigned)argc);
	if (argc != 2)
		complain();
	else if (!strcmp(argv[1], "sort"))
		sort();
	else
		checksum((unsigned)argc);
	return argc != 2;
}
