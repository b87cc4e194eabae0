#include "agent/host/record/recording_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/protocol/protocol.h"
#include "agent/view/table.h"
#include "decode/base/clock.h"
#include "decode/base/file.h"

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct board *board = CONTAINER_OF(consumer, struct board, consumer);

	if (row->type == ROW_WARNING)
		log_message("warning: %s: %s", board->name, row->warning.text);
	if (row->type != ROW_WINDOW)
		return;
	board->windows++;
	board->instructions += row->window.instructions;
	board->has_window_closed = true;
}

static void write_line(struct board *board, const char *line)
{
	struct link *link = &board->link;

	if (link->state == LINK_FAILED)
		return;
	board->size += strlen(line) + 1;
	if (!file_write(board->fd, line, strlen(line)) && !file_write(board->fd, "\n", 1))
		return;
	error_set(&link->problem, "cannot write %s: %s", board->path, strerror(errno));
	link->state = LINK_FAILED;
	connection_close(&link->connection);
}

static void on_line(struct link *link, const char *line)
{
	struct board *board = CONTAINER_OF(link, struct board, link);
	const char *hello = board->size ? NULL : strstr(line, STREAM_START);

	/* A console's prompt may stand before the first line. */
	write_line(board, hello ? hello : line);
	if (!board->has_window_closed || link->state == LINK_FAILED)
		return;
	board->has_window_closed = false;
	board->whole_size = board->size;
	if (board->file.name && output_file_commit(&board->file, &link->problem))
		link->state = LINK_FAILED;
}

struct board *board_new(const char *name, const char *path, struct error *error)
{
	struct board *board = calloc(1, sizeof(*board));

	if (!board) {
		error_set(error, "out of memory");
		return NULL;
	}
	snprintf(board->name, sizeof(board->name), "%s", name);
	snprintf(board->path, sizeof(board->path), "%s", path);
	board->consumer.put = put;
	if (link_init(&board->link, board->name, &board->consumer, error) ||
	    (strcmp(path, "-") != 0 && output_file_open(&board->file, board->path, error))) {
		board_discard(board);
		return NULL;
	}
	board->fd = board->file.name ? board->file.fd : STDOUT_FILENO;
	board->link.on_line = on_line;
	board->link.skips_detail = true;
	return board;
}

void board_discard(struct board *board)
{
	struct error ignored;

	output_file_close(&board->file, &ignored);
	link_fini(&board->link);
	free(board);
}

void board_advance(struct board *board, uint64_t patience_ns)
{
	struct link *link = &board->link;

	link_advance(link);
	if (board_is_done(board)) {
		connection_close(&link->connection);
		return;
	}
	if (link->down_since && monotonic_ns() - link->down_since > patience_ns) {
		link->state = LINK_FAILED;
		return;
	}
	if (link->reader.has_hello && board->is_down != (link->down_since != 0)) {
		board->is_down = !board->is_down;
		log_message(board->is_down ? "warning: lost %s; waiting for it to return"
					   : "%s is back",
			    board->name);
	}
}

/* A recording that was stopped on purpose is whole, though the agent goes on. */
static void write_end(struct board *board)
{
	char line[128];

	if (board->file.name && !ftruncate(board->fd, (off_t)board->whole_size))
		lseek(board->fd, 0, SEEK_END);
	snprintf(line, sizeof(line),
		 "{\"type\":\"end\",\"windows\":%" PRIu64 ",\"instructions\":%" PRIu64 "}",
		 board->windows, board->instructions);
	write_line(board, line);
}

bool board_close(struct board *board)
{
	struct link *link = &board->link;
	bool is_stopped = link->state == LINK_UP && !link->down_since;
	char text[GROUPED_SIZE];

	if (is_stopped && board->windows)
		write_end(board);
	else if (is_stopped || link->reader.has_ended)
		error_set(&link->problem, "no whole window came from %s", board->name);

	bool is_whole = board->windows && link->state != LINK_FAILED &&
			(is_stopped || link->reader.has_ended);

	if (output_file_close(&board->file, &link->problem) || !is_whole) {
		log_failure(&link->problem);
		is_whole = false;
	}
	if (board->windows)
		log_message("%s: %s instructions in %" PRIu64 " window%s",
			    strcmp(board->path, "-") ? board->path : board->name,
			    grouped(text, board->instructions), board->windows,
			    board->windows == 1 ? "" : "s");
	board_discard(board);
	return is_whole;
}
