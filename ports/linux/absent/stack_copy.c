/* Stands in without CONFIG_STACK_COPIES. */
#include "ports/linux/perf/stack_copy.h"

uint32_t stack_copy_bytes(void)
{
	return 0;
}
