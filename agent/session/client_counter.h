/*
 * Counts what coretap's own clients, such as `coretap mark`, run inside the target. The cores'
 * counters include that and the rows do not, so the audit needs it exactly.
 *
 * A small decoder of its own follows only the clients, in the chunks that have any. It exists only
 * for a source that names clients before its first chunk.
 */
#ifndef AGENT_SESSION_CLIENT_COUNTER_H
#define AGENT_SESSION_CLIENT_COUNTER_H

#include "decode/decoder.h"

/* All zero counts nothing. */
struct client_counter {
	struct decoder_settings settings;
	struct row_consumer rows;
	struct decoder *decoder;
	bool may_begin;
	struct event *setup; /* the tracers and their routes, until there is a decoder */
	size_t setup_count;
	uint64_t entries;      /* into clients, that the main decoder had seen by the last chunk */
	uint64_t instructions; /* not yet taken */
	bool needs_flush;
};

/* Takes the main decoder's settings. The counter must not move afterwards. */
void client_counter_init(struct client_counter *counter, const struct decoder_settings *settings);

void client_counter_fini(struct client_counter *counter);

/* Takes each event once the main decoder has. If memory is short, clients go uncounted. */
void client_counter_follow(struct client_counter *counter, const struct event *event,
			   const struct decoder *main_decoder);

/* The instructions in user space since the last call. */
uint64_t client_counter_take(struct client_counter *counter);

#endif
