#include "agent/compact/tailor.h"

#include <stdlib.h>

#include "agent/compact/unpacker.h"
#include "agent/protocol/detail_writer.h"

struct output {
	char *lines;
	size_t used;
};

struct repacker {
	struct unpacker unpacker;
	struct packer *packer;
	struct output *output;
};

/* A line that did not fit would count as damage at the other end. */
static void add_line(struct output *output, const char *line, size_t size)
{
	if (size > TAILOR_BYTES - output->used)
		return;
	memcpy(output->lines + output->used, line, size);
	output->used += size;
}

static void add_frame(void *context, const char *line, size_t size)
{
	add_line(((struct repacker *)context)->output, line, size);
}

bool tailor_make_compact(struct tailor *tailor)
{
	struct repacker *repacker = tailor->repacker ? NULL : calloc(1, sizeof(*repacker));

	if (!repacker || !(repacker->packer = packer_new(PACKS_A_STREAM, add_frame, repacker))) {
		free(repacker);
		return tailor->repacker;
	}
	repacker->unpacker.consumer = packer_input(repacker->packer);
	repacker->unpacker.packing = PACKS_WINDOWS;
	tailor->repacker = repacker;
	return true;
}

void tailor_fini(struct tailor *tailor)
{
	if (tailor->repacker)
		packer_free(tailor->repacker->packer);
	free(tailor->repacker);
	tailor->repacker = NULL;
}

/* The compact form can carry plain lines, but nothing here turns frames into them. */
static void choose_form(struct tailor *tailor, unsigned forms)
{
	bool takes_frames = tailor->repacker && (forms & FORM_COMPACT);

	tailor->drops_frames = !takes_frames;
	tailor->drops_counts = takes_frames;
	tailor->drops_detail = !takes_frames && !(forms & FORM_PLAIN);
}

static bool is_dropped(const struct tailor *tailor, const char *line)
{
	if (frame_has_rows(line))
		return tailor->drops_frames || !tailor->repacker;
	return !strncmp(line, DETAIL_START, strlen(DETAIL_START)) &&
	       (tailor->drops_detail || (tailor->drops_counts && detail_line_has_counts(line)));
}

static void take_line(struct tailor *tailor, char *line, size_t size, struct output *output)
{
	struct repacker *repacker = tailor->repacker;

	if (*line == FORMS_NOTICE) {
		choose_form(tailor, (unsigned)(line[1] - '0'));
	} else if (is_dropped(tailor, line)) {
		return;
	} else if (repacker && frame_has_rows(line)) {
		repacker->output = output;
		unpacker_take(&repacker->unpacker, line, size - 1);
		packer_flush(repacker->packer);
	} else {
		add_line(output, line, repacker ? frame_message(line, size) : size);
	}
}

size_t tailor_rewrite(struct tailor *tailor, char lines[TAILOR_BYTES], size_t size)
{
	char input[STREAM_MAX_LINE + 1];
	struct output output = { .lines = lines };

	memcpy(input, lines, size);
	input[size] = '\0';
	for (char *line = input, *newline;
	     (newline = memchr(line, '\n', (size_t)(input + size - line))); line = newline + 1)
		take_line(tailor, line, (size_t)(newline + 1 - line), &output);
	return output.used;
}
