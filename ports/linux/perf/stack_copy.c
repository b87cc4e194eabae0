#include "ports/linux/perf/stack_copy.h"

#include "ports/linux/os/event_ring.h"

uint32_t stack_copy_bytes(void)
{
	return LONGEST_STACK_COPY;
}
