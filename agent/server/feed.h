/*
 * What passes between the decoding thread, which is the writer, and the clients: the stream's
 * history one way, and requests the other. Any thread may call any function.
 *
 * The writer never waits for a subscriber; a subscriber that falls behind loses whole windows and
 * is told which. The exception is a lossless subscriber of a source that can wait, while it reads.
 *
 * A subscriber to detail that is overtaken twice with no whole window in between is on a slow link,
 * and is moved to the spool. No caller ever waits for the spool's disk: a thread of the feed's own,
 * started when first needed, does that work without the lock.
 */
#ifndef AGENT_SERVER_FEED_H
#define AGENT_SERVER_FEED_H

#include "agent/protocol/hello.h"
#include "agent/server/requests.h"
#include "agent/server/spool.h"

/* The writer stops waiting for a lossless subscriber that has read nothing for this long. */
enum { FEED_STALL_MS = 5000 };

struct feed {
	struct requests requests;    /* which have a lock of their own */
	struct hello hello;          /* for the owner to fill in */
	void (*wake)(void *context); /* optional; called when there is something to read */
	void *context;
	bool can_wait;
	atomic_bool wants_detail, is_closed;
	atomic_uint detail_forms; /* enum stream_form; a subscriber to detail first adds its own */

	pthread_mutex_t lock;   /* for all that follows */
	pthread_cond_t changed; /* for the writer and the subscribers */
	struct line_history history;
	struct subscriber *subscribers;
	struct spool spool;
	pthread_cond_t spool_has_work;
	pthread_t spool_thread;
	bool has_spool_thread, is_ending;
};

/*
 * `bytes` is for the history. The feed must not move afterwards. Returns -1 if memory is short;
 * call feed_fini() either way.
 */
int feed_init(struct feed *feed, size_t bytes, bool is_live);

/*
 * Frees the history, once every subscriber has gone, and waits for the spool's last transfer.
 * Accepts a feed that is all zero.
 */
void feed_fini(struct feed *feed);

/* The writer's side. */

/* Copies a line of the open window, of at most STREAM_MAX_LINE bytes with its newline. */
void feed_publish(struct feed *feed, enum channel channel, const char *line, size_t size);

/* Closes the open window, which had this many instructions, and opens the next. */
void feed_next_window(struct feed *feed, uint64_t instructions);

/* Says that no more will be published. */
void feed_close(struct feed *feed);

/* Calls `wake`, as after answering a request. */
void feed_wake(const struct feed *feed);

/* The readers' side. */

/* The number of the open window. */
uint64_t feed_open_window(struct feed *feed);

/*
 * Fills in the subscriber, which must stay in place until it is unsubscribed. `window` is the first
 * that is wanted, or 0 for the open window.
 */
void feed_subscribe(struct feed *feed, struct subscriber *subscriber, enum channel channel,
		    uint64_t window, bool is_lossless);

/* Does nothing if the subscriber is not subscribed. */
void feed_unsubscribe(struct feed *feed, struct subscriber *subscriber);

/* Copies as many whole lines as fit STREAM_MAX_LINE. Returns 0 if there are none now. */
size_t feed_read(struct feed *feed, struct subscriber *subscriber, char *buffer);

/* Whether the feed is closed and the subscriber has had all. May first wait for that, or a line. */
bool feed_is_done(struct feed *feed, const struct subscriber *subscriber, bool waits);

/* How many bytes there are for the subscriber to go through now. */
uint64_t feed_backlog(struct feed *feed, const struct subscriber *subscriber);

/* Whether half of the history is still unread, with more to come. */
bool feed_is_behind(struct feed *feed, const struct subscriber *subscriber);

/* Asks the writer to end the stream, and to wait for no subscriber from now on. */
void feed_stop(struct feed *feed);

#endif
