/* One agent's stream on its way into a file. The file is a valid recording at every moment. */
#ifndef AGENT_HOST_RECORD_RECORDING_WRITER_H
#define AGENT_HOST_RECORD_RECORDING_WRITER_H

#include "agent/host/input/link.h"
#include "agent/output/output_file.h"

struct board {
	struct link link;
	struct row_consumer consumer;
	struct output_file file; /* not open if the stream goes to standard output */
	int fd;
	uint64_t size, whole_size; /* written, and up to the last whole window */
	uint64_t windows, instructions;
	bool has_window_closed, is_down;
	char name[NAME_MAX_BYTES], path[PATH_MAX];
};

/* `path` may be "-". The link is yet to be opened, or to adopt a socket. */
struct board *board_new(const char *name, const char *path, struct error *error);

/* Advances the link, and gives it up once it has been down for `patience_ns`. */
void board_advance(struct board *board, uint64_t patience_ns);

static inline bool board_is_done(const struct board *board)
{
	return board->link.state == LINK_ENDED || board->link.state == LINK_FAILED;
}

/* Ends the file, says what became of it, and frees the board. Returns whether all went well. */
bool board_close(struct board *board);

/* Frees it, and leaves any existing file as it was. */
void board_discard(struct board *board);

#endif
