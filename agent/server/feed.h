/*
 * What passes between the decoding thread and the clients: the stream's recent history one way, and
 * requests the other. Every function may be called from any thread.
 *
 * The writer never waits for a subscriber; one that falls behind loses whole windows and is told
 * which. The exception is a lossless subscriber of a source that can wait, and only while it reads.
 */
#ifndef AGENT_SERVER_FEED_H
#define AGENT_SERVER_FEED_H

#include <pthread.h>
#include <stdatomic.h>

#include "agent/protocol/protocol.h"
#include "ringbuf/line_ring.h"

enum channel { CHANNEL_SUMMARY, CHANNEL_DETAIL, CHANNEL_SAMPLES, CHANNELS };

enum { FEED_MAX_MARKS = 16, FEED_STALL_MS = 5000 };

/* A place in one channel. The feed owns the fields while it is subscribed. */
struct subscriber {
	enum channel channel;
	uint64_t position;
	uint64_t window,
		total; /* the first that it has not had whole, and the instructions before */
	bool knows_total;
	bool is_lost; /* looking for the start of a window */
	bool is_lossless;
	uint64_t read_at; /* when it last made progress */
	struct subscriber *next;
};

struct feed_channel {
	struct line_ring ring;
	uint64_t window_start; /* the position of the open window's first line */
	uint64_t last_window;  /* that has a line */
};

struct feed {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct feed_channel channels[CHANNELS];
	struct subscriber *subscribers;
	uint64_t window, total; /* the open window, and the instructions before it */
	bool can_wait, is_started;
	char marks[FEED_MAX_MARKS][MARK_MAX_BYTES + 1];
	unsigned mark_count;
	atomic_bool wants_detail, is_stopping, is_closed;
	atomic_uint sample_period;   /* 0 if no client wants samples */
	void (*wake)(void *context); /* optional; called when there is something to read */
	void *context;
	char hello[512]; /* the members that every reader gets */
};

/* `bytes` is for the history. Returns -1 if memory is short. */
int feed_init(struct feed *feed, size_t bytes, const char *source_kind, bool is_live);
void feed_fini(struct feed *feed);

/* Writes the stream's first line, and returns its size. `needs_token` is NULL but for a socket. */
size_t feed_hello(const struct feed *feed, const bool *needs_token, char line[STREAM_MAX_LINE]);

/* The writer's side. */
void feed_publish(struct feed *feed, enum channel channel, const char *line, size_t size);
void feed_next_window(struct feed *feed, uint64_t instructions);
void feed_close(struct feed *feed);

/* Waits for feed_start() or feed_stop(), and returns whether to go ahead. */
bool feed_await_start(struct feed *feed);

/* Takes the oldest label that waits. Returns false if there is none. */
bool feed_take_mark(struct feed *feed, char label[MARK_MAX_BYTES + 1]);

uint64_t feed_open_window(struct feed *feed);

/* The readers' side. `window` is the first that is wanted, or 0 for the open one. */
void feed_subscribe(struct feed *feed, struct subscriber *subscriber, enum channel channel,
		    uint64_t window, bool is_lossless);
void feed_unsubscribe(struct feed *feed, struct subscriber *subscriber);

/* Copies as many whole lines as fit STREAM_MAX_LINE. Returns 0 if there are none now. */
size_t feed_read(struct feed *feed, struct subscriber *subscriber, char *buffer);

/* Whether the feed is closed and the subscriber has had all. May first wait for either. */
bool feed_is_done(struct feed *feed, const struct subscriber *subscriber, bool waits);

/* Whether half of the history is still unread, with more to come. */
bool feed_is_behind(struct feed *feed, const struct subscriber *subscriber);

void feed_start(struct feed *feed);
void feed_stop(struct feed *feed);

/* Returns false if too many labels wait already. */
bool feed_request_mark(struct feed *feed, const char *label);

#endif
