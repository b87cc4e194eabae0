/* The file that an agent writes its stream to, in few large writes. It ends at a whole window. */
#ifndef AGENT_SESSION_RECORDING_H
#define AGENT_SESSION_RECORDING_H

#include <stdint.h>

#include <stdatomic.h>

#include "agent/output/output_file.h"

enum { RECORDING_BUFFER_BYTES = 32 << 10 };

/* One that is all zero is not open, and takes lines to no effect. So does one that has failed. */
struct recording {
	struct output_file file;
	atomic_bool has_failed;    /* which it has said */
	uint64_t size, whole_size; /* of the file; the latter up to the end of a window */
	size_t used;
	char buffer[RECORDING_BUFFER_BYTES];
};

static inline bool recording_is_open(const struct recording *recording)
{
	return recording->file.name;
}

/* Copies a line. The file has it by the next recording_flush(). */
void recording_add(struct recording *recording, const char *line, size_t size);
void recording_flush(struct recording *recording);

/* Says that a window has ended, and gives the file its name. */
void recording_commit(struct recording *recording);

/* Removes the file if it was never committed. */
void recording_close(struct recording *recording);

#endif
