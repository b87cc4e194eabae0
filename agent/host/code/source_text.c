#include "agent/host/code/source_text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decode/base/file.h"

/* `path` has no links or dots left in it. */
static bool is_within(const char *path, const char *folder)
{
	char real[PATH_MAX];
	size_t length = realpath(folder, real) ? strlen(real) : 0;

	return length == 1 || (length && !strncmp(path, real, length) && path[length] == '/');
}

static int open_allowed(const struct source_search *search, const char *path)
{
	bool is_allowed = !*search->folders;
	char real[PATH_MAX];
	struct error ignored;

	if (!realpath(path, real))
		return -1;
	for (const char *const *folder = search->folders; *folder; folder++)
		is_allowed |= is_within(real, *folder);
	return is_allowed ? file_open_regular(real, &ignored) : -1;
}

/* Yocto's debug packages install the sources within the sysroot. */
static int open_source(const struct source_search *search, const char *path)
{
	char within[PATH_MAX];
	int fd = -1;

	if (search->sysroot) {
		snprintf(within, sizeof(within), "%s/%s", search->sysroot, path);
		fd = open_allowed(search, within);
	}
	return fd < 0 ? open_allowed(search, path) : fd;
}

/* Returns where the line starts, or SOURCE_MAX_BYTES. */
static size_t find_line(int fd, unsigned number)
{
	char bytes[16384];

	if (number == 1)
		return 0;
	for (size_t offset = 0, size;
	     offset < SOURCE_MAX_BYTES && (size = file_read_at(fd, bytes, sizeof(bytes), offset));
	     offset += size)
		for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(bytes + size - at)));
		     at++)
			if (--number == 1)
				return offset + (size_t)(at + 1 - bytes);
	return SOURCE_MAX_BYTES;
}

bool source_text_read(const struct source_search *search, const char *path, unsigned number,
		      char line[SOURCE_MAX_COLUMNS + 1])
{
	int fd = number ? open_source(search, path) : -1;

	if (fd < 0)
		return false;

	size_t start = find_line(fd, number);
	size_t size =
		start < SOURCE_MAX_BYTES ? file_read_at(fd, line, SOURCE_MAX_COLUMNS, start) : 0;

	close(fd);
	line[size] = '\0';
	line[strcspn(line, "\r\n")] = '\0';
	return size;
}
