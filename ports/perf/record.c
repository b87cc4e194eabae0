#include "ports/perf/record.h"

#include <sys/mman.h>

#include "decode/base/bytes.h"

enum { MMAP_PATH = 32, MMAP2_PATH = 64, COMM_NAME = 8, KSYMBOL_NAME = 16 };

/* The size of the fixed fields; for records that end in a string, where that starts. */
static size_t fixed_size(uint32_t type, bool *ends_in_string)
{
	static const uint8_t sizes[] = {
		[RECORD_MMAP] = MMAP_PATH,
		[RECORD_LOST] = 16,
		[RECORD_COMM] = COMM_NAME,
		[RECORD_EXIT] = 16,
		[RECORD_FORK] = 16,
		[RECORD_MMAP2] = MMAP2_PATH,
		[RECORD_AUX] = 24,
		[RECORD_SWITCH_CPU_WIDE] = 8,
		[RECORD_KSYMBOL] = KSYMBOL_NAME,
		[RECORD_AUX_OUTPUT_HW_ID] = 8,
		[RECORD_AUXTRACE_INFO] = 8,
		[RECORD_AUXTRACE] = 40,
		[RECORD_TIME_CONV] = 24,
		[RECORD_COMPRESSED2] = 8,
	};

	*ends_in_string = type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM ||
			  type == RECORD_KSYMBOL;
	return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static bool take_sample_id(struct record *record, uint64_t sample_type)
{
	static const uint32_t order[] = { SAMPLE_TID,       SAMPLE_TIME, SAMPLE_ID,
					  SAMPLE_STREAM_ID, SAMPLE_CPU,  SAMPLE_IDENTIFIER };

	for (size_t i = COUNT_OF(order); i--;) {
		if (!(sample_type & order[i]))
			continue;
		if (record->size < sizeof(uint64_t))
			return false;
		record->size -= sizeof(uint64_t);

		const uint8_t *field = record->body + record->size;

		if (order[i] == SAMPLE_TID) {
			record->pid = (int32_t)load32(field);
			record->tid = (int32_t)load32(field + 4);
		} else if (order[i] == SAMPLE_TIME) {
			record->time = load64(field);
		} else if (order[i] == SAMPLE_CPU) {
			record->cpu = (int32_t)load32(field);
		}
	}
	return true;
}

bool record_parse(struct record *record, const uint8_t *bytes, size_t size, uint64_t sample_type)
{
	bool ends_in_string;

	*record = (struct record){ .type = load32(bytes),
				   .misc = load16(bytes + 4),
				   .body = bytes + RECORD_HEADER_SIZE,
				   .size = size - RECORD_HEADER_SIZE,
				   .pid = NO_TASK,
				   .tid = NO_TASK,
				   .cpu = NO_CPU };
	if (record->type < RECORD_ATTR && record->type != RECORD_SAMPLE &&
	    !take_sample_id(record, sample_type))
		return false;

	size_t fixed = fixed_size(record->type, &ends_in_string);

	return record->size >= fixed &&
	       (!ends_in_string || memchr(record->body + fixed, '\0', record->size - fixed));
}

static bool to_mapping(const struct record *record, struct mapping_event *mapping)
{
	static const char kernel[] = "[kernel.kallsyms]";
	const uint8_t *body = record->body;
	bool is_new_form = record->type == RECORD_MMAP2;
	uint32_t protection = is_new_form ? load32(body + 56) : 0;
	unsigned mode = record->misc & MISC_MODE_MASK;

	if ((record->misc & MISC_MMAP_DATA) || (protection && !(protection & PROT_EXEC)) ||
	    mode > MISC_USER)
		return false;
	*mapping = (struct mapping_event){
		.pid = (int32_t)load32(body),
		.start = load64(body + 8),
		.size = load64(body + 16),
		.offset = load64(body + 24),
		.is_writable = protection & PROT_WRITE,
		.path = (const char *)body + (is_new_form ? MMAP2_PATH : MMAP_PATH),
	};
	if (is_new_form && (record->misc & MISC_MMAP_BUILD_ID)) {
		mapping->build_id.size = (uint8_t)min64(body[32], BUILD_ID_MAX);
		memcpy(mapping->build_id.bytes, body + 36, mapping->build_id.size);
	} else if (is_new_form) {
		mapping->inode = load64(body + 40);
		if (load64(body + 32) == DEVICE_OF_FINGERPRINT)
			mapping->build_id = build_id_of_fingerprint(load64(body + 48));
	}
	if (mode != MISC_KERNEL)
		return true;
	mapping->pid = NO_TASK;
	mapping->kind = MAPPING_MODULE;
	if (!strncmp(mapping->path, kernel, strlen(kernel))) {
		mapping->kind = MAPPING_KERNEL;
		mapping->anchor = mapping->path + strlen(kernel);
		mapping->path = kernel;
	}
	return true;
}

/* BPF programs and trampolines, which only kcore has. */
static bool to_kernel_symbol(const struct record *record, struct mapping_event *mapping)
{
	enum { IS_GONE = 1 };

	*mapping = (struct mapping_event){ .pid = NO_TASK,
					   .kind = MAPPING_MODULE,
					   .start = load64(record->body),
					   .size = load32(record->body + 8),
					   .path = (const char *)record->body + KSYMBOL_NAME };
	return !(load16(record->body + 14) & IS_GONE);
}

static struct task_event to_comm(const struct record *record)
{
	struct task_event task = { .pid = (int32_t)load32(record->body),
				   .tid = (int32_t)load32(record->body + 4),
				   .is_exec = record->misc & MISC_COMM_EXEC };
	const char *name = (const char *)record->body + COMM_NAME;

	memcpy(task.comm, name, strnlen(name, COMM_SIZE - 1));
	return task;
}

static struct task_event to_fork_or_exit(const struct record *record)
{
	/* A process that was running already has mapping records of its own. */
	bool inherits = !(record->misc & MISC_FORK_SYNTHESIZED);

	return (struct task_event){
		.pid = (int32_t)load32(record->body),
		.parent_pid = inherits ? (int32_t)load32(record->body + 4) : NO_TASK,
		.tid = (int32_t)load32(record->body + 8),
		.parent_tid = (int32_t)load32(record->body + 12),
	};
}

/* A thread's own event does not say who comes next. */
static void to_switch(const struct record *record, struct task_event *task)
{
	*task = (struct task_event){ .pid = record->pid,
				     .tid = record->tid,
				     .cpu = record->cpu,
				     .is_cpu_wide = record->type == RECORD_SWITCH_CPU_WIDE };
	if (!(record->misc & MISC_SWITCH_OUT))
		return;
	task->pid = task->is_cpu_wide ? (int32_t)load32(record->body) : NO_TASK;
	task->tid = task->is_cpu_wide ? (int32_t)load32(record->body + 4) : NO_TASK;
}

static void to_route(const struct record *record, struct event *event)
{
	uint64_t id = load64(record->body);

	if (bits_of(id, 63, 60)) {
		event->type = EVENT_WARNING;
		event->warning.code = ERROR_BAD_INPUT;
		event->warning.text =
			"a HW_ID record has a newer major version than coretap knows; "
			"trace IDs may be wrong";
		return;
	}
	event->type = EVENT_ROUTE;
	event->route = (struct trace_route){ .cpu = record->cpu,
					     .sink = bits_of(id, 59, 56) ? bits_of(id, 39, 8) : 0,
					     .id = (uint8_t)bits_of(id, 6, 0) };
}

static struct trace_clock to_clock(const struct record *record)
{
	enum { LONG_FORM = 42, IS_SHORT = 41 };
	const uint8_t *body = record->body;
	bool is_short = record->size >= LONG_FORM && body[IS_SHORT];

	return (struct trace_clock){ .shift = load64(body),
				     .mult = load64(body + 8),
				     .zero = load64(body + 16),
				     .cycles = is_short ? load64(body + 24) : 0,
				     .mask = is_short ? load64(body + 32) : 0 };
}

/* A kind or a loss that a later release has added means at least that something is missing. */
static bool to_noted_event(const struct record *record, struct event *event)
{
	struct aux_note note = { .aux = record_aux(record) };

	if (!(note.aux.flags & AUX_IS_NOTE) || note.aux.size)
		return false;
	if (note.aux.offset == NOTE_SCHEDULE && record->size >= sizeof(struct schedule_note)) {
		event->type = EVENT_SCHEDULE;
		memcpy(&event->schedule, record->body + sizeof(note.aux), sizeof(event->schedule));
		event->schedule.from_comm[COMM_SIZE - 1] = '\0';
		return true;
	}
	if (record->size < sizeof(note))
		return false;
	memcpy(&note, record->body, sizeof(note));
	event->type = EVENT_COVERAGE;
	event->coverage = (struct coverage){ .shortfalls = SHORTFALL_SAMPLED };
	if (note.aux.offset == NOTE_COVERAGE) {
		event->coverage = (struct coverage){
			.ran = note.values[0],
			.covered = note.values[1],
			.bursts = note.values[2],
			.shortfalls = note.values[3] & ((1U << SHORTFALL_KINDS) - 1),
			.command = note.command,
			.known = note.known,
			.unknown = note.unknown,
			.is_settled = note.is_settled,
			.ends_stretch = note.ends_stretch,
			.blind = note.blind,
			.retired = note.retired,
		};
	} else if (note.aux.offset == NOTE_IGNORE) {
		event->type = EVENT_IGNORE;
		event->task = (struct task_event){ .pid = (int32_t)note.values[0] };
		memcpy(event->task.comm, note.name, COMM_SIZE - 1);
	} else if (note.aux.offset == NOTE_TICK_RATE) {
		event->type = EVENT_TICK_RATE;
		event->rates = (struct clock_rates){ note.values[0], note.values[1] };
	}
	for (unsigned cause = 0; note.aux.offset == NOTE_LOSS && cause < LOSS_CAUSES; cause++) {
		if (strncmp(note.name, loss_descriptions[cause].name, sizeof(note.name)) != 0)
			continue;
		event->type = EVENT_LOSS;
		event->loss.cause = cause;
		event->loss.amount = note.values[0];
	}
	return true;
}

bool record_to_event(const struct record *record, struct event *event)
{
	event->time = record->time;
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		event->type = EVENT_MAPPING;
		return to_mapping(record, &event->mapping);
	case RECORD_KSYMBOL:
		event->type = EVENT_MAPPING;
		return to_kernel_symbol(record, &event->mapping);
	case RECORD_COMM:
		event->type = EVENT_COMM;
		event->task = to_comm(record);
		return true;
	case RECORD_FORK:
	case RECORD_EXIT:
		event->type = record->type == RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
		event->task = to_fork_or_exit(record);
		return true;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		event->type = EVENT_SWITCH;
		to_switch(record, &event->task);
		return true;
	case RECORD_ITRACE_START:
		event->type = EVENT_TRACER_START;
		event->task = (struct task_event){ record->pid, record->tid, .cpu = record->cpu };
		return true;
	case RECORD_AUX_OUTPUT_HW_ID:
		to_route(record, event);
		return true;
	case RECORD_TIME_CONV:
		event->type = EVENT_CLOCK;
		event->clock = to_clock(record);
		return true;
	case RECORD_AUX:
		return to_noted_event(record, event);
	case RECORD_THROTTLE:
		event->type = EVENT_LOSS;
		event->loss.cause = LOSS_THROTTLES;
		event->loss.amount = 1;
		return true;
	case RECORD_LOST:
		event->type = EVENT_LOSS;
		event->loss.cause = LOSS_SIDEBAND_RECORDS;
		event->loss.amount = load64(record->body + 8);
		return true;
	default:
		return false;
	}
}

struct aux_record record_aux(const struct record *record)
{
	return (struct aux_record){ load64(record->body), load64(record->body + 8),
				    load64(record->body + 16) };
}

void aux_count_loss(const struct aux_record *aux, struct event_consumer *consumer)
{
	/* An enable that fails returns success, and says so only with this empty record. */
	if (aux->flags & AUX_TRUNCATED)
		event_consumer_loss(consumer, aux->size ? LOSS_TRUNCATED : LOSS_FAILED_STARTS, 1);
	event_consumer_loss(consumer, LOSS_COLLISIONS, !!(aux->flags & AUX_COLLISION));
	event_consumer_loss(consumer, LOSS_PARTIAL, !!(aux->flags & AUX_PARTIAL));
}
