/* Which other process has the trace hardware, for the message that says it is busy. */
#ifndef PORTS_LINUX_BOARD_TRACE_USERS_H
#define PORTS_LINUX_BOARD_TRACE_USERS_H

#include <stdbool.h>

enum { TRACE_USERS_BYTES = 256 };

/*
 * Writes a sentence such as `process 312 (perf record -a) has the trace hardware`. It reads all of
 * /proc. Returns false if it finds no such process.
 */
bool trace_users_describe(char text[TRACE_USERS_BYTES]);

/* Whether another process is sure to have it, even if it has tracing off just now. */
bool trace_users_exist(void);

#endif
