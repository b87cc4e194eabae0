#include "ports/capture/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "ports/capture/snapshot_path.h"
#include "ports/perf/file_format.h"

static struct source *open_folder(const char *folder, const struct raw_settings *raw,
				  struct error *error)
{
	char path[PATH_MAX];

	if (snapshot_path(path, folder, "snapshot.ini"))
		return snapshot_open(path, raw, error);
	snprintf(path, sizeof(path), "%s/data", folder);

	int fd = file_open_regular(path, error);

	if (fd >= 0)
		return perf_data_open(fd, folder, raw, error);
	if (errno == ENOENT)
		error_set(error, "a folder with neither a snapshot.ini nor perf's \"data\" file");
	return NULL;
}

static bool has_ending(const char *text, const char *ending)
{
	size_t length = strlen(text), ending_length = strlen(ending);

	return length >= ending_length && !strcasecmp(text + length - ending_length, ending);
}

static struct source *open_any(const char *path, const struct raw_settings *raw,
			       struct error *error)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;
	char magic[sizeof(PERF_FILE_MAGIC)] = "";

	if (fd < 0 || fstat(fd, &status)) {
		error_set(error, "%m");
		return NULL;
	}
	if (S_ISDIR(status.st_mode) || has_ending(path, "snapshot.ini")) {
		close(fd);
		return S_ISDIR(status.st_mode) ? open_folder(path, raw, error)
					       : snapshot_open(path, raw, error);
	}
	file_read_at(fd, magic, strlen(PERF_FILE_MAGIC), 0);
	/*
	 * A file that starts nearly like perf.data is read as perf.data, so that its damage is
	 * reported.
	 */
	if (!S_ISREG(status.st_mode) || !strncmp(magic, "PERF", 4) || !strcmp(magic + 4, "ILE2") ||
	    !strcmp(magic, "2ELIFREP"))
		return perf_data_open(fd, NULL, raw, error);
	return raw_dump_open(fd, raw, error);
}

struct source *capture_open(const char *path, const struct raw_settings *raw, struct error *error)
{
	struct source *source = open_any(path, raw, error);

	if (!source)
		error_prefix(error, "%s", strcmp(path, "-") ? path : "standard input");
	return source;
}
