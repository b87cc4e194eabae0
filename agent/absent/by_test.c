/* Stand-ins for a build without the host tools, which alone ask for sums by test. */
#include "agent/profile/by_test.h"

int by_test_init(struct by_test *by_test)
{
	(void)by_test;
	return -1;
}

void by_test_fini(struct by_test *by_test)
{
	(void)by_test;
}

void by_test_add(struct by_test *by_test, const struct row *row, uint32_t stretch)
{
	(void)by_test;
	(void)row;
	(void)stretch;
}

void by_test_settle(struct by_test *by_test, const struct stretch_end *end)
{
	(void)by_test;
	(void)end;
}
