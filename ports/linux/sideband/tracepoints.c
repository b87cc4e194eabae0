#include "ports/linux/sideband/tracepoints.h"

#include <stdlib.h>
#include <unistd.h>

/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS. */
#define FAULT_SIGNALS "(sig >= 4 && sig <= 8) || sig == 11 || sig == 31"

#define SCHEDULE_RING_BYTES (512 * KIB)

/* The fields of each tracepoint, in the order in which they are asked for. */
enum { SIGNAL_NUMBER, SIGNAL_CODE, SIGNAL_HANDLER };
enum { SWITCH_COMM, SWITCH_STATE, SWITCH_NEXT };
enum { WAKING_FLAGS, WAKING_TID };

int tracepoints_init(struct tracepoints *tracepoints, const struct plan *plan)
{
	const struct timing_settings *timing = &plan->settings.timing;
	int tracefs = plan->settings.counts_agent ? -1 : tracefs_open();

	*tracepoints = (struct tracepoints){
		.tracefs = tracefs,
		.signal = tracefs_find(tracefs, "signal/signal_deliver", " sig; code; sa_handler;"),
		.cpus = calloc((size_t)plan->topology->cpu_count, sizeof(*tracepoints->cpus)),
	};
	/* Their fields have the kernel's own numbers for threads. */
	if (plan->can_use_context_ids && (timing->watch_count || timing->wake_up.trigger)) {
		tracepoints->sched_switch = tracefs_find(tracefs, "sched/sched_switch",
							 " prev_comm[16]; prev_state; next_pid;");
		tracepoints->sched_waking =
			tracefs_find(tracefs, "sched/sched_waking", " common_flags; pid;");
	}
	return tracepoints->cpus ? 0 : -1;
}

void tracepoints_fini(struct tracepoints *tracepoints)
{
	if (tracepoints->tracefs >= 0)
		close(tracepoints->tracefs);
	free(tracepoints->cpus);
}

bool tracepoints_open_signals(const struct tracepoints *tracepoints, struct event_list *list,
			      int32_t cpu, const struct event_ring *ring)
{
	struct perf_event_attr attr = tracepoint_event(tracepoints->signal, true);

	attr.wakeup_events = attr.disabled = true;

	int fd = tracepoints->signal.id ? tracepoint_open(list, attr, NO_TASK, cpu, ring) : -1;

	return fd >= 0 &&
	       !kernel.control_event(fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)FAULT_SIGNALS) &&
	       !kernel.control_event(fd, PERF_EVENT_IOC_ENABLE, 0);
}

void tracepoints_open_wakes(const struct tracepoints *tracepoints, struct event_list *list,
			    int32_t cpu, const struct event_ring *ring)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = tracepoints->sched_waking.id,
					.sample_type = PERF_SAMPLE_RAW };

	if (attr.config)
		tracepoint_open(list, attr, NO_TASK, cpu, ring);
}

void tracepoints_add_cpu(struct tracepoints *tracepoints, int32_t cpu, struct event_ring *ring)
{
	static const struct process_set everyone;
	struct tracepoints_cpu *own = &tracepoints->cpus[cpu];
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = tracepoints->sched_switch.id,
					.sample_type = PERF_SAMPLE_RAW,
					.wakeup_watermark = SCHEDULE_RING_BYTES / 4 };

	ring->kind = RING_OF_SIDEBAND;
	tracepoints->has_signals |= tracepoints_open_signals(tracepoints, &own->events, cpu, ring);
	if (!attr.config || !tracepoints->sched_waking.id ||
	    event_ring_open(&own->schedule, &attr, NULL, &everyone, cpu, SCHEDULE_RING_BYTES,
			    &(struct error){ 0 }))
		return;
	own->schedule.kind = RING_OF_SCHEDULE;
	tracepoints_open_wakes(tracepoints, &own->events, cpu, &own->schedule);
}

void tracepoints_remove_cpu(struct tracepoints *tracepoints, int32_t cpu)
{
	event_list_close(&tracepoints->cpus[cpu].events);
	event_ring_close(&tracepoints->cpus[cpu].schedule);
}

/* The low half of a long is enough, but for an address that happens to have none. */
static uint32_t field_of(const struct tracepoint_hit *hit, struct tracepoint tracepoint,
			 unsigned field)
{
	return load32(hit->fields + tracepoint.offsets[field]);
}

bool tracepoints_to_event(const struct tracepoints *tracepoints, const struct record *record,
			  struct event *event, struct thread_stack *stack)
{
	/*
	 * The low bits of a state are the ways to sleep, and these flags are those of interrupts.
	 */
	enum { SLEEPING = 0xff, IN_INTERRUPT = 0x08 | 0x10 | 0x40 };
	struct schedule_event *schedule = &event->schedule;
	struct tracepoint_hit hit;

	*event = (struct event){ EVENT_SCHEDULE, record->time,
				 .schedule = { record->pid, record->tid, 0, (int16_t)record->cpu,
					       .change = SCHEDULE_LOSS } };
	if (!record->size)
		return true;
	if (!tracepoint_parse(record, &hit, stack))
		return false;
	if (hit.id == tracepoints->signal.id) {
		event->type = EVENT_SIGNAL;
		event->signal = (struct signal_event){
			.number = (int)field_of(&hit, tracepoints->signal, SIGNAL_NUMBER),
			.cpu = record->cpu,
			.is_fatal = !field_of(&hit, tracepoints->signal, SIGNAL_HANDLER),
			.is_sent = (int32_t)field_of(&hit, tracepoints->signal, SIGNAL_CODE) <= 0,
			.stack = stack,
		};
	} else if (hit.id == tracepoints->sched_switch.id) {
		schedule->change =
			field_of(&hit, tracepoints->sched_switch, SWITCH_STATE) & SLEEPING
				? SCHEDULE_BLOCK
				: SCHEDULE_PREEMPT;
		schedule->to = (int32_t)field_of(&hit, tracepoints->sched_switch, SWITCH_NEXT);
		memcpy(schedule->from_comm,
		       hit.fields + tracepoints->sched_switch.offsets[SWITCH_COMM], COMM_SIZE - 1);
	} else {
		schedule->change = SCHEDULE_WAKE;
		schedule->to = (int32_t)field_of(&hit, tracepoints->sched_waking, WAKING_TID);
		if (field_of(&hit, tracepoints->sched_waking, WAKING_FLAGS) & IN_INTERRUPT)
			schedule->from = 0;
	}
	return true;
}
