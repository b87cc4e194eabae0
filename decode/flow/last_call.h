/* Which system call a flow has just made, as far as the last few instructions show. */
#ifndef DECODE_FLOW_LAST_CALL_H
#define DECODE_FLOW_LAST_CALL_H

#include "decode/flow/flow.h"
#include "decode/task/replacements.h"

/* Its number, or A64_CALL_UNKNOWN, as in all 32-bit code. */
int32_t flow_last_a64_call(const struct flow *flow);

/* Whether it makes a thread or a process, in any instruction set. */
bool flow_last_call_forks(const struct flow *flow);

/* The part that it has in mapping a file, in any instruction set. */
enum file_call flow_last_file_call(const struct flow *flow);

#endif
