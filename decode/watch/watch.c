#include "decode/watch/watch.h"

#include <stdlib.h>

#include "decode/watch/away.h"
#include "decode/watch/latency.h"
#include "decode/watch/triggers.h"

struct watch {
	struct flow_watcher watcher;
	const struct timing_settings *settings;
	struct flow_set *flows;
	struct away_totals away;
	struct latency latency;
	struct triggers triggers;
};

static struct watch *watch_of(struct flow_watcher *watcher)
{
	return CONTAINER_OF(watcher, struct watch, watcher);
}

static uint16_t function_of(const struct flow *flow, uint32_t node)
{
	return call_node_at(flow->counters, node)->function;
}

static uint16_t watches_of(const struct flow *flow, uint32_t node)
{
	return function_at(flow->counters, function_of(flow, node))->watches;
}

/* Completes an entry with the thread, the time and what has run, and adds it if there is a log. */
static void add_to_log(struct watch *watch, struct flow *flow, struct log_entry *entry)
{
	const struct timing_settings *settings = watch->settings;
	struct watched_cpu *cpu = &flow->watched;
	uint64_t position = flow_position(flow);

	if (!watch->triggers.log.entries)
		return;
	entry->ns = flow_now(flow);
	entry->tid = flow->thread.tid;
	entry->pid = flow->thread.pid;
	entry->instructions = (uint32_t)min64(position - cpu->logged_position, UINT32_MAX);
	entry->cycles = (uint32_t)min64(flow->stopwatch.cycles - cpu->logged_cycles, UINT32_MAX);
	cpu->logged_position = position;
	cpu->logged_cycles = flow->stopwatch.cycles;
	if (!settings->to_ns || (entry->ns >= settings->from_ns && entry->ns <= settings->to_ns))
		call_log_add(&watch->triggers.log, entry);
}

/* Counts the functions that were left between `from` and the flow's node. False if none leads
 * there. */
static bool measure_step(const struct flow *flow, uint32_t from, struct log_entry *entry,
			 uint32_t *pops)
{
	const struct call_nodes *nodes = &flow->counters->call_nodes;
	uint32_t to = flow->stack.node, caller = call_nodes_caller(nodes, to);

	for (*pops = 0; from != to && from != caller;
	     from = call_nodes_caller(nodes, from), ++*pops)
		if (!call_node_is_frame(&nodes->rows[from]))
			return false;
	entry->pops = (uint8_t)min64(*pops, UINT8_MAX);
	entry->pushes = from != to;
	return true;
}

/* Logs a move from node `from`, which is 0 if unknown, and ends and begins the calls that it does.
 */
static void take_move(struct watch *watch, struct flow *flow, uint32_t from, bool is_entry,
		      struct log_entry *entry)
{
	const struct call_nodes *nodes = &flow->counters->call_nodes;
	uint32_t pops = 0;
	uint16_t watches = watches_of(flow, flow->stack.node);

	entry->from = function_of(flow, from);
	entry->to = function_of(flow, flow->stack.node);
	if (!from || !measure_step(flow, from, entry, &pops)) {
		*entry = (struct log_entry){ .type = LOG_RESTART,
					     .from = entry->from,
					     .to = entry->to };
		latency_cut(&watch->latency, flow->thread.tid);
		pops = 0;
	}
	add_to_log(watch, flow, entry);
	for (; pops--; from = call_nodes_caller(nodes, from))
		if (watches_of(flow, from))
			latency_end(&watch->latency, flow, from, watch->triggers.log.end);
	if (!watches || !is_entry || !entry->pushes)
		return;
	latency_begin(&watch->latency, flow, watches, watch->triggers.log.end - 1);
	triggers_see_call(&watch->triggers, flow, watches);
}

static void stepped(struct flow_watcher *watcher, struct flow *flow, uint32_t from,
		    struct call_step step)
{
	take_move(watch_of(watcher), flow, from, step.is_entry || branch_is_call(step.kind),
		  &(struct log_entry){ .type = LOG_STEP });
}

static bool knows_time(const struct flow *flow)
{
	return flow->stopwatch.is_exact;
}

static void stopped(struct flow_watcher *watcher, struct flow *flow, uint32_t in,
		    struct parked_stack *stack)
{
	struct watch *watch = watch_of(watcher);

	add_to_log(watch, flow,
		   &(struct log_entry){ .type = LOG_STOP, .from = function_of(flow, in) });
	if (watcher->wants_everything)
		triggers_history(&watch->triggers, flow);
	if (watcher->wants_everything && !stack)
		branch_history_of(watch->triggers.histories, flow->thread.tid)
			->pending.from_function = 0;
	latency_stop(&watch->latency, flow);
	if (!stack)
		latency_cut(&watch->latency, flow->thread.tid);
	else if (knows_time(flow))
		stack->left_ns = flow_now(flow);
	flow->watched.away = AWAY_NOT;
}

static bool was_switched_out(const struct flow *flow, const struct parked_stack *stack)
{
	return stack->cpu != flow->cpu ||
	       (flow->time.is_perf_time &&
		switches_between(&flow->thread.switches, stack->left_ns, flow->time.now));
}

static enum away_kind why_away(const struct flow *flow, const struct parked_stack *stack)
{
	if (!stack->left_ns)
		return AWAY_NOT;
	if (stack->resumption == RESUME_STRAIGHT)
		return flow->stack.is_in_kernel || was_switched_out(flow, stack) ? AWAY_PREEMPTED
										 : AWAY_NOT;
	if (stack->resumption != RESUME_EXCEPTION || flow->stack.is_in_kernel)
		return AWAY_NOT;
	if (stack->exception == EXCEPTION_INTERRUPT)
		return was_switched_out(flow, stack) ? AWAY_PREEMPTED : AWAY_INTERRUPT;
	return stack->exception == EXCEPTION_CALL ? AWAY_SYSTEM_CALL : AWAY_FAULT;
}

/* Counts the absence that ended when the flow's thread went on, now that this time is known. */
static void count_away(struct watch *watch, struct flow *flow, int64_t error)
{
	struct watched_cpu *cpu = &flow->watched;
	uint64_t back_ns = cpu->back_ns + (uint64_t)error;

	if (cpu->away)
		away_add(&watch->away, cpu->left_from, cpu->away,
			 back_ns - min64(back_ns, cpu->left_ns));
	cpu->away = AWAY_NOT;
}

static void resumed(struct flow_watcher *watcher, struct flow *flow, uint32_t from,
		    const struct parked_stack *stack, bool is_entry)
{
	struct watch *watch = watch_of(watcher);
	struct watched_cpu *cpu = &flow->watched;
	enum away_kind away = from && flow->stopwatch.has_stamp ? why_away(flow, stack) : AWAY_NOT;

	if (flow->thread.task && !flow->stack.is_in_kernel)
		flow->thread.task->ending.may_be_fatal = false;
	*cpu = (struct watched_cpu){ .logged_position = flow_position(flow),
				     .logged_cycles = cpu->logged_cycles,
				     .resumed_at = watch->triggers.log.end,
				     .left_ns = stack->left_ns,
				     .back_ns = away ? flow_now(flow) : 0,
				     .left_from = function_of(flow, from),
				     .away = (uint8_t)away };
	if (knows_time(flow))
		count_away(watch, flow, 0);
	if (!watcher->wants_everything && !watch->settings->watch_count)
		return;
	latency_resume(&watch->latency, flow);
	take_move(watch, flow, from, is_entry,
		  &(struct log_entry){ .type = LOG_RESUME, .away = (uint8_t)away });
}

static void corrected(struct flow_watcher *watcher, struct flow *flow, int64_t error)
{
	struct watch *watch = watch_of(watcher);
	const struct call_log *log = &watch->triggers.log;

	for (uint64_t i = max64(log->first, flow->watched.resumed_at); i < log->end; i++)
		if (call_log_at(log, i)->tid == flow->thread.tid)
			call_log_at(log, i)->ns += (uint64_t)error;
	count_away(watch, flow, error);
	latency_correct(&watch->latency, flow, error);
}

static void excepted(struct flow_watcher *watcher, struct flow *flow, enum exception_kind kind)
{
	if (watcher->wants_everything)
		triggers_see_exception(flow, kind);
}

static void strayed(struct flow_watcher *watcher, struct flow *flow, uint64_t pc)
{
	if (watcher->wants_everything)
		branch_history_stray(triggers_history(&watch_of(watcher)->triggers, flow), pc);
}

static void call_ended(struct latency *latency, struct flow *flow, const struct open_call *call)
{
	triggers_see_return(&CONTAINER_OF(latency, struct watch, latency)->triggers, flow, call);
}

static void flush(struct flow_watcher *watcher)
{
	struct watch *watch = watch_of(watcher);

	for (struct flow *flow = watch->flows->first; flow; flow = flow->next)
		if (flow->recent.count)
			triggers_history(&watch->triggers, flow);
	if (!watch->flows->is_in_chunk)
		triggers_find_crashes(&watch->triggers);
	watch->triggers.sent_since_flush = 0;
	away_flush(&watch->away);
	latency_flush(&watch->latency, watch->flows->diagnostics->consumer);
}

static void forget_functions(struct flow_watcher *watcher)
{
	struct watch *watch = watch_of(watcher);
	struct triggers *triggers = &watch->triggers;

	for (struct flow *flow = watch->flows->first; flow; flow = flow->next)
		flow->watched.away = AWAY_NOT;
	triggers->log.first = triggers->log.end;
	if (triggers->histories)
		memset(triggers->histories, 0, sizeof(*triggers->histories));
}

static void keep_stacks(struct flow_watcher *watcher, struct compaction *compaction)
{
	struct open_calls *open = watch_of(watcher)->latency.open;

	for (unsigned i = 0; i < open->count; i++)
		compaction_keep_stack(compaction, &open->calls[i].node);
}

int watch_new(struct watch **made, struct flow_set *flows, const struct timing_settings *settings,
	      size_t log_bytes)
{
	struct watch *watch = *made = calloc(1, sizeof(*watch));

	if (!watch)
		return -1;
	*watch = (struct watch){
		.watcher = { stepped, stopped, resumed, excepted, strayed, corrected, flush,
			     keep_stacks, forget_functions, false },
		.settings = settings,
		.flows = flows,
		.away = { .counters = flows->counters, .consumer = flows->diagnostics->consumer },
		.latency = { .settings = settings, .ended = call_ended },
		.triggers = { .settings = settings, .flows = flows },
	};
	if (away_init(&watch->away) || latency_init(&watch->latency) ||
	    triggers_init(&watch->triggers, log_bytes))
		return -1;
	watch->watcher.wants_everything = watch->triggers.log.entries;
	flows->counters->timing = settings;
	flows->watcher = &watch->watcher;
	return 0;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	triggers_fini(&watch->triggers);
	latency_fini(&watch->latency);
	away_fini(&watch->away);
	free(watch);
}

void watch_see_event(struct watch *watch, const struct event *event)
{
	if (!watch)
		return;
	if (event->type == EVENT_CHUNK) {
		triggers_find_crashes(&watch->triggers);
	} else if (event->type == EVENT_INCIDENT) {
		triggers_fire(&watch->triggers, &event->trigger);
	} else if (event->type == EVENT_EXIT) {
		watch->triggers.has_exits = true;
	}
}
