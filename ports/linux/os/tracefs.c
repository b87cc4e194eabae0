#include "ports/linux/os/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

/* Spelled out, because older headers lack them. The calls have these numbers on every Arm. */
enum { CALL_FSOPEN = 430, CALL_FSCONFIG, CALL_FSMOUNT, MOUNT_CLOEXEC = 1, CREATE_MOUNT = 6 };

/* In arm64's mask of registers, and so in this order. */
#define LINK_AND_STACK_POINTER (UINT64_C(3) << 30)

enum { WORD = sizeof(uint64_t) };

int tracefs_open(void)
{
	struct path path;
	int folder = open(board_path(&path, "/sys/kernel/tracing"), O_PATH | O_CLOEXEC);

	if (folder < 0 || !faccessat(folder, "events", X_OK, 0))
		return folder;
	close(folder);

	int system = (int)syscall(CALL_FSOPEN, "tracefs", MOUNT_CLOEXEC);

	if (system < 0)
		return -1;
	folder = syscall(CALL_FSCONFIG, system, CREATE_MOUNT, NULL, NULL, 0)
			 ? -1
			 : (int)syscall(CALL_FSMOUNT, system, MOUNT_CLOEXEC, 0);
	close(system);
	return folder;
}

/* The file has "ID: 311", and lines such as "field:pid_t next_pid; offset:56; size:4;". */
struct tracepoint tracefs_find(int tracefs, const char *event, const char *fields)
{
	struct tracepoint found = { 0 };
	char text[4 * KIB];

	snprintf(text, sizeof(text), "events/%s/format", event);

	int fd = openat(tracefs, text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return found;
	text[file_read_at(fd, text, sizeof(text) - 1, 0)] = '\0';
	close(fd);

	const char *id = strstr(text, "\nID: ");

	for (size_t i = 0, size; *fields; fields += size, i++) {
		size = strcspn(fields, ";") + 1;

		const char *field = memmem(text, strlen(text), fields, size);

		if (!field)
			return found;
		found.offsets[i] = (uint8_t)strtoul(field + strcspn(field, ":") + 1, NULL, 10);
	}
	found.id = id ? (uint16_t)strtoul(id + strlen("\nID: "), NULL, 10) : 0;
	return found;
}

int tracefs_edit_probes(int tracefs, const char *format, ...)
{
	int fd = openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	va_list arguments;

	if (fd < 0)
		return -1;
	va_start(arguments, format);

	int result = vdprintf(fd, format, arguments) < 0 && errno != EEXIST ? -1 : 0;

	va_end(arguments);
	close(fd);
	return result;
}

struct perf_event_attr tracepoint_event(struct tracepoint tracepoint, bool with_stack)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					 .config = tracepoint.id,
					 .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
							PERF_SAMPLE_REGS_USER,
					 .sample_regs_user = LINK_AND_STACK_POINTER,
					 .exclude_callchain_kernel = true,
					 .exclude_callchain_user = !with_stack };
}

int tracepoint_open(struct event_list *list, struct perf_event_attr attr, int32_t tid, int32_t cpu,
		    const struct event_ring *ring)
{
	attr.size = PERF_ATTR_SIZE_VER5;
	attr.sample_period = attr.sample_id_all = true;
	attr.sample_type |= LIVE_SAMPLE_TYPE;
	attr.inherit = tid != NO_TASK;

	int result = event_list_add(list, &attr, tid, cpu);

	/* A 32-bit kernel has no such registers. */
	if (result && errno == EINVAL) {
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
		result = event_list_add(list, &attr, tid, cpu);
	}
	if (result || kernel.control_event(list->fds[list->count - 1], PERF_EVENT_IOC_SET_OUTPUT,
					   (uintptr_t)ring->fds[0]))
		return -1;
	return list->fds[list->count - 1];
}

/* A chain's length comes first if there is a chain, and the fields' size and number otherwise. */
bool tracepoint_parse(const struct record *record, struct tracepoint_hit *hit,
		      struct thread_stack *stack)
{
	const uint8_t *at = record->body, *end = at + record->size;
	uint64_t frames = record->size >= WORD ? load64(at) : 0;

	stack->pid = record->pid;
	stack->tid = record->tid;
	stack->link = stack->addresses[0] = stack->count = 0;
	if (frames < record->size / WORD) {
		/* The first word of a chain says that user space's part follows. */
		stack->count = (uint32_t)min64(frames - !!frames, THREAD_STACK_FRAMES);
		memcpy(stack->addresses, at + 2 * (size_t)WORD, stack->count * (size_t)WORD);
		at += (frames + 1) * WORD;
	}
	if (end - at < WORD || load32(at) > (size_t)(end - at) - sizeof(uint32_t))
		return false;
	*hit = (struct tracepoint_hit){ load16(at + sizeof(uint32_t)), at + sizeof(uint32_t), 0 };
	at += sizeof(uint32_t) + load32(at);
	if (end - at >= 3 * (ptrdiff_t)WORD && load64(at) == PERF_SAMPLE_REGS_ABI_64) {
		stack->link = load64(at + WORD);
		hit->sp = load64(at + 2 * (size_t)WORD);
	} else {
		stack->count = !!stack->count;
	}
	return true;
}
