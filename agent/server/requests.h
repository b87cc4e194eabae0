/*
 * What clients ask of the decoding thread: to start, rest or stop, and marks, incidents and
 * samples. Any thread may call any function, and read the atomic fields without the lock.
 */
#ifndef AGENT_SERVER_REQUESTS_H
#define AGENT_SERVER_REQUESTS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "agent/protocol/protocol.h"
#include "ports/source.h"

enum { MAX_WAITING_MARKS = 16 };

struct mark_request {
	char label[MARK_MAX_BYTES + 1]; /* "" ends a mark */
	struct command_end ended;       /* the command of the test before it, if the client said */
};

struct requests {
	struct source *source; /* nudged at a mark or a stop, unless NULL; set before any request */
	pthread_mutex_t lock;
	pthread_cond_t may_start;
	struct error refusal; /* empty unless a refusal waits to be taken */
	struct mark_request marks[MAX_WAITING_MARKS];
	unsigned mark_count;
	unsigned marks_requested;  /* ever */
	atomic_uint marks_applied; /* by the decoding thread */
	atomic_bool is_started, is_stopping;
	atomic_bool wants_incident; /* set by clients, and cleared by the decoding thread */
	atomic_uint sample_period;  /* set by clients; 0 if none wants samples */
};

/* Nothing is asked at first, and nothing needs freeing. */
void requests_init(struct requests *requests);

/* The clients' side. */

/* Lets the decoding thread begin. */
void requests_start(struct requests *requests);

/* Takes requests_start() back: the decoding thread may stop tracing until the next. */
void requests_rest(struct requests *requests);

/* Asks the decoding thread to end the stream. Clients call feed_stop(), which does more. */
void requests_stop(struct requests *requests);

/* Whether another label can be queued. Only one thread may queue labels. */
bool requests_have_room_for_mark(struct requests *requests);

/*
 * Queues a label; with no room, it replaces the newest. Returns the value that `marks_applied` will
 * have once the label is in force.
 */
unsigned requests_add_mark(struct requests *requests, const char *label, struct command_end ended);

/* Takes the reason that requests_refuse() gave. Returns false if there is none. */
bool requests_take_refusal(struct requests *requests, struct error *reason);

/* The decoding thread's side. Clients learn of an answer at the next feed_wake(). */

/* Waits for requests_start() or requests_stop(), and returns whether to go ahead. */
bool requests_await_start(struct requests *requests);

/* Says why tracing could not begin, and takes requests_start() back. */
void requests_refuse(struct requests *requests, const struct error *reason);

/*
 * Takes the oldest label that waits. Returns false if there is none. Add one to
 * `marks_applied` once the label is in force.
 */
bool requests_take_mark(struct requests *requests, struct mark_request *mark);

#endif
