/*
 * Pairs AUX records, which say where each stretch of trace begins and ends, with the AUXTRACE
 * payloads that hold its bytes. Either may come first; each pair becomes a chunk.
 *
 * When too many of one kind wait, the oldest is given up, and its bytes are counted as loss.
 */
#ifndef PORTS_CAPTURE_AUX_MATCH_H
#define PORTS_CAPTURE_AUX_MATCH_H

#include "ports/perf/record.h"

struct payload {
	int32_t cpu, tid;      /* the buffer: a CPU's, or with NO_CPU a thread's */
	uint64_t offset, size; /* in the AUX ring's stream */
	uint64_t file_offset;
	uint64_t claimed;
};

struct waiting_aux {
	struct aux_record aux;
	struct chunk chunk; /* all but where its bytes are */
	uint64_t time;
};

struct aux_match {
	struct payload *payloads;
	struct waiting_aux *waiting;
	size_t payload_count, waiting_count;
	struct event_consumer *consumer;
};

/* Returns -1 if memory is short. Set `consumer` before anything arrives. */
int aux_match_init(struct aux_match *match);

/* Frees both lists, also after a failed aux_match_init(). */
void aux_match_fini(struct aux_match *match);

/* Delivers the chunk of a record if its payload has come, or else keeps a copy. */
void aux_match_record(struct aux_match *match, const struct waiting_aux *record);

/* Keeps a copy, and delivers the chunks of the records that waited for it. */
void aux_match_payload(struct aux_match *match, const struct payload *arrived);

/* Counts all that is still waiting as loss. */
void aux_match_finish(struct aux_match *match);

#endif
