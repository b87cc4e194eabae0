#include "decode/watch/latency.h"

#include <stdlib.h>

#define FOR_EACH_WATCH(index, watches)                             \
	for (unsigned(index) = 0; (watches) >> (index); (index)++) \
		if ((watches) >> (index)&1)

_Static_assert(MAX_WATCHES <= 16, "a call has a bit for each");

int latency_init(struct call_timer *timer)
{
	timer->distributions = calloc(MAX_WATCHES, sizeof(*timer->distributions));
	timer->open = calloc(1, sizeof(*timer->open));
	return timer->distributions && timer->open ? 0 : -1;
}

void latency_fini(struct call_timer *timer)
{
	free(timer->distributions);
	free(timer->open);
}

static void count_cut(struct call_timer *timer, uint16_t watches)
{
	FOR_EACH_WATCH(i, watches)
		timer->distributions[i].cut++;
}

/* Adds the CPU's cost so far, or with a `sign` of -1 takes it away. */
static void add_cost(struct open_call *call, struct cpu_stack *cpu, int sign)
{
	uint64_t position = cpu->position;

	call->cost.instructions += (uint64_t)sign * position;
	call->cost.cycles += (uint64_t)sign * stopwatch_cycles(&cpu->stopwatch, position);
}

void latency_begin(struct call_timer *timer, struct cpu_stack *cpu, uint16_t watches,
		   uint64_t log_entry)
{
	struct open_calls *open = timer->open;
	const struct stopwatch *stopwatch = &cpu->stopwatch;

	FOR_EACH_WATCH(i, watches)
		timer->distributions[i].counts.traced_entries++;
	if (open->count == MAX_OPEN_CALLS) {
		FOR_EACH_OPEN_CALL(outer, open, cpu->thread.tid) {
			outer->unopened++;
			break;
		}
		return;
	}

	struct open_call *call = &open->calls[open->count++];

	*call = (struct open_call){ .tid = cpu->thread.tid,
				    .watches = watches,
				    .is_timed = stopwatch_is_calibrated(stopwatch) ||
						stopwatch->is_exact,
				    .begins_early = !stopwatch->is_exact,
				    .epoch = cpu->stacks->epoch,
				    .begin_ns = cpu_stack_now(cpu),
				    .log_entry = log_entry,
				    .node = stacks_hold(cpu->stacks, cpu->node) };
	if (!stopwatch_is_calibrated(stopwatch))
		call->unscaled = call->begin_ns - stopwatch->stamp_ns;
	add_cost(call, cpu, -1);
}

static bool is_most_of_outer_call(const struct call_timer *timer, const struct open_call *call)
{
	for (const struct open_call *outer = call; outer-- > timer->open->calls;)
		if (outer->tid == call->tid && outer->watches == call->watches)
			return outer->is_timed &&
			       call->begin_ns - outer->begin_ns < call->end_ns - call->begin_ns;
	return false;
}

static void finish(struct call_timer *timer, struct cpu_stack *cpu, struct open_call *call)
{
	call->is_timed &= stopwatch_is_calibrated(&cpu->stopwatch);
	call->begin_ns += stopwatch_scale(&cpu->stopwatch, call->unscaled) - call->unscaled;
	call->end_ns = max64(call->end_ns, call->begin_ns);
	FOR_EACH_WATCH(i, call->watches) {
		struct call_distribution *distribution = &timer->distributions[i];

		histogram_add(&distribution->instructions, call->cost.instructions);
		if (cpu->stopwatch.least_count)
			histogram_add(&distribution->cycles, call->cost.cycles);
		if (call->is_timed)
			histogram_add(&distribution->ns, call->end_ns - call->begin_ns);
	}
	if (!call->is_timed && timer->clocks->is_generator_off)
		diagnostics_lose(cpu->stacks->diagnostics, LOSS_UNTIMED_CALLS, 1);
	if (!is_most_of_outer_call(timer, call))
		timer->ended(timer, cpu, call);
	open_calls_remove(timer->open, call);
}

void latency_end(struct call_timer *timer, struct cpu_stack *cpu, uint16_t watches, uint32_t node,
		 uint64_t log_end)
{
	FOR_EACH_OPEN_CALL(call, timer->open, cpu->thread.tid) {
		if (call->has_ended)
			continue;
		if (call->unopened || call->watches != watches) {
			call->unopened -= call->unopened > 0;
			break;
		}
		add_cost(call, cpu, 1);
		call->has_ended = true;
		call->node = stacks_hold(cpu->stacks, node);
		call->log_end = log_end;
		call->end_ns = cpu_stack_now(cpu);
		/* If both readings are too low by the same, their difference is right already. */
		call->ends_early = !cpu->stopwatch.is_exact && !call->begins_early;
		if (!call->ends_early || !call->is_timed)
			finish(timer, cpu, call);
		return;
	}
	count_cut(timer, watches);
}

/* A call that was seen to last for long is slow, whenever it ended. */
void latency_cut(struct call_timer *timer, struct cpu_stack *cpu)
{
	FOR_EACH_OPEN_CALL(call, timer->open, cpu->thread.tid) {
		count_cut(timer, call->watches);
		if (call->is_timed && !call->unscaled && call->end_ns > call->begin_ns &&
		    !is_most_of_outer_call(timer, call))
			timer->ended(timer, cpu, call);
		open_calls_remove(timer->open, call);
	}
}

void latency_stop(struct call_timer *timer, struct cpu_stack *cpu, uint64_t log_end)
{
	/* With two breaks, the next timestamp cannot tell how much of the error each caused. */
	FOR_EACH_OPEN_CALL(call, timer->open, cpu->thread.tid) {
		call->is_timed &= !call->begins_early && !call->ends_early;
		call->begins_early = false;
		if (call->has_ended) {
			finish(timer, cpu, call);
			continue;
		}
		add_cost(call, cpu, 1);
		call->end_ns = cpu_stack_now(cpu);
		call->log_end = log_end;
	}
}

void latency_resume(struct call_timer *timer, struct cpu_stack *cpu)
{
	FOR_EACH_OPEN_CALL(call, timer->open, cpu->thread.tid) {
		add_cost(call, cpu, -1);
		call->was_away = true;
	}
}

bool latency_is_open(const struct call_timer *timer, int32_t tid)
{
	FOR_EACH_OPEN_CALL(call, timer->open, tid)
		return true;
	return false;
}

uint64_t latency_leave_out(struct call_timer *timer, int32_t tid, uint64_t own_ns)
{
	uint64_t first = UINT64_MAX;

	FOR_EACH_OPEN_CALL(call, timer->open, tid) {
		call->begin_ns += call->was_away ? own_ns : 0;
		first = call->was_away ? call->log_entry : first;
	}
	return first;
}

/* A call that is left to probes is listed under a number that no thread has. */
static int32_t heir_of(int32_t tid)
{
	return INT32_MIN + 1 + tid;
}

void latency_bequeath(struct call_timer *timer, uint16_t probed, uint32_t epoch)
{
	for (struct open_call *call = timer->open->calls;
	     call < timer->open->calls + timer->open->count; call++) {
		if (call->watches & ~probed || call->epoch != epoch || !call->is_timed ||
		    call->has_ended)
			continue;
		call->tid = heir_of(call->tid);
	}
}

bool latency_take_bequeathed(struct call_timer *timer, int32_t tid, unsigned watch,
			     struct open_call *taken)
{
	FOR_EACH_OPEN_CALL(call, timer->open, heir_of(tid)) {
		if (!(call->watches >> watch & 1))
			continue;
		*taken = *call;
		call->watches &= (uint16_t) ~(1U << watch);
		if (!call->watches)
			open_calls_remove(timer->open, call);
		return true;
	}
	return false;
}

void latency_add_call(struct call_timer *timer, unsigned watch, uint64_t ns)
{
	timer->distributions[watch].counts.probed++;
	histogram_add(&timer->distributions[watch].ns, ns);
}

void latency_add_fact(struct call_timer *timer, unsigned watches, enum watch_fact fact)
{
	FOR_EACH_WATCH(i, watches)
		timer->distributions[i].counts.facts |= fact;
}

void latency_add_probed(struct call_timer *timer, const struct probe_event *probes)
{
	for (unsigned i = 0; probes->calls && i < timer->settings->watch_count; i++) {
		struct call_distribution *distribution = &timer->distributions[i];

		distribution->counts.facts |= probes->watches >> i & 1 ? WATCH_PROBED : 0;
		distribution->counts.probed_entries += probes->calls[i].begun;
		distribution->counts.probed += probes->calls[i].ended;
		histogram_merge(&distribution->ns, &probes->calls[i].ns);
	}
}

void latency_correct(struct call_timer *timer, struct cpu_stack *cpu, int64_t error)
{
	FOR_EACH_OPEN_CALL(call, timer->open, cpu->thread.tid) {
		call->begin_ns += call->begins_early ? (uint64_t)error : 0;
		call->begins_early = false;
		if (!call->has_ended)
			continue;
		call->end_ns += (uint64_t)error;
		finish(timer, cpu, call);
	}
}

static unsigned facts_in_images(const struct images *images, unsigned watch)
{
	unsigned facts = 0;

	for (const struct image *image = images->slots; image < images->slots + images->end;
	     image++)
		facts |= (image->found_watches >> watch & 1 ? WATCH_FOUND : 0U) |
			 (image->ifunc_watches >> watch & 1 ? WATCH_IFUNC : 0U);
	return facts;
}

void latency_flush(struct call_timer *timer, const struct images *images)
{
	const struct timing_settings *settings = timer->settings;

	for (unsigned i = 0; i < settings->watch_count; i++) {
		struct call_distribution *calls = &timer->distributions[i];
		struct latency_row row = {
			settings->watches[i].function, calls->cut,   &calls->ns, &calls->cycles,
			&calls->instructions,          calls->counts
		};
		bool is_repeat = false;

		row.counts.facts |= facts_in_images(images, i);
		if (!calls->cut && !calls->instructions.count && !row.counts.traced_entries &&
		    !row.counts.probed_entries && !row.counts.probed &&
		    row.counts.facts == calls->sent_facts)
			continue;
		for (unsigned earlier = 0; earlier < i; earlier++)
			is_repeat |= !strcmp(settings->watches[earlier].function, row.name);
		if (!is_repeat)
			diagnostics_send(images->diagnostics,
					 &(struct row){ .type = ROW_LATENCY, .latency = &row });
		memset(calls, 0, sizeof(*calls));
		calls->counts.facts = calls->sent_facts = row.counts.facts;
	}
}
