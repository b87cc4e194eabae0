/*
 * The product under test in lab/run.py: `ledger sort|report|checksum`. With -DSLOW_LOOKUP it finds
 * an account by a linear search, which gives the same answers and slows only `report`.
 */
#include <stdio.h>
#include <string.h>

#define FUNCTION __attribute__((noinline)) static

enum { ACCOUNTS = 400, ENTRIES = 2000 };

static unsigned accounts[ACCOUNTS], entries[ENTRIES];

FUNCTION unsigned find_account(unsigned id)
{
	unsigned low = 0;

#ifdef SLOW_LOOKUP
	while (accounts[low] < id)
		low++;
#else
	for (unsigned high = ACCOUNTS; low < high;) {
		unsigned middle = (low + high) / 2;

		if (accounts[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
#endif
	return low;
}

FUNCTION unsigned make_report(void)
{
	unsigned sum = 0;

	for (int i = 0; i < ENTRIES; i++)
		sum += find_account(entries[i]);
	return sum;
}

FUNCTION unsigned sort_entries(void)
{
	for (int i = 1; i < ENTRIES; i++) {
		unsigned entry = entries[i];
		int at = i;

		for (; at && entries[at - 1] > entry; at--)
			entries[at] = entries[at - 1];
		entries[at] = entry;
	}
	return entries[ENTRIES - 1];
}

FUNCTION unsigned checksum(void)
{
	unsigned sum = 0;

	for (int i = 0; i < 100 * ENTRIES; i++)
		sum = sum * 31 + entries[i % ENTRIES];
	return sum;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (unsigned i = 0; i < ACCOUNTS; i++)
		accounts[i] = 3 * i;
	for (unsigned i = 0; i < ENTRIES; i++)
		entries[i] = accounts[i * 7919 % ACCOUNTS];
	if (!strcmp(argv[1], "sort"))
		printf("%u\n", sort_entries());
	else if (!strcmp(argv[1], "report"))
		printf("%u\n", make_report());
	else if (!strcmp(argv[1], "checksum"))
		printf("%u\n", checksum());
	else
		return 2;
	return 0;
}
