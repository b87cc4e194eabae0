/* A line on standard error that shows long work advancing. It appears only on a terminal. */
#ifndef AGENT_CLI_PROGRESS_H
#define AGENT_CLI_PROGRESS_H

#include <stdint.h>

/* Cheap enough to call often, from one thread. `total` is 0 if it is unknown. */
void progress_show(uint64_t bytes, uint64_t total);

/* Erases the line, if it is there. */
void progress_hide(void);

#endif
