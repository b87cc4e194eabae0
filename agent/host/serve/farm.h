/*
 * Many agents, followed for good: each one's counters, and the profiles that are being collected.
 */
#ifndef AGENT_HOST_SERVE_FARM_H
#define AGENT_HOST_SERVE_FARM_H

#include "agent/host/input/link.h"
#include "agent/host/serve/agent_counters.h"
#include "agent/host/symbols/symbolizer.h"
#include "agent/report/input.h"

struct farm_agent {
	struct link link;
	struct row_consumer consumer;
	struct farm *farm;
	struct agent_counters counters;
	char session[SESSION_SIZE]; /* the last that gave rows */
	bool is_up, has_failed;     /* as the user has been told */
};

/* A profile of the windows that arrive while it is on the farm's list. */
struct collection {
	struct profile profile;
	const struct farm_agent *agent; /* NULL for all */
	size_t bytes;
	struct collection *next;
};

struct farm {
	struct farm_agent *agents;
	size_t count;
	struct collection *collections;
	size_t collection_count, max_collections;
	size_t window_budget, collection_budget; /* bytes, for all together */

	/* A window's rows come all at once, so the agents share what follows. */
	struct symbolizer symbolizer;
	struct row_consumer named_rows;
	struct farm_agent *speaker;
	struct profile window;
	struct window_row window_row;
	bool is_in_window;
};

/*
 * Starts to dial the agents. Half of --memory is for their open windows, which take what they need;
 * when it runs out, the largest gives only its totals. The rest is for profiles.
 * The arguments must outlive the farm. Call farm_fini() even if it fails.
 */
int farm_init(struct farm *farm, struct loop *loop, const struct operands *addresses,
	      const struct input_settings *settings, size_t max_functions, struct error *error);

/* Hangs up on all. End every collection first. */
void farm_fini(struct farm *farm);

/* Tells the user which agents have come and gone. Call it after each turn of the loop. */
void farm_tell_states(struct farm *farm);

/* Returns the agent with this address, as it was given, or NULL. */
const struct farm_agent *farm_find(const struct farm *farm, const char *address);

/*
 * Fills in the collection, which must stay in place until it is ended. Fails if there are too many.
 */
int farm_start_collection(struct farm *farm, struct collection *collection,
			  const struct farm_agent *agent, struct error *error);

/* Takes it off the list, and frees its profile. */
void farm_end_collection(struct farm *farm, struct collection *collection);

#endif
