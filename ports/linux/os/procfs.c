#include "ports/linux/os/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ports/linux/os/kernel.h"

/* Reads a field of /proc/PID/status, such as "PPid:". Returns false if the process has gone. */
static bool read_field(int32_t pid, const char *field, int base, uint64_t *value)
{
	char line[128];
	bool is_found = false;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);

	FILE *file = fopen(line, "re");

	if (!file)
		return false;
	while (!is_found && fgets(line, sizeof(line), file))
		is_found = !strncmp(line, field, strlen(field));
	fclose(file);
	if (is_found)
		*value = strtoull(line + strlen(field), NULL, base);
	return is_found;
}

static bool read_status(int32_t pid, const char *field, int32_t *value)
{
	uint64_t number = 0;
	bool is_found = read_field(pid, field, 10, &number);

	*value = (int32_t)number;
	return is_found;
}

int32_t process_of_thread(int32_t tid)
{
	int32_t pid;

	return read_status(tid, "Tgid:", &pid) ? pid : NO_TASK;
}

struct task_state {
	char letter; /* zero if the task has gone */
	int32_t parent, threads;
};

/* /proc/PID/stat costs the kernel a fraction of what /proc/PID/status does. */
static struct task_state state_of(int32_t tid)
{
	enum { PARENT_FIELD = 4, THREADS_FIELD = 20 };
	struct task_state state = { 0 };
	char text[512];

	snprintf(text, sizeof(text), "/proc/%d/stat", tid);

	int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	if (fd >= 0)
		close(fd);
	text[size > 0 ? size : 0] = '\0';

	/* The name before it may have any character in it. */
	char *at = strrchr(text, ')');

	if (!at || strlen(at) < sizeof(") R"))
		return state;
	state.letter = at[2];
	state.parent = (int32_t)strtol(at + strlen(") R"), &at, 10);
	for (int field = PARENT_FIELD + 1; at && field < THREADS_FIELD; field++)
		at = *at ? strchr(at + 1, ' ') : NULL;
	state.threads = at ? (int32_t)strtol(at, NULL, 10) : 0;
	return state;
}

static bool is_alive(struct task_state state)
{
	return state.letter && state.letter != 'Z' && state.letter != 'X';
}

bool thread_is_runnable(int32_t tid)
{
	return state_of(tid).letter == 'R';
}

bool thread_is_alive(int32_t tid)
{
	return is_alive(state_of(tid));
}

bool thread_blocks(int32_t tid, int signal)
{
	uint64_t mask;

	return read_field(tid, "SigBlk:", 16, &mask) && (mask >> (signal - 1) & 1);
}

int32_t thread_tracer(int32_t tid)
{
	int32_t tracer;

	return read_status(tid, "TracerPid:", &tracer) ? tracer : 0;
}

bool agent_has_own_pid_namespace(void)
{
	const ino_t first_namespace = 0xeffffffc; /* PROC_PID_INIT_INO, on every kernel */
	struct path path;
	struct stat status;

	return !stat(board_path(&path, "/proc/self/ns/pid"), &status) &&
	       status.st_ino != first_namespace;
}

/* A main thread that has exited is a zombie while the others run on. */
bool process_is_running(int32_t pid)
{
	struct task_state state = state_of(pid);

	return state.threads > 1 || is_alive(state);
}

static bool is_in_set(const struct process_set *set, int32_t pid)
{
	if (!set->count)
		return true;
	if (pid == getpid())
		return false;
	do {
		for (size_t i = 0; i < set->count; i++)
			if (set->roots[i] == pid)
				return true;
	} while ((pid = state_of(pid).parent));
	return false;
}

/* Closes the folder at its end, and then returns 0. */
static int32_t next_number(DIR **folder)
{
	for (const struct dirent *entry; *folder && (entry = readdir(*folder));) {
		int32_t number = (int32_t)strtol(entry->d_name, NULL, 10);

		if (number)
			return number;
	}
	if (*folder)
		closedir(*folder);
	*folder = NULL;
	return 0;
}

int32_t process_folder(int32_t pid)
{
	char path[32];
	int32_t tid;

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	if (!access(path, F_OK) || errno != ENOENT)
		return pid;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);

	do
		tid = next_number(&threads);
	while (tid && tid == pid);
	if (threads)
		closedir(threads);
	return tid ? tid : pid;
}

static DIR *open_threads(int32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(path);
}

void thread_walk_begin(struct thread_walk *walk, const struct process_set *set)
{
	if (set->is_lone)
		*walk = (struct thread_walk){ .threads = open_threads(*set->roots),
					      .pid = *set->roots };
	else
		*walk = (struct thread_walk){ .set = set, .processes = opendir("/proc") };
}

void thread_walk_begin_own(struct thread_walk *walk)
{
	*walk = (struct thread_walk){ .threads = opendir("/proc/self/task"), .pid = getpid() };
}

bool thread_walk_next(struct thread_walk *walk)
{
	while (!(walk->tid = next_number(&walk->threads))) {
		walk->pid = next_number(&walk->processes);
		if (!walk->pid)
			return false;
		if (is_in_set(walk->set, walk->pid))
			walk->threads = open_threads(walk->pid);
	}
	return true;
}

void thread_walk_end(struct thread_walk *walk)
{
	if (walk->threads)
		closedir(walk->threads);
	if (walk->processes)
		closedir(walk->processes);
}

void mapping_identify(struct mapping_event *mapping)
{
	if (!strcmp(mapping->path, VDSO_PATH))
		mapping->inode = mapping->start > UINT32_MAX ? 64 : 32;
}

void map_walk_begin(struct map_walk *walk, int32_t pid)
{
	snprintf(walk->line, sizeof(walk->line), "/proc/%d/maps", process_folder(pid));
	walk->file = fopen(walk->line, "re");
	walk->mapping = (struct mapping_event){ .pid = pid };
}

/* A line is "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". */
static bool parse_mapping(char *line, struct mapping_event *mapping)
{
	static const char deleted[] = " (deleted)";
	char *at;

	mapping->start = strtoull(line, &at, 16);
	mapping->size = strtoull(at + 1, &at, 16) - mapping->start;
	if (strlen(at) < sizeof(" r-xp ") || at[3] != 'x')
		return false;
	mapping->offset = strtoull(at + strlen(" r-xp"), &at, 16);
	at += 1 + strcspn(at + 1, " ");
	mapping->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");

	size_t length = strcspn(at, "\n");

	/* A deleted file keeps its path as an image; the inode tells it from a new file there. */
	if (length > strlen(deleted) &&
	    !strncmp(at + length - strlen(deleted), deleted, strlen(deleted)))
		length -= strlen(deleted);
	at[length] = '\0';
	mapping->path = length ? at : "//anon";
	mapping_identify(mapping);
	return true;
}

bool map_walk_next(struct map_walk *walk)
{
	while (walk->file && fgets(walk->line, sizeof(walk->line), walk->file))
		if (parse_mapping(walk->line, &walk->mapping))
			return true;
	return false;
}

void map_walk_end(struct map_walk *walk)
{
	if (walk->file)
		fclose(walk->file);
}

static void describe_mappings(int32_t pid, uint64_t time, struct event_consumer *consumer)
{
	struct event event = { .type = EVENT_MAPPING, .time = time };
	struct map_walk walk;

	map_walk_begin(&walk, pid);
	if (!walk.file && errno == EACCES)
		event_consumer_warn(consumer, ERROR_LIVE_SOURCE,
				    "the mappings of some processes are not readable, so they are "
				    "not decoded; that needs root or CAP_SYS_PTRACE");
	while (map_walk_next(&walk)) {
		event.mapping = walk.mapping;
		consumer->deliver(consumer, &event);
	}
	map_walk_end(&walk);
}

void procfs_describe(const struct process_set *set, uint64_t time, struct event_consumer *consumer)
{
	struct event event = { .type = EVENT_COMM, .time = time };
	struct thread_walk walk;
	char path[64];

	for (thread_walk_begin(&walk, set); thread_walk_next(&walk);) {
		event.task = (struct task_event){ .pid = walk.pid, .tid = walk.tid };
		snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", walk.pid, walk.tid);
		if (read_line(path, event.task.comm, sizeof(event.task.comm)))
			consumer->deliver(consumer, &event);
		if (walk.tid == walk.pid)
			describe_mappings(walk.pid, time, consumer);
	}
	thread_walk_end(&walk);
}
