#include "agent/report/input.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/net/address.h"
#include "agent/report/host_tools.h"
#include "agent/session/pipeline.h"
#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "ports/perf/file_format.h"

struct input_settings input_defaults(void)
{
	struct input_settings settings = { .decode = decode_defaults() };

	settings.decode.memory = HOST_MEMORY;
	return settings;
}

size_t input_spare_memory(const struct input_settings *settings)
{
	return min_size(SIZE_MAX, settings->decode.memory / 100 * (100 - INPUT_MEMORY_PERCENT));
}

/* Copies the first bytes that arrive in a pipe or socket, leaving them there. */
static size_t peek(int fd, char *bytes, size_t size)
{
	ssize_t got = recv(fd, bytes, size, MSG_PEEK);
	int copy[2];

	if (got < 0 && !pipe2(copy, O_CLOEXEC)) {
		got = tee(fd, copy[1], size, 0) > 0 ? read(copy[0], bytes, size) : 0;
		close(copy[0]);
		close(copy[1]);
	}
	return got > 0 ? (size_t)got : 0;
}

/* Goes by the first bytes of an open file, pipe or socket, and uses none of them up. */
static enum input_kind kind_of_content(int fd)
{
	char start[4096];
	size_t size = file_read_at(fd, start, sizeof(start), 0);

	if (!size)
		size = peek(fd, start, sizeof(start));
	if (size >= strlen(PERF_FILE_MAGIC) &&
	    !memcmp(start, PERF_FILE_MAGIC, strlen(PERF_FILE_MAGIC)))
		return INPUT_CAPTURE;
	return memmem(start, size, "{\"type\":", strlen("{\"type\":")) ? INPUT_RECORDING
								       : INPUT_CAPTURE;
}

enum input_kind input_kind_of(const char *name)
{
	bool is_stdin = !strcmp(name, "-");
	struct error error;
	struct stat status;

	if (address_is_one(name))
		return INPUT_AGENT;
	/* A serial line can carry a stream, but hardly a capture. */
	if (is_stdin ? isatty(STDIN_FILENO) : !stat(name, &status) && S_ISCHR(status.st_mode))
		return INPUT_RECORDING;
	if (is_stdin)
		return kind_of_content(STDIN_FILENO);

	int fd = file_open_regular(name, &error);

	if (fd < 0)
		return INPUT_CAPTURE;

	enum input_kind kind = kind_of_content(fd);

	close(fd);
	return kind;
}

/* Reads and frees a source, which is NULL if it could not be opened. */
static int read_capture(const char *name, struct source *source,
			const struct input_settings *settings, struct row_consumer *consumer,
			struct error *error)
{
	struct pipeline_plan plan = { .consumer = consumer,
				      .memory_percent = INPUT_MEMORY_PERCENT,
				      .wants_paths = settings->wants_paths };
	struct pipeline pipeline;

	if (!source)
		return -1;

	int result = pipeline_init(&pipeline, source, &settings->decode, &plan, error);

	if (!result && pipeline_run(&pipeline, error))
		result = fail_within(error, "%s", name);
	pipeline_fini(&pipeline);
	source_free(source);
	return result;
}

static int is_recording(const struct dirent *entry)
{
	const char *ending = strrchr(entry->d_name, '.');

	return ending && !strcmp(ending, ".ctap");
}

static int read_folder(const char *folder, struct dirent *const *entries, size_t count,
		       const struct input_settings *settings, struct row_consumer *consumer,
		       struct error *error)
{
	char **paths = calloc(count, sizeof(*paths));
	size_t made = 0;

	while (paths && made < count &&
	       asprintf(&paths[made], "%s/%s", folder, entries[made]->d_name) >= 0)
		made++;

	int result = made == count ? host_read_recordings(paths, count, settings, consumer, error)
				   : fail(error, "out of memory");

	while (made)
		free(paths[--made]);
	free(paths);
	return result;
}

/* A pipe can be opened only once, and must be looked into first, so its descriptor is passed on. */
static int read_pipe(const char *name, const struct input_settings *settings,
		     struct row_consumer *consumer, struct error *error)
{
	int fd = open(name, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail(error, "%s: %m", name);

	int result = kind_of_content(fd) == INPUT_CAPTURE
			     ? read_capture(name,
					    pipeline_open_pipe(name, fd, &settings->capture, error),
					    settings, consumer, error)
			     : host_read_stream(name, fd, settings, consumer, error);

	close(fd);
	return result;
}

int input_read(const char *name, const struct input_settings *settings,
	       struct row_consumer *consumer, struct error *error)
{
	struct stat status;

	if (!stat(name, &status) && S_ISFIFO(status.st_mode))
		return read_pipe(name, settings, consumer, error);
	if (input_kind_of(name) != INPUT_CAPTURE) {
		pipeline_warn_no_capture(&settings->capture);
		return host_read_stream(name, -1, settings, consumer, error);
	}

	struct dirent **entries = NULL;
	int count = scandir(name, &entries, is_recording, versionsort);
	int result =
		count > 0
			? read_folder(name, entries, (size_t)count, settings, consumer, error)
			: read_capture(name, pipeline_open_capture(name, &settings->capture, error),
				       settings, consumer, error);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return result;
}

static bool is_recording_file(const char *name)
{
	struct stat status;

	return !stat(name, &status) && S_ISREG(status.st_mode) &&
	       input_kind_of(name) == INPUT_RECORDING;
}

int input_read_next(struct operands *left, const struct input_settings *settings,
		    struct row_consumer *consumer, struct error *error)
{
	char **names = left->items;
	int files = 0;

	while (files < left->count && is_recording_file(names[files]))
		files++;
	left->items += files ? files : 1;
	left->count -= files ? files : 1;
	if (!files)
		return input_read(names[0], settings, consumer, error);
	pipeline_warn_no_capture(&settings->capture);
	return host_read_recordings(names, (size_t)files, settings, consumer, error);
}
