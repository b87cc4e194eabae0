#include "agent/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_draft(struct output_file *file, const char *name, const struct stat *existing)
{
	if (!realpath(name, file->path))
		snprintf(file->path, sizeof(file->path), "%s", name);
	if (existing && access(name, W_OK))
		return -1;
	if (snprintf(file->draft, sizeof(file->draft), "%s.%d.part", file->path, (int)getpid()) >=
	    (int)sizeof(file->draft)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	return open(file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    existing ? existing->st_mode & 0777 : 0666);
}

int output_file_open(struct output_file *file, const char *name, struct error *error)
{
	struct stat status;
	bool exists = !stat(name, &status);

	*file = (struct output_file){ .replaces = exists && S_ISREG(status.st_mode) };
	if (exists && !file->replaces)
		file->fd = open(name, O_WRONLY | O_CLOEXEC);
	else
		file->fd = open_draft(file, name, exists ? &status : NULL);
	if (file->fd < 0)
		return fail(error, "cannot write %s: %m", name);
	file->name = name;
	return 0;
}

int output_file_commit(struct output_file *file, struct error *error)
{
	if (file->draft[0] && rename(file->draft, file->path))
		return fail(error, "cannot write %s: %m", file->name);
	file->draft[0] = '\0';
	return 0;
}

int output_file_close(struct output_file *file, struct error *error)
{
	const char *name = file->name;

	if (!name)
		return 0;
	file->name = NULL;
	if (file->draft[0])
		unlink(file->draft);
	return close(file->fd) ? fail(error, "cannot write %s: %m", name) : 0;
}

int output_file_print(const char *name, output_printer *print, void *context, struct error *error)
{
	struct output_file file;
	struct error ignored;

	if (output_file_open(&file, name, error))
		return -1;

	FILE *to = fdopen(dup(file.fd), "w");
	int result = to ? print(context, to, error) : 0;
	bool has_failed = !to || ferror(to);

	if (((to && fclose(to)) || has_failed) && !result)
		result = fail(error, "cannot write %s: %m", name);
	if (!result)
		result = output_file_commit(&file, error);
	return output_file_close(&file, result ? &ignored : error) ? -1 : result;
}

bool output_file_is(const char *name, const char *other)
{
	struct stat a, b;

	return name && other && !stat(name, &a) && !stat(other, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
