/* `top` in a terminal: drawing a listing, and what each key does. */
#ifndef AGENT_HOST_TOP_TERMINAL_H
#define AGENT_HOST_TOP_TERMINAL_H

#include <stdio.h>

#include "agent/host/top/listing.h"

enum { TERMINAL_MAX_HISTORY = 64 };

/* A page, and where the user is on it. */
struct position {
	enum page page;
	uint64_t function;
	size_t cursor, first; /* lines of the listing */
};

struct terminal {
	FILE *keyboard;
	void *curses;
	struct model *model;
	struct listing *listing;
	struct query query;
	struct position position, history[TERMINAL_MAX_HISTORY];
	size_t depth;
	bool is_typing; /* a search */
};

/*
 * Takes over the display. Keys come from the controlling terminal, so that the stream can be on
 * standard input. The model and the listing must outlive it.
 */
int terminal_open(struct terminal *terminal, struct model *model, struct listing *listing,
		  const struct query *query, struct error *error);

/* Puts the terminal back as it was. */
void terminal_close(struct terminal *terminal);

/* Acts on the keys that wait, and draws. Returns false once the user has quit. */
bool terminal_update(struct terminal *terminal, const char *title);

#endif
