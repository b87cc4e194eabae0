#include "ports/linux/board/trace_users.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ports/linux/board/journal.h"
#include "ports/linux/os/kernel.h"
#include "ports/linux/os/procfs.h"

enum { COMMAND_BYTES = 120 };

enum evidence { NONE, BY_COMMAND_LINE, CERTAIN };

/* Of a perf event's two mappings, only the AUX ring has an offset. Sets errno if it cannot look. */
static bool has_aux_ring(int32_t pid)
{
	char line[PATH_MAX + 128], offset[20];
	bool is_found = false;

	snprintf(line, sizeof(line), "/proc/%d/maps", pid);

	FILE *maps = fopen(line, "re");

	if (!maps)
		return false;
	while (!is_found && fgets(line, sizeof(line), maps))
		is_found = strstr(line, "anon_inode:[perf_event]") &&
			   sscanf(line, "%*s %*s %19s", offset) == 1 && offset[strspn(offset, "0")];
	fclose(maps);
	errno = 0;
	return is_found;
}

/* A coretap in sysfs mode keeps the journal open. */
static bool has_file_open(int32_t pid, const struct stat *file)
{
	char path[32];
	struct stat open;
	bool is_found = false;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	DIR *descriptors = opendir(path);

	if (!descriptors)
		return false;
	for (const struct dirent *entry; !is_found && (entry = readdir(descriptors));)
		is_found = !fstatat(dirfd(descriptors), entry->d_name, &open, 0) &&
			   open.st_dev == file->st_dev && open.st_ino == file->st_ino;
	closedir(descriptors);
	return is_found;
}

/* The words are joined with spaces, which also stand for any control character. */
static void read_command(int32_t pid, char command[COMMAND_BYTES])
{
	snprintf(command, COMMAND_BYTES, "/proc/%d/cmdline", pid);

	FILE *file = fopen(command, "re");
	size_t size = file ? fread(command, 1, COMMAND_BYTES - 1, file) : 0;

	if (file)
		fclose(file);
	while (size && !command[size - 1])
		size--;
	command[size] = '\0';
	while (size--)
		if ((unsigned char)command[size] < ' ')
			command[size] = ' ';
}

/* Another user's mappings are not readable without privilege, but the command line is. */
static enum evidence evidence_against(int32_t pid, const struct stat *journal)
{
	char command[COMMAND_BYTES];

	if (has_aux_ring(pid))
		return CERTAIN;
	if (errno != EACCES)
		return journal && has_file_open(pid, journal) ? CERTAIN : NONE;
	read_command(pid, command);
	return strstr(command, "coretap run") || strstr(command, "perf record") ? BY_COMMAND_LINE
										: NONE;
}

static enum evidence find_user(char text[TRACE_USERS_BYTES])
{
	static const struct process_set everyone;
	enum evidence best = NONE;
	struct thread_walk walk;
	struct stat journal;
	struct path path;
	char command[COMMAND_BYTES];
	bool has_journal = !stat(board_path(&path, JOURNAL_PATH), &journal);

	for (thread_walk_begin(&walk, &everyone); best != CERTAIN && thread_walk_next(&walk);) {
		if (walk.tid != walk.pid || walk.pid == getpid())
			continue;

		enum evidence found = evidence_against(walk.pid, has_journal ? &journal : NULL);

		if (found <= best)
			continue;
		best = found;
		read_command(walk.pid, command);
		snprintf(text, TRACE_USERS_BYTES, "process %d (%s) %s the trace hardware", walk.pid,
			 command, best == CERTAIN ? "has" : "may have");
	}
	thread_walk_end(&walk);
	return best;
}

bool trace_users_describe(char text[TRACE_USERS_BYTES])
{
	return find_user(text) != NONE;
}

bool trace_users_exist(void)
{
	char text[TRACE_USERS_BYTES];

	return find_user(text) == CERTAIN;
}
