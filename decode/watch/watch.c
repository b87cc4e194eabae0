#include "decode/watch/watch.h"

#include <stdlib.h>

#include "decode/base/clock.h"
#include "decode/watch/absence.h"
#include "decode/watch/away.h"
#include "decode/watch/crashes.h"
#include "decode/watch/latency.h"
#include "decode/watch/triggers.h"

struct watch {
	struct stack_listener listener;
	const struct timing_settings *settings;
	struct stacks *stacks;
	struct away_totals away;
	struct call_timer timer;
	struct reporter reporter;
	struct triggers triggers;
	struct crashes crashes;
	struct holds holds;
	uint32_t chunks;
	uint16_t probed; /* the watches that probes time */
	uint16_t timed;  /* those that are timed in this chunk */
	bool is_in_chunk, is_logging;
	bool has_bequest;    /* the log may have the start of a call that is left to probes */
	bool is_for_trigger; /* the last event was such a chunk */
};

static uint16_t function_of(const struct watch *watch, uint32_t node)
{
	return call_node_at(&watch->stacks->tree, node)->function;
}

/* A clone that its original calls, or jumps to, is part of the same call. */
static uint16_t watches_of(const struct watch *watch, uint32_t node)
{
	const struct call_tree *tree = &watch->stacks->tree;
	uint16_t function = function_of(watch, node);
	uint16_t watches = function_at(tree->functions, function)->watches & watch->timed;

	if (!watches)
		return 0;

	uint16_t caller = function_of(watch, call_nodes_caller(&tree->nodes, node));

	return caller == function ? watches
				  : watches & ~function_at(tree->functions, caller)->watches;
}

static void end_calls(struct watch *watch, struct cpu_stack *cpu, uint32_t node, uint32_t count)
{
	for (; count--; node = call_nodes_caller(&watch->stacks->tree.nodes, node))
		if (watches_of(watch, node))
			latency_end(&watch->timer, cpu, watches_of(watch, node), node,
				    watch->reporter.log.end);
}

/* Completes an entry with the thread, the time and what has run, and adds it if there is a log. */
static void add_to_log(struct watch *watch, struct cpu_stack *cpu, struct log_entry *entry)
{
	const struct timeline_request *timeline = &watch->settings->timeline;
	struct watched_cpu *watched = watched_cpu_of(cpu);

	if (!watch->is_logging)
		return;
	entry->ns = cpu_stack_now(cpu);
	entry->tid = cpu->thread.tid;
	entry->pid = cpu->thread.pid;
	entry->instructions = (uint32_t)min64(cpu->position - watched->logged_position, UINT32_MAX);
	entry->cycles = (uint32_t)min64(cpu->stopwatch.cycles - watched->logged_cycles, UINT32_MAX);
	watched->logged_position = cpu->position;
	watched->logged_cycles = cpu->stopwatch.cycles;
	if (entry->ns >= timeline->from_ns && (!timeline->to_ns || entry->ns <= timeline->to_ns))
		call_log_add(&watch->reporter.log, entry);
}

/* Counts the functions left between `from` and the CPU's node. False if `from` is unrelated. */
static bool measure_step(const struct cpu_stack *cpu, uint32_t from, struct log_entry *entry,
			 uint32_t *pops)
{
	const struct call_nodes *nodes = &cpu->stacks->tree.nodes;
	uint32_t to = cpu->node, caller = call_nodes_caller(nodes, to);

	for (*pops = 0; from != to && from != caller;
	     from = call_nodes_caller(nodes, from), ++*pops)
		if (!call_node_is_frame(&nodes->rows[from]))
			return false;
	entry->pops = (uint8_t)min64(*pops, UINT8_MAX);
	entry->pushes = from != to;
	return true;
}

static void look_for_descent(struct watch *watch, struct cpu_stack *cpu, int frames)
{
	struct watched_cpu *watched = watched_cpu_of(cpu);

	watched->deepened = watched->deepened + frames > 0 ? watched->deepened + frames : 0;
	if (watched->deepened < DESCENT_STEP)
		return;
	watched->deepened = 0;
	descent_see(&watch->reporter.descent, &watch->stacks->tree.nodes, cpu->thread.tid,
		    cpu->node);
}

/* Logs a step or a resumption, and ends and begins the watched calls on its way. */
static void take_move(struct watch *watch, const struct stack_notice *move, struct log_entry *entry)
{
	struct cpu_stack *cpu = move->cpu;
	uint32_t from = move->from, pops = 0;
	uint16_t watches = watches_of(watch, cpu->node);

	entry->from = function_of(watch, from);
	entry->to = function_of(watch, cpu->node);
	if (!from || !measure_step(cpu, from, entry, &pops)) {
		*entry = (struct log_entry){ .type = LOG_RESTART,
					     .from = entry->from,
					     .to = entry->to };
		latency_cut(&watch->timer, cpu);
		pops = 0;
	}
	add_to_log(watch, cpu, entry);
	if (watch->is_logging)
		look_for_descent(watch, cpu,
				 entry->type == LOG_RESTART ? -DESCENT_STEP
							    : entry->pushes - entry->pops);
	end_calls(watch, cpu, from, pops);
	if (!watches || !move->is_entry || !entry->pushes)
		return;
	latency_begin(&watch->timer, cpu, watches, watch->reporter.log.end - 1);
	triggers_see_call(&watch->triggers, cpu, watches);
}

/* The thread goes on in what the handler interrupted, so no step will leave the handler's calls. */
static void leave_handler(struct watch *watch, struct cpu_stack *cpu, uint32_t node)
{
	const struct call_tree *tree = &watch->stacks->tree;
	uint32_t handler = call_tree_handler(tree, node), pops = 1;

	if (!handler)
		return;
	for (uint32_t at = node; at != handler; at = call_nodes_caller(&tree->nodes, at))
		pops++;
	add_to_log(watch, cpu,
		   &(struct log_entry){
			   .type = LOG_STEP,
			   .from = function_of(watch, node),
			   .to = function_of(watch, call_nodes_caller(&tree->nodes, handler)),
			   .pops = (uint8_t)min64(pops, UINT8_MAX) });
	end_calls(watch, cpu, node, pops);
}

static void take_stop(struct watch *watch, const struct stack_notice *stop)
{
	struct cpu_stack *cpu = stop->cpu;
	bool is_lost = stop->change == STACK_LOST;

	if (!is_lost && stop->returns_from_exception && watch->listener.steps != STEPS_NONE)
		leave_handler(watch, cpu, stop->from);
	if (watch->reporter.histories) {
		struct branch_history *history = reporter_history(&watch->reporter, cpu);

		add_to_log(watch, cpu,
			   &(struct log_entry){ .type = LOG_STOP,
						.from = function_of(watch, stop->from) });
		if (is_lost)
			history->pending.from_function = 0;
	}
	latency_stop(&watch->timer, cpu, watch->reporter.log.end);
	if (is_lost)
		latency_cut(&watch->timer, cpu);
	watched_cpu_of(cpu)->absence.kind = AWAY_NOT;
}

/* Moves what the thread did before its absence on in time, so that the absence is shorter. */
static void leave_out(struct watch *watch, struct cpu_stack *cpu, uint64_t own_ns)
{
	const struct call_log *log = &watch->reporter.log;
	uint64_t first =
		own_ns ? latency_leave_out(&watch->timer, cpu->thread.tid, own_ns) : UINT64_MAX;

	for (uint64_t i = max64(log->first, first); i < watched_cpu_of(cpu)->resumed_at; i++)
		if (call_log_at(log, i)->tid == cpu->thread.tid)
			call_log_at(log, i)->ns += own_ns;
}

/* Counts an absence, now that the error in the time of its end is known. */
static void count_absence(struct watch *watch, struct cpu_stack *cpu, int64_t error)
{
	struct absence *absence = &watched_cpu_of(cpu)->absence;
	uint64_t back_ns = absence->back_ns + (uint64_t)error;
	uint64_t length_ns = back_ns - min64(back_ns, absence->left_ns);

	if (!absence->kind)
		return;

	/* The search of the scheduler's log is spared where little time is at stake. */
	bool matters = length_ns >= NS_PER_MS || latency_is_open(&watch->timer, cpu->thread.tid);
	uint64_t own_ns = absence_own_ns(cpu, length_ns, &watch->holds,
					 matters ? &watch->reporter.schedule : NULL);

	leave_out(watch, cpu, own_ns);
	if (!own_ns || own_ns < length_ns)
		away_add(&watch->away, absence->function, absence->kind, length_ns - own_ns);
	absence->kind = AWAY_NOT;
}

/* The kernel emulates a probed instruction, whereas one that has faulted runs again. */
static bool was_at_probe(const struct watch *watch, const struct stack_notice *resumption,
			 struct absence absence)
{
	return absence.kind == AWAY_FAULT &&
	       resumption->resumed.pc != resumption->resumed.parked->pc &&
	       (function_at(watch->stacks->tree.functions, absence.function)->watches &
		watch->probed);
}

static void take_resumption(struct watch *watch, const struct stack_notice *resumption)
{
	struct cpu_stack *cpu = resumption->cpu;
	struct watched_cpu *watched = watched_cpu_of(cpu);
	struct absence absence = absence_before(resumption);
	uint8_t away = absence.kind;

	if (was_at_probe(watch, resumption, absence)) {
		away = AWAY_PROBE;
		absence.kind = AWAY_NOT;
	}
	if (watch->is_logging)
		crashes_see_resumption(&watch->crashes, resumption);
	watched->logged_position = cpu->position;
	watched->resumed_at = watch->reporter.log.end;
	watched->absence = absence;
	latency_resume(&watch->timer, cpu);
	if (!absence.kind && resumption->from && watch->holds.count)
		leave_out(watch, cpu, holds_since(&watch->holds, absence.chunk));
	if (cpu->stopwatch.is_exact)
		count_absence(watch, cpu, 0);
	if (watch->listener.steps != STEPS_NONE)
		take_move(watch, resumption,
			  &(struct log_entry){ .type = LOG_RESUME, .away = away });
}

static void correct_times(struct watch *watch, struct cpu_stack *cpu, int64_t error)
{
	const struct call_log *log = &watch->reporter.log;
	struct watched_cpu *watched = watched_cpu_of(cpu);

	for (uint64_t i = max64(log->first, watched->resumed_at); i < log->end; i++)
		if (call_log_at(log, i)->tid == cpu->thread.tid)
			call_log_at(log, i)->ns += (uint64_t)error;
	count_absence(watch, cpu, error);
	latency_correct(&watch->timer, cpu, error);
}

static void hear(struct stack_listener *listener, const struct stack_notice *notice)
{
	struct watch *watch = CONTAINER_OF(listener, struct watch, listener);

	switch (notice->change) {
	case STACK_STEPPED:
		take_move(watch, notice, &(struct log_entry){ .type = LOG_STEP });
		break;
	case STACK_STOPPED:
	case STACK_LOST:
		take_stop(watch, notice);
		break;
	case STACK_RESUMED:
		take_resumption(watch, notice);
		break;
	case STACK_EXCEPTION:
		if (watch->is_logging)
			crashes_see_exception(&watch->crashes, notice);
		break;
	case STACK_UNREADABLE:
		if (watch->is_logging)
			branch_history_unreadable(reporter_history(&watch->reporter, notice->cpu),
						  notice->unreadable_pc);
		break;
	case STACK_CORRECTED:
		correct_times(watch, notice->cpu, notice->error_ns);
		break;
	case STACK_RENUMBERING:
		for (unsigned i = 0; i < watch->timer.open->count; i++)
			node_pass_keep(notice->pass, &watch->timer.open->calls[i].node);
		break;
	}
}

static void call_ended(struct call_timer *timer, struct cpu_stack *cpu,
		       const struct open_call *call)
{
	triggers_see_return(&CONTAINER_OF(timer, struct watch, timer)->triggers, cpu, call);
}

/*
 * Trace that the flight recorder can give again is logged only for triggers that nothing else sees.
 */
static void choose_steps(struct watch *watch, const struct chunk *chunk)
{
	const struct timing_settings *settings = watch->settings;

	watch->timed = chunk->is_for_trigger ? 0 : (uint16_t)~watch->probed;
	watch->is_logging = timing_needs_log(settings) && !chunk->is_recorded;
	for (unsigned i = 0; i < settings->watch_count; i++)
		watch->is_logging |= settings->watches[i].trigger && (watch->timed >> i & 1);
	watch->listener.steps = watch->is_logging       ? STEPS_ALL
				: settings->watch_count ? STEPS_WATCHED
							: STEPS_NONE;
}

int watch_new(struct watch **made, const struct watch_inputs *inputs, size_t log_bytes)
{
	const struct timing_settings *settings = inputs->settings;
	struct stacks *stacks = inputs->stacks;
	struct watch *watch = *made = calloc(1, sizeof(*watch));

	if (!watch)
		return -1;
	*watch = (struct watch){
		.listener.hear = hear,
		.settings = settings,
		.stacks = stacks,
		.away = { .functions = stacks->tree.functions, .diagnostics = stacks->diagnostics },
		.timer = { .settings = settings, .clocks = inputs->clocks, .ended = call_ended },
		.reporter = { settings, stacks, inputs->counters, .tags = inputs->tags },
		.triggers = { &watch->reporter, .clocks = inputs->clocks },
		.crashes.reporter = &watch->reporter,
	};
	if (away_init(&watch->away) || latency_init(&watch->timer) ||
	    reporter_init(&watch->reporter, log_bytes))
		return -1;
	choose_steps(watch, &(struct chunk){ 0 });
	stacks_listen(stacks, &watch->listener);
	return 0;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	crashes_fini(&watch->crashes);
	reporter_fini(&watch->reporter);
	latency_fini(&watch->timer);
	away_fini(&watch->away);
	free(watch);
}

bool watch_add_cpu(struct watch *watch, struct cpu_stack *cpu, struct watched_cpu *watched)
{
	if (!watch)
		return false;
	cpu->listener_state = watched;
	return timing_needs_log(watch->settings);
}

static void begin_chunk(struct watch *watch, const struct chunk *chunk)
{
	crashes_review(&watch->crashes);
	if (chunk->is_for_trigger && !watch->is_for_trigger && !watch->has_bequest)
		reporter_forget(&watch->reporter);
	watch->has_bequest &= !chunk->is_for_trigger;
	choose_steps(watch, chunk);
	if (chunk->held_ns)
		holds_add(&watch->holds, watch->chunks, chunk->held_ns);
	watch->is_in_chunk = true;
	watch->chunks++;
}

/* Joins a call's entry, which was traced, to its return, which a probe saw. */
static void take_inherited_return(struct watch *watch, struct trigger_event end)
{
	uint64_t slow_ns = watch->settings->watches[end.watch].slow_ns;
	struct open_call call;

	if (!latency_take_bequeathed(&watch->timer, end.stacks->tid, end.watch, &call))
		return;
	end.own_ns = schedule_own_ns_between(&watch->reporter.schedule, end.stacks->tid,
					     end.begin_time, end.end_time, watch->stacks->tasks);
	end.begin_time = call.begin_ns + watch->triggers.clock_offset;
	if (end.begin_time + end.own_ns > end.end_time)
		return;

	uint64_t ns = end.end_time - end.begin_time - end.own_ns;

	if (slow_ns && ns > slow_ns)
		ns = triggers_see_late_call(&watch->triggers, &end,
					    stacks_node(watch->stacks, call.node));
	latency_add_call(&watch->timer, end.watch, ns);
}

static void take_late_call(struct watch *watch, const struct trigger_event *late)
{
	uint64_t ns = triggers_see_late_call(&watch->triggers, late, 0);

	if (late->has_returned)
		latency_add_call(&watch->timer, late->watch, ns);
}

static void take_trigger(struct watch *watch, const struct event *event)
{
	if (event->trigger.is_inherited)
		take_inherited_return(watch, event->trigger);
	else if (event->trigger.cause == TRIGGER_LATE_CALL)
		take_late_call(watch, &event->trigger);
	else if (event->trigger.cause == TRIGGER_REQUEST && timing_has_triggers(watch->settings))
		triggers_see_request(&watch->triggers, &event->trigger, event->time);
	else if (event->trigger.cause == TRIGGER_CRASH && watch->settings->triggers_on_crash)
		crashes_see_death(&watch->crashes, &event->trigger);
}

static void take_probes(struct watch *watch, const struct probe_event *probes)
{
	latency_add_fact(&watch->timer, probes->missed, WATCH_MISSED);
	/* A thread that was running when the trace broke off may never be traced again. */
	if (probes->missed & ~watch->probed)
		for (struct cpu_stack *cpu = watch->stacks->first; cpu; cpu = cpu->next)
			latency_cut(&watch->timer, cpu);
	watch->probed = probes->watches;
	if (probes->inherits)
		latency_bequeath(&watch->timer, probes->watches, watch->stacks->epoch);
	watch->has_bequest |= probes->inherits;
	latency_add_probed(&watch->timer, probes);
	for (unsigned i = 0; probes->calls && i < watch->settings->watch_count; i++)
		diagnostics_lose(watch->stacks->diagnostics, LOSS_DROPPED_INCIDENTS,
				 probes->calls[i].dropped);
}

void watch_see_event(struct watch *watch, const struct event *event)
{
	if (!watch)
		return;
	switch (event->type) {
	case EVENT_CHUNK:
		begin_chunk(watch, &event->chunk);
		break;
	case EVENT_BARRIER:
		crashes_review(&watch->crashes);
		break;
	case EVENT_INCIDENT:
		take_trigger(watch, event);
		break;
	case EVENT_SIGNAL:
		crashes_see_signal(&watch->crashes, &event->signal, event->time);
		break;
	case EVENT_SCHEDULE:
		triggers_see_schedule(&watch->triggers, &event->schedule, event->time);
		break;
	case EVENT_PROBES:
		take_probes(watch, &event->probes);
		break;
	default:
		watch->crashes.has_exits |= event->type == EVENT_EXIT;
		break;
	}
	watch->is_for_trigger = event->type == EVENT_CHUNK && event->chunk.is_for_trigger;
}

void watch_end_chunk(struct watch *watch, uint64_t end_time)
{
	if (!watch)
		return;
	watch->is_in_chunk = false;
	watch->crashes.decoded_until = end_time;
	triggers_see_chunk_end(&watch->triggers, end_time);
}

void watch_flush(struct watch *watch)
{
	if (!watch)
		return;
	for (struct cpu_stack *cpu = watch->stacks->first; cpu; cpu = cpu->next)
		if (watched_cpu_of(cpu)->recent.count)
			reporter_history(&watch->reporter, cpu);
	if (!watch->is_in_chunk)
		crashes_review(&watch->crashes);
	watch->reporter.sent_since_flush = 0;
	away_flush(&watch->away);
	latency_flush(&watch->timer, watch->stacks->tree.functions->images);
}

void watch_forget_functions(struct watch *watch)
{
	if (!watch)
		return;
	for (struct cpu_stack *cpu = watch->stacks->first; cpu; cpu = cpu->next)
		watched_cpu_of(cpu)->absence.kind = AWAY_NOT;
	watch->reporter.descent = (struct descent){ 0 };
	reporter_forget(&watch->reporter);
}

void watch_send_timeline(struct watch *watch)
{
	if (watch && watch->settings->timeline.max_spans)
		triggers_send_timeline(&watch->triggers);
}
