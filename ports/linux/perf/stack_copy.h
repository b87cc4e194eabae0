/* Whether this build asks the kernel for copies of stacks: that is, has CONFIG_STACK_COPIES. */
#ifndef PORTS_LINUX_PERF_STACK_COPY_H
#define PORTS_LINUX_PERF_STACK_COPY_H

#include <stdint.h>

/* How much of its stack a sample copies; 0 if none does. */
uint32_t stack_copy_bytes(void);

#endif
