/* Keeps an agent's resident memory to what it works with. Neither function changes any result. */
#ifndef AGENT_SESSION_FOOTPRINT_H
#define AGENT_SESSION_FOOTPRINT_H

/*
 * Has each large allocation mapped by itself, so that it is touched only as it fills, and goes back
 * to the system when it is freed. Call it before the first.
 */
void footprint_prepare(void);

/*
 * Unmaps the libraries' read-only pages, most of which only the dynamic loader has read. Those that
 * are needed again come back from the page cache. A debugger's breakpoints in a library go with
 * them.
 */
void footprint_trim(void);

#endif
