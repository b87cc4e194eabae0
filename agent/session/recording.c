#include "agent/session/recording.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/cli/command.h"
#include "decode/base/file.h"

static void give_up(struct recording *recording, const struct error *error)
{
	struct error ignored;

	log_failure(error);
	recording->has_failed = true;
	output_file_close(&recording->file, &ignored);
}

void recording_flush(struct recording *recording)
{
	struct output_file *file = &recording->file;
	size_t size = recording->used;
	struct error error;

	recording->size += size;
	recording->used = 0;
	if (!file->name || !file_write(file->fd, recording->buffer, size))
		return;
	error_set(&error, "cannot write %s: %s; %s", file->name, strerror(errno),
		  file->draft[0] ? "nothing was recorded" : "it keeps the windows so far");
	if (ftruncate(file->fd, (off_t)recording->whole_size))
		errno = 0; /* A reader skips the broken window anyway. */
	give_up(recording, &error);
}

void recording_add(struct recording *recording, const char *line, size_t size)
{
	if (size > sizeof(recording->buffer) - recording->used)
		recording_flush(recording);
	if (!recording_is_open(recording))
		return;
	memcpy(recording->buffer + recording->used, line, size);
	recording->used += size;
}

void recording_commit(struct recording *recording)
{
	struct error error;

	recording_flush(recording);
	recording->whole_size = recording->size;
	if (recording_is_open(recording) && output_file_commit(&recording->file, &error))
		give_up(recording, &error);
}

void recording_close(struct recording *recording)
{
	struct error error;

	recording_flush(recording);
	if (output_file_close(&recording->file, &error))
		give_up(recording, &error);
}
