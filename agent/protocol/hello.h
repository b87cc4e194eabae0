/* The stream's first message, which says whose stream it is. */
#ifndef AGENT_PROTOCOL_HELLO_H
#define AGENT_PROTOCOL_HELLO_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/protocol/protocol.h"
#include "decode/base/error.h"

/* The commands that not every agent takes. The hello lists them as `features`. */
enum feature {
	FEATURE_COMPACT = 1 << 0,   /* the `compact` command */
	FEATURE_SAMPLES = 1 << 1,   /* the `samples` command */
	FEATURE_TRIGGERS = 1 << 2,  /* the `trigger` command */
	FEATURE_HOLD = 1 << 3,      /* the `hold` command */
	FEATURE_COMPACT_3 = 1 << 4, /* and `compact 3` gets that version of the form */
	FEATURE_STATUS = 1 << 5,    /* `unmark` takes the status of the test's command */
};

/* A host that waits for agents reads only a KiB of each one's first line. */
struct hello {
	char members[960]; /* JSON, as far as it is the same for every reader */
	size_t size;
	unsigned features;
};

/*
 * Starts a new session. `labels` ends with NULL, and each is NAME=VALUE, with a name that
 * Prometheus accepts. Fails if a label is not, or if the labels are too long together.
 */
int hello_init(struct hello *hello, const char *source_kind, bool is_live, unsigned features,
	       const char *const *labels, struct error *error);

/* What only a socket's client is told. */
struct socket_terms {
	bool needs_token;
};

/* Writes the whole line, and returns its size. `terms` is NULL except for a socket. */
size_t hello_write(const struct hello *hello, const struct socket_terms *terms,
		   char line[STREAM_MAX_LINE]);

/* Whether a `hello` line lists the feature. */
bool hello_lists(const char *line, enum feature feature);

/* The length of the name that `text` starts with: letters, digits and _, and no digit first. */
size_t label_name_length(const char *text);

#endif
