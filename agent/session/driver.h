/* The decoding thread's work: runs the source, and decides when each window ends. */
#ifndef AGENT_SESSION_DRIVER_H
#define AGENT_SESSION_DRIVER_H

#include "agent/session/pipeline.h"
#include "agent/session/publisher.h"

struct live_sampler;

/* Where the open window began, by each measure. */
struct window_start {
	uint64_t bytes, time, traced_ns, cpu_ns;
};

struct driver {
	struct pipeline pipeline;
	struct publisher *publisher;
	struct feed *feed;
	struct source *source;
	const struct serve_settings *settings;
	struct window_start start;
	uint64_t capture_time; /* of the last chunk of a capture that has time, else 0 */
	uint64_t deadline;
	struct live_sampler *sampler;
	bool has_started, has_failed;
	struct error error;
};

int driver_init(struct driver *driver, struct source *source, struct publisher *publisher,
		const struct decode_settings *decode, const struct serve_settings *serve,
		struct error *error);
void driver_fini(struct driver *driver);

/* The thread's function. It ends the stream and closes the feed, whatever happens. */
void *driver_run(void *argument);

/* The percentages of --memory for the decoders, the clients' history and the profiles. */
enum { DRIVER_MEMORY = 73, FEED_MEMORY = 18, PUBLISHER_MEMORY = 9 };

#endif
