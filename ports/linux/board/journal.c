#include "ports/linux/board/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "ports/linux/board/topology.h"
#include "ports/linux/os/kernel.h"

/* Padded with zeros. A note from before a reboot, on a /run that lasts, is void. */
struct note {
	char boot[40];
	char device[DEVICE_NAME_SIZE], attribute[24], value[48];
};

static void read_boot_id(char *text, size_t size)
{
	struct path path;

	read_line(board_path(&path, "/proc/sys/kernel/random/boot_id"), text, size);
}

int journal_open(struct error *error)
{
	struct path path;

	mkdir(board_path(&path, "/run"), 0755);

	int fd = open(board_path(&path, JOURNAL_PATH),
		      O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail(error, "cannot write %s: %m; sysfs mode needs root", path.text);
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	close(fd);
	return fail_as(error, ERROR_BUSY, "another coretap is tracing through sysfs (it holds %s)",
		       path.text);
}

int journal_note(int journal, const char *device, const char *attribute, const char *value,
		 struct error *error)
{
	struct note note = { 0 };
	struct path path;

	read_boot_id(note.boot, sizeof(note.boot));
	snprintf(note.device, sizeof(note.device), "%s", device);
	snprintf(note.attribute, sizeof(note.attribute), "%s", attribute);
	if (value)
		snprintf(note.value, sizeof(note.value), "%s", value);
	else if (!read_line(device_path(&path, device, attribute), note.value, sizeof(note.value)))
		return 0;
	if (file_write(journal, &note, sizeof(note)))
		return fail(error, "cannot write " JOURNAL_PATH ": %s", strerror(errno));
	return 0;
}

static int write_attribute(const char *device, const char *attribute, const char *value,
			   struct error *error)
{
	struct path path;

	if (!kernel.write_file(device_path(&path, device, attribute), value))
		return 0;
	return fail(error, "cannot write %s to %s: %m", value, path.text);
}

int journal_set(int journal, const char *device, const char *attribute, const char *value,
		struct error *error)
{
	if (journal_note(journal, device, attribute, NULL, error))
		return -1;
	return write_attribute(device, attribute, value, error);
}

static int undo_note(const struct note *note, struct error *error)
{
	struct path path;
	char present[sizeof(note->value)];

	read_line(device_path(&path, note->device, note->attribute), present, sizeof(present));
	if (!strcmp(present, note->value))
		return 0;
	/* A stopped sink keeps its buffer until someone has opened and closed it. */
	if (!strcmp(note->attribute, "enable_sink")) {
		int fd = open(board_path(&path, "/dev/%s", note->device), O_RDONLY | O_CLOEXEC);

		if (fd >= 0)
			close(fd);
	}
	return write_attribute(note->device, note->attribute, note->value, error);
}

static bool read_note(int journal, uint64_t number, struct note *note)
{
	char boot[sizeof(note->boot)];

	read_boot_id(boot, sizeof(boot));
	return file_read_at(journal, note, sizeof(*note), number * sizeof(*note)) ==
		       sizeof(*note) &&
	       !note->value[sizeof(note->value) - 1] && !strcmp(note->boot, boot);
}

/*
 * Tracers stop first, in whatever order they joined: a sink must not be opened while a tracer is
 * stopping.
 */
int journal_undo(int journal, struct error *error)
{
	off_t size = lseek(journal, 0, SEEK_END);
	struct note note;
	int result = 0;

	for (int stops = 1; stops >= 0; stops--)
		for (uint64_t left = size > 0 ? (uint64_t)size / sizeof(note) : 0; left--;)
			if (read_note(journal, left, &note) &&
			    (strcmp(note.attribute, "enable_source") == 0) == stops)
				result |= undo_note(&note, error);
	if (ftruncate(journal, 0))
		result = fail(error, "cannot empty " JOURNAL_PATH ": %s", strerror(errno));
	close(journal);
	return result;
}

bool journal_is_abandoned(void)
{
	struct path path;
	struct note note;
	int fd = open(board_path(&path, JOURNAL_PATH), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	bool is_abandoned = fd >= 0 && read_note(fd, 0, &note) && !flock(fd, LOCK_SH | LOCK_NB);

	if (fd >= 0)
		close(fd);
	return is_abandoned;
}
