/* A client's command line. No command names a file or a program. */
#ifndef AGENT_PROTOCOL_REQUEST_H
#define AGENT_PROTOCOL_REQUEST_H

#include <stdint.h>

#include "decode/base/error.h"

enum request_type {
	REQUEST_NONE, /* a blank line */
	REQUEST_AUTH,
	REQUEST_SUMMARY,
	REQUEST_DETAIL,
	REQUEST_LOSSLESS,
	REQUEST_COMPACT,
	REQUEST_RESUME,
	REQUEST_SAMPLES,
	REQUEST_MARK,
	REQUEST_UNMARK,
	REQUEST_HOLD,
	REQUEST_TRIGGER,
};

enum { SAMPLE_MIN_PERIOD = 1000 };

struct request {
	enum request_type type;
	const char *text; /* the token or label, within the line */
	uint64_t number;  /* the window, period, version or status; 0 if there is none */
};

/* Parses a line, without its newline, in place. A failure has the reply for the client. */
int request_parse(struct request *request, char *line, struct error *error);

/* Fails, saying why, unless the text can be a mark's label. */
int request_check_label(const char *label, struct error *error);

#endif
