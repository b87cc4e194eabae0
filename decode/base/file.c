#include "decode/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"

int file_open_regular(const char *path, struct error *error)
{
	struct stat status;

	/* Looked at first, because merely opening some devices has effects. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
		errno = EISDIR;
		return fail(error, "%s is not a regular file", path);
	}

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0) {
		int cause = errno;

		error_set(error, "%s: %s", path, strerror(cause));
		errno = cause;
	}
	return fd;
}

size_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size && offset <= (uint64_t)INT64_MAX - size) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0 || errno != EINTR)
			break;
	}
	return done;
}

int file_write(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int file_open_scratch(struct error *error)
{
	const char *folder = getenv("TMPDIR");
	char path[PATH_MAX];

	if (!folder || !*folder)
		folder = "/tmp";
	snprintf(path, sizeof(path), "%s/coretap-XXXXXX", folder);

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return fail(error, "cannot make a scratch file in %s: %m; set TMPDIR", folder);
	unlink(path);
	return fd;
}

int file_copy_rest(int from, int to)
{
	char bytes[16384];

	for (;;) {
		ssize_t got = read(from, bytes, sizeof(bytes));

		if (got == 0)
			return 0;
		if (got < 0 ? errno != EINTR : file_write(to, bytes, (size_t)got))
			return -1;
	}
}

void file_allow_all_descriptors(void)
{
	enum { MOST_EXPECTED = 8192 };
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)min64(limit.rlim_cur, MOST_EXPECTED) - 1));
}

uint64_t file_modified_ns(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return 0;
	return max64(timespec_ns(status.st_mtim), EARLIEST_MTIME);
}
