/* The decoding thread's work: runs the source, and decides when each window ends. */
#ifndef AGENT_SESSION_DECODE_THREAD_H
#define AGENT_SESSION_DECODE_THREAD_H

#include "agent/net/allowance.h"
#include "agent/session/pipeline.h"
#include "agent/session/publisher.h"

struct live_sampler;

/* Where the open window began, by each measure. */
struct window_start {
	uint64_t bytes, time, traced_ns, cpu_ns, free_ns;
};

struct decode_thread {
	struct pipeline pipeline;
	struct publisher *publisher;
	struct feed *feed;
	struct source *source;
	const struct decode_settings *decode;
	const struct serve_settings *settings;
	struct window_start start;
	uint64_t capture_time; /* of the last chunk of a capture that has time, else 0 */
	bool has_stretches;    /* it is a saved sample, and its figures add up only at their ends */
	uint64_t deadline;
	struct allowance marks;
	struct live_sampler *sampler;
	bool may_rest; /* only clients get the results, so tracing stops while there are none */
	bool is_resting;
	bool has_started, has_failed;
	bool has_skipped_trace; /* decoding was stopped within a chunk of a file */
	struct error error;
};

/*
 * Makes the decoders. All arguments must outlive the thread. Call decode_thread_fini() even on
 * failure.
 */
int decode_thread_init(struct decode_thread *thread, struct source *source,
		       struct publisher *publisher, const struct decode_settings *decode,
		       const struct serve_settings *serve, struct error *error);

/* Frees the decoders, once the thread has ended. Also takes a struct that is all zero. */
void decode_thread_fini(struct decode_thread *thread);

/* The thread's function. It ends the stream and closes the feed, whatever happens. */
void *decode_thread_run(void *argument);

/* The percentages of --memory for the decoders, the clients' history and the profiles. */
enum { DECODER_MEMORY = 78, FEED_MEMORY = 14, PUBLISHER_MEMORY = 8 };

#endif
