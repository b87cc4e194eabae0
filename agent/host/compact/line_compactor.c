#include "agent/host/compact/line_compactor.h"

#include <stdlib.h>
#include <zlib.h>

#include "agent/host/compact/row_model.h"
#include "agent/protocol/detail_writer.h"
#include "agent/protocol/message.h"
#include "decode/base/table.h"

/* Shorter lines stay as they are. */
enum { LEAST_DETAIL = 64 };

struct compactor {
	struct row_model *model;
	struct table texts; /* hashes; a text's number is its row's, less one */
	z_stream deflater;
	bool needs_key, is_fresh;
	struct key_schedule keys;
	uint64_t window, text_bytes; /* the latter since the last key */

	struct coder coder;
	struct compact_row row;
	size_t new_size;
	char new_texts[STREAM_MAX_LINE]; /* the texts that the line is the first to use, one a line
					  */
	uint8_t rows[STREAM_MAX_LINE], frame[STREAM_MAX_LINE];
};

/* Reads a detail line just as the agent writes it. Without a compactor it only checks the form. */
struct scanner {
	const char *at;
	struct compactor *compactor;
	bool has_failed;
};

struct compactor *compactor_new(void)
{
	enum { MEMORY_LEVEL = 6 };
	struct compactor *compactor = calloc(1, sizeof(*compactor));

	if (!compactor)
		return NULL;
	compactor->model = row_model_new();
	compactor->needs_key = compactor->is_fresh = true;
	if (compactor->model &&
	    !table_init(&compactor->texts, MAX_TEXTS, sizeof(uint64_t), sizeof(uint64_t)) &&
	    deflateInit2(&compactor->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, FRAME_WINDOW_BITS,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
		return compactor;
	compactor_free(compactor);
	return NULL;
}

void compactor_free(struct compactor *compactor)
{
	if (!compactor)
		return;
	deflateEnd(&compactor->deflater);
	table_fini(&compactor->texts);
	free(compactor->model);
	free(compactor);
}

void compactor_restart(struct compactor *compactor)
{
	compactor->needs_key = true;
}

static bool skip(struct scanner *scanner, const char *text)
{
	const char *at = scanner->at;

	for (; *text; text++, at++)
		if (*at != *text)
			return false;
	scanner->at = at;
	return true;
}

static void expect(struct scanner *scanner, const char *text)
{
	scanner->has_failed |= !skip(scanner, text);
}

/* Only a number that would be written out again in the same way will do. */
static uint64_t scan_number(struct scanner *scanner)
{
	enum { MAX_DIGITS = 18 };
	bool is_negative = skip(scanner, "-");
	const char *first = scanner->at;
	uint64_t number = 0;

	for (; *scanner->at >= '0' && *scanner->at <= '9'; scanner->at++)
		number = number * 10 + (uint64_t)(*scanner->at - '0');

	ptrdiff_t digits = scanner->at - first;

	scanner->has_failed |=
		!digits || digits > MAX_DIGITS || (*first == '0' && (digits > 1 || is_negative));
	return is_negative ? -number : number;
}

static uint64_t text_number(struct compactor *compactor, const char *text, size_t size)
{
	uint64_t hash = hash_bytes(size, text, size);
	uint32_t row = table_find(&compactor->texts, &hash, sizeof(hash));

	if (row)
		return row - 1;
	memcpy(compactor->new_texts + compactor->new_size, text, size);
	compactor->new_size += size;
	compactor->new_texts[compactor->new_size++] = '\n';
	return table_add(&compactor->texts, &hash) - 1;
}

/* One string, or several with commas between. */
static uint64_t scan_text(struct scanner *scanner)
{
	const char *first = scanner->at;

	expect(scanner, "\"");
	do {
		while (*scanner->at && *scanner->at != '"')
			scanner->at += scanner->at[0] == '\\' && scanner->at[1] ? 2 : 1;
		expect(scanner, "\"");
	} while (skip(scanner, ",\""));
	return scanner->compactor
		       ? text_number(scanner->compactor, first, (size_t)(scanner->at - first))
		       : 0;
}

static void scan_row(struct scanner *scanner, struct compact_row *row)
{
	row->count = 0;
	expect(scanner, "[");
	do {
		bool is_text = *scanner->at == '"';

		row->is_text[row->count] = is_text;
		row->cells[row->count++] = is_text ? scan_text(scanner) : scan_number(scanner);
	} while (row->count < ROW_MAX_CELLS && skip(scanner, ","));
	expect(scanner, "]");
}

static void scan_array(struct scanner *scanner, struct compact_row *row)
{
	struct compactor *compactor = scanner->compactor;
	const char *name = scanner->at;
	uint64_t number = scan_text(scanner);

	if (compactor) {
		code_array(compactor->model, &compactor->coder, true, &number);
		row_model_enter(compactor->model, name, (size_t)(scanner->at - name));
	}
	expect(scanner, ":[");
	do {
		scan_row(scanner, row);
		if (compactor)
			code_row(compactor->model, &compactor->coder, true, row);
	} while (skip(scanner, ","));
	expect(scanner, "]");
	if (compactor)
		code_row(compactor->model, &compactor->coder, false, row);
}

/* Returns whether the line, which is terminated, can be coded as detail. */
static bool scan_line(struct scanner scanner, struct compact_row *row, size_t size,
		      bool has_checksum, uint64_t *window)
{
	struct compactor *compactor = scanner.compactor;
	const char *end = scanner.at + size - strlen("}") - (has_checksum ? CHECKSUM_BYTES : 0);

	expect(&scanner, DETAIL_START);
	*window = scan_number(&scanner);
	if (compactor)
		code_line_start(compactor->model, &compactor->coder, window, &has_checksum);
	while (!scanner.has_failed && scanner.at < end) {
		expect(&scanner, ",");
		scan_array(&scanner, row);
	}
	if (compactor)
		code_array(compactor->model, &compactor->coder, false, NULL);
	return !scanner.has_failed && scanner.at == end &&
	       !strcmp(has_checksum ? end + CHECKSUM_BYTES - 1 : end, has_checksum ? "\"}" : "}");
}

static bool is_key_due(struct compactor *compactor, uint64_t window)
{
	/* Each text in a line takes at least four bytes of it. */
	bool is_full = table_room(&compactor->texts) < STREAM_MAX_LINE / 4 ||
		       compactor->text_bytes + STREAM_MAX_LINE > FRAME_MAX_TEXT_BYTES;

	return is_full || compactor->needs_key ||
	       (window != compactor->window && key_is_due(&compactor->keys));
}

static void forget(struct compactor *compactor)
{
	/* A model that is still all zero has not cost any memory yet. */
	if (!compactor->is_fresh)
		row_model_reset(compactor->model);
	table_clear(&compactor->texts);
	compactor->needs_key = compactor->is_fresh = false;
	compactor->keys = (struct key_schedule){ 0 };
	compactor->text_bytes = 0;
}

/* Puts the kind, the texts and the rows in `frame`. Returns its size, or 0 if they do not fit. */
static size_t build_frame(struct compactor *compactor, enum frame_kind kind, const char *texts,
			  size_t text_size, size_t rows_size)
{
	z_stream *deflater = &compactor->deflater;
	uint8_t *frame = compactor->frame;
	size_t size = 0,
	       room = sizeof(compactor->frame) - FRAME_HEADER_BYTES - FRAME_CHECKSUM_BYTES;

	if (kind != FRAME_DETAIL)
		deflateReset(deflater);
	if (text_size) {
		deflater->next_in = (Bytef *)texts;
		deflater->avail_in = (uInt)text_size;
		deflater->next_out = frame + FRAME_HEADER_BYTES;
		deflater->avail_out = (uInt)room;
		if (deflate(deflater, Z_SYNC_FLUSH) != Z_OK || !deflater->avail_out)
			return 0;
		size = room - deflater->avail_out - (sizeof(FRAME_FLUSH_BYTES) - 1);
	}
	if (rows_size > room - size)
		return 0;
	frame[0] = (uint8_t)kind;
	frame[1] = (uint8_t)size;
	frame[2] = (uint8_t)(size >> 8);
	memcpy(frame + FRAME_HEADER_BYTES + size, compactor->rows, rows_size);
	return FRAME_HEADER_BYTES + size + rows_size;
}

static size_t build_detail_frame(struct compactor *compactor, const char *line, size_t size,
				 bool has_checksum, uint64_t window)
{
	enum frame_kind kind = is_key_due(compactor, window) ? FRAME_KEY : FRAME_DETAIL;

	if (kind == FRAME_KEY)
		forget(compactor);
	compactor->window = window;
	compactor->new_size = 0;
	compactor->coder = coder_start(compactor->rows, sizeof(compactor->rows), false);
	scan_line((struct scanner){ line, compactor, false }, &compactor->row, size, has_checksum,
		  &window);
	coder_finish(&compactor->coder);
	compactor->text_bytes += compactor->new_size;
	size = build_frame(compactor, kind, compactor->new_texts, compactor->new_size,
			   compactor->coder.used);
	compactor->keys.bytes += size;
	return size;
}

/* `line` is terminated in place of its newline. Returns its new size. */
static size_t rewrite_line(struct compactor *compactor, char *line, size_t size)
{
	/* A hello stays legible, and one fault in it then costs less. */
	if (size < LEAST_DETAIL || size >= STREAM_MAX_LINE || strlen(line) != size ||
	    !strncmp(line, STREAM_START, strlen(STREAM_START)))
		return size;

	enum checksum_state checksum = message_check(line);
	bool has_checksum = checksum == CHECKSUM_RIGHT;
	uint64_t window;
	size_t frame_size;

	if (checksum != CHECKSUM_WRONG && scan_line((struct scanner){ line, NULL, false },
						    &compactor->row, size, has_checksum, &window))
		frame_size = build_detail_frame(compactor, line, size, has_checksum, window);
	else if (size >= FRAME_LEAST_MESSAGE)
		frame_size = build_frame(compactor, FRAME_MESSAGE, line, size, 0);
	else
		return size;
	frame_size = frame_size ? frame_replace_line(compactor->frame, frame_size, line, size) : 0;
	/* The reader will not see what was just learnt from this line. */
	compactor->needs_key |= !frame_size;
	return frame_size ? frame_size : size;
}

size_t compactor_rewrite(struct compactor *compactor, char *lines, size_t size)
{
	char *out = lines, *end = lines + size;

	for (char *line = lines, *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
	     line = newline + 1) {
		*newline = '\0';

		size_t used = rewrite_line(compactor, line, (size_t)(newline - line));

		memmove(out, line, used);
		out += used;
		*out++ = '\n';
	}
	return (size_t)(out - lines);
}
