/* One agent's stream on its way into a file. The file is a valid recording at every moment. */
#ifndef AGENT_HOST_RECORD_RECORDING_WRITER_H
#define AGENT_HOST_RECORD_RECORDING_WRITER_H

#include "agent/compact/packer.h"
#include "agent/host/input/link.h"
#include "agent/output/output_file.h"
#include "agent/protocol/protocol.h"

struct recording_settings {
	uint64_t patience_ns;
	/* Once a file has this many bytes, the next window starts another: NAME-000002.ctap. 0:
	 * never. */
	uint64_t rotate_bytes;
	uint64_t keep;   /* of those files, the newest; 0 for all */
	bool is_compact; /* what is written */
};

struct recording_writer {
	struct link link;
	struct row_consumer consumer;
	const struct recording_settings *settings;
	struct output_file file; /* not open if the stream goes to standard output */
	int fd;
	struct packer *packer;      /* for a compact file, else NULL */
	struct window_consumer tap; /* on the link */
	bool has_open_rows; /* the packer has been given part of a window that is not closed */
	uint64_t size, whole_size; /* of the file: written, and up to the open window */
	uint64_t part;             /* the file's number, when they rotate */
	uint64_t windows, instructions;
	struct totals totals;
	uint64_t hellos;                    /* that have been written */
	uint64_t first_window, last_window; /* of this session, as written; 0 before any */
	uint64_t closed_window;             /* the window that the present line closes, or 0 */
	bool has_window;                    /* in this file */
	bool is_down;
	char name[NAME_MAX_BYTES], path[PATH_MAX], part_path[PATH_MAX + 32];
	char hello[STREAM_MAX_LINE]; /* which starts each file */
};

/*
 * `path` may be "-". The link is yet to be opened, or to adopt a socket. The loop and the settings
 * must outlive the writer. Returns NULL if the file cannot be made.
 */
struct recording_writer *recording_writer_new(struct loop *loop, const char *name, const char *path,
					      const struct recording_settings *settings,
					      struct error *error);

/* Tells the user when the agent has been lost or is back. Call it after each turn of the loop. */
void recording_writer_tell_state(struct recording_writer *writer);

/* Ends the file, says what became of it, and frees the writer. Returns whether it is whole. */
bool recording_writer_close(struct recording_writer *writer);

/* Frees the writer, and leaves any existing file as it was. */
void recording_writer_discard(struct recording_writer *writer);

#endif
