/* `top` in a terminal: drawing a listing, and what each key does. */
#ifndef AGENT_HOST_TOP_TERMINAL_H
#define AGENT_HOST_TOP_TERMINAL_H

#include <stdio.h>

#include "agent/host/top/listing.h"

enum { SCREEN_MAX_HISTORY = 64 };

/* A page, and where the user is on it. */
struct place {
	enum page page;
	uint64_t function;
	size_t cursor, first; /* lines of the listing */
};

struct screen {
	FILE *keyboard;
	void *terminal;
	struct model *model;
	struct listing *listing;
	struct query query;
	struct place place, history[SCREEN_MAX_HISTORY];
	size_t depth;
};

/* Keys come from the controlling terminal, so that the stream can be on standard input. */
int screen_open(struct screen *screen, struct model *model, struct listing *listing,
		const struct query *query, struct error *error);
void screen_close(struct screen *screen);

/* Acts on the keys that wait, and draws. Returns false once the user has quit. */
bool screen_update(struct screen *screen, const char *title);

#endif
