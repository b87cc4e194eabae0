#include "decode/flow/flow.h"

#include "decode/flow/flow_set.h"
#include "decode/flow/pause.h"
#include "decode/flow/thread_search.h"
#include "decode/model/registers.h"

void flow_init(struct flow *flow, struct flow_set *set, const struct tracer *tracer,
	       size_t switch_bytes)
{
	*flow = (struct flow){
		.space = { .tasks = set->tasks, .tags = &set->tags, .cpu = tracer->cpu },
		.cpu = tracer->cpu,
		.tracer = *tracer,
		.counters = set->counters,
		.images = set->tasks->images,
		.diagnostics = set->diagnostics,
		.set = set,
		.next = set->first,
	};
	thread_tracker_init(&flow->thread, set->tasks, switch_bytes);
	cpu_stack_init(&flow->stack, set->stacks, tracer->cpu, &flow->thread.switches);
	flow->notes_paths = watch_add_cpu(set->watch, &flow->stack, &flow->watched);
	set->counters->graph.minds_watches |= flow->notes_paths;
	set->first = flow;
}

void flow_fini(struct flow *flow)
{
	thread_tracker_fini(&flow->thread);
}

void flow_configure(struct flow *flow, const struct tracer *tracer)
{
	flow->tracer = *tracer;
}

void flow_note_switch(struct flow *flow, const struct task_event *next, uint64_t time,
		      uint64_t sink)
{
	/* Only an Armv7 core's spells need an end, and a timestamp might come after that. */
	if (!next->is_cpu_wide && next->tid == NO_TASK && tracer_is_etm4(&flow->tracer))
		return;
	switches_add(&flow->thread.switches, &(struct switch_record){ time, next->pid, next->tid });
	flow->thread.has_own_events = !next->is_cpu_wide;
	cpu_stack_note_switch(&flow->stack, next, time, sink);
}

void flow_note_tracer_start(struct flow *flow, uint64_t time)
{
	flow->start_before = flow->last_start;
	flow->last_start = time;
}

void flow_set_engine(struct flow *flow, enum engine_kind engine)
{
	flow_set_credit(flow->set, flow);
	flow->engine = engine;
}

/* Breaks the flow between two instructions, with no exception to explain it. */
static void cut_flow(struct flow *flow, enum pause why)
{
	flow_pause(flow, why,
		   &(struct stack_stop){ .resumption = RESUME_STRAIGHT,
					 .pc = flow->knows_next ? flow->next_pc : 0 });
}

/* An exec may take a process into an ignored program, or out of one. */
static void check_program(struct flow *flow)
{
	const struct task *process = flow->thread.process;

	if (process && process->has_ignored_program)
		thread_tracker_set_program(
			&flow->thread, address_space_runs_ignored_program(&flow->space, process));
}

static void enter_space(struct flow *flow)
{
	const struct trace_context *context = &flow->thread.context;
	const struct trace_time *time = &flow->time;
	struct exec_context where = {
		.process = context->level > 0 ? NULL : flow->thread.process,
		.not_before = time->is_perf_time ? time->now : flow->chunk.begin_time,
		.not_after = time->is_perf_time ? time->now : flow->chunk.end_time,
		.chunk = flow->chunk.number,
	};

	if (context->level >= 0)
		where.space = (context->is_nonsecure ? SPACE_NONSECURE : SPACE_SECURE) |
			      (context->level == 2 ? SPACE_HYPERVISOR : 0) |
			      (context->level == 3 ? SPACE_MONITOR : 0);
	address_space_enter(&flow->space, &where);
	flow->is_settled = time->is_perf_time && address_space_is_settled(&flow->space) &&
			   (flow->thread.has_traced_tid || !flow->thread.switches.count);
	check_program(flow);
}

static struct stack_thread thread_for_stack(const struct thread_tracker *thread)
{
	return (struct stack_thread){ thread->pid, thread->tid, thread->task };
}

static void switch_thread(struct flow *flow, struct thread_id id)
{
	if (id.tid != flow->thread.tid) {
		flow_set_credit(flow->set, flow);
		cut_flow(flow, PAUSE_SWITCH);
		thread_tracker_set(&flow->thread, id);
		cpu_stack_change_thread(&flow->stack, thread_for_stack(&flow->thread));
		flow->last_node = 0;
	}
	flow->thread.is_guessed = false;
}

void flow_begin(struct flow *flow, const struct chunk_facts *chunk)
{
	flow->chunk = *chunk;
	/* A tracer that started once within the chunk has nothing older in it. */
	if (!chunk->is_continuous && chunk->cpu != NO_CPU &&
	    flow->start_before < max64(chunk->begin_time, 1) && flow->last_start <= chunk->end_time)
		flow->chunk.begin_time = max64(chunk->begin_time, flow->last_start);
	flow->time = (struct trace_time){ 0 };
	flow->has_perf_clock =
		flow->tracer.counts_perf_time && flow->set->clocks.perf.mult && chunk->is_timed;
	flow->knows_next = false;
	flow->last_node = 0;
	thread_tracker_begin(&flow->thread, chunk, flow->cpu);
	cpu_stack_begin_chunk(&flow->stack, chunk, thread_for_stack(&flow->thread));
	enter_space(flow);
}

void flow_end(struct flow *flow)
{
	cut_flow(flow, PAUSE_GAP);
	flow_set_credit(flow->set, flow);
	cpu_stack_end_chunk(&flow->stack);
	thread_tracker_end(&flow->thread);
	/* An Armv7 core's sink is drained only once every thread's event has stopped. */
	if (flow->thread.has_own_events && !tracer_is_etm4(&flow->tracer))
		switches_add(&flow->thread.switches,
			     &(struct switch_record){ .time = flow->chunk.end_time });
}

void flow_gap(struct flow *flow)
{
	flow_pause(flow, PAUSE_GAP, NULL);
	cpu_stack_gap(&flow->stack, &flow->time);
}

void flow_restart(struct flow *flow)
{
	/* One that comes while a thread runs is periodic. */
	flow->thread.has_restarted = flow->thread.has_own_events && !flow->at.node;
}

void flow_trace_on(struct flow *flow)
{
	struct flow_observer *observer = flow->set->observer;

	cpu_stack_skip_time(&flow->stack);
	thread_tracker_doubt(&flow->thread);
	/*
	 * After an exception, Trace On only marks the way back from code that is not being traced.
	 */
	if (flow->at.node || flow->knows_next)
		flow_gap(flow);
	else if (observer)
		observer->paused(observer, flow, PAUSE_GAP);
}

/* With secure debug open, a tracer also shows the secure world, whose code Linux does not map. */
static bool is_firmware(const struct flow *flow, const struct trace_context *context)
{
	return !context->is_nonsecure && flow->set->has_seen_nonsecure &&
	       !flow->set->tasks->has_dumps;
}

void flow_context(struct flow *flow, const struct trace_context *context)
{
	int32_t tid;

	if ((context->level > 0) != (flow->thread.context.level > 0))
		flow_set_credit(flow->set, flow);
	if (context->level != flow->thread.context.level && flow->at.node)
		cut_flow(flow, PAUSE_SWITCH);
	trace_time_age(&flow->time);
	flow->set->has_seen_nonsecure |= context->is_nonsecure;
	thread_tracker_merge_context(&flow->thread, context, is_firmware(flow, context));
	flow->thread.has_traced_tid = thread_tracker_traced_tid(&flow->thread, &flow->tracer, &tid);
	if (flow->thread.has_traced_tid)
		switch_thread(flow, (struct thread_id){
					    tid == flow->chunk.tid ? flow->chunk.pid : tid, tid });
	enter_space(flow);
}

/* For trace without thread IDs: the switch records say who ran at the time that is now known. */
static void follow_switches(struct flow *flow)
{
	struct trace_time time = flow->time;
	const struct switch_record *record = switches_at(&flow->thread.switches, time.now);

	if (record)
		switch_thread(flow, (struct thread_id){ record->pid, record->tid });
	/* The timestamp dates the new thread's start, though the switch has aged it. */
	flow->time = time;
}

void flow_timestamp(struct flow *flow, uint64_t ticks)
{
	bool is_quiet = flow_timestamp_is_quiet(flow, ticks);

	if (!flow_take_timestamp(flow, ticks))
		return;
	if (flow->set->observer)
		flow->set->observer->timed(flow->set->observer, flow);
	if (is_quiet)
		return;
	if (flow->thread.switches.count && !flow->thread.has_traced_tid)
		follow_switches(flow);
	enter_space(flow);
}

void flow_exception_return(struct flow *flow, bool is_a64)
{
	/* AArch32 has many instructions for this. A64 has ERET, which has already paused. */
	if (!flow->at.node)
		return;
	if (is_a64)
		flow_disagree_here(flow);
	flow_pause(flow, PAUSE_EXCEPTION, &(struct stack_stop){ .resumption = RESUME_EXCEPTION });
}

static void count_undecodable(struct flow *flow, uint32_t image, uint64_t pc)
{
	flow->unreadable_pc = pc;
	flow_end_path(flow);
	cpu_stack_unreadable(&flow->stack, pc);
	diagnostics_lose(flow->diagnostics, image ? LOSS_NO_IMAGE : LOSS_UNMAPPED, 1);
	flow->images->slots[image].undecoded++;
	flow_pause(flow, PAUSE_NO_IMAGE, &(struct stack_stop){ .resumption = RESUME_NO_IMAGE });
	/* The cycles that follow are spent in that code. */
	flow->last_node = 0;
}

void flow_undecodable(struct flow *flow, uint64_t pc)
{
	uint32_t image = 0;
	const struct region *region = address_space_find(&flow->space, pc, &image);

	if (!flow->thread.is_ignored)
		count_undecodable(flow, region ? region->image : image, pc);
}

void flow_skip(struct flow *flow)
{
	trace_time_age(&flow->time);
}

static void search_for_thread(struct flow *flow, uint64_t pc)
{
	struct thread_tracker *thread = &flow->thread;
	bool is_sure = false;

	thread->needs_search = false;
	if (thread->has_traced_tid || flow->time.is_perf_time)
		return;

	struct thread_id found = thread_search(flow, pc, &is_sure);
	bool stays_guessed = thread->is_guessed && found.tid == thread->tid && flow->instructions;

	switch_thread(flow, found);
	enter_space(flow);
	thread->has_restarted = false;
	thread->is_guessed = stays_guessed || !is_sure;
}

bool flow_reach(struct flow *flow, uint64_t pc)
{
	if (UNLIKELY(flow->thread.needs_search))
		search_for_thread(flow, pc);

	uint64_t exec_time = flow->space.mapping_set.exec_time;

	/* Without time, only the place where a thread resumes shows that it has called exec. */
	if (!flow->at.node && !flow->time.is_perf_time)
		address_space_notice_exec(&flow->space, pc);
	if (flow->thread.process && flow->thread.process->has_ignored_program) {
		address_space_reach(&flow->space, pc);
		if (flow->space.mapping_set.exec_time != exec_time)
			check_program(flow);
	}
	return !flow->thread.is_ignored;
}

const struct region *flow_peek(struct flow *flow, uint64_t pc)
{
	uint32_t image;

	return flow_reach(flow, pc) ? address_space_find(&flow->space, pc, &image) : NULL;
}

const struct region *flow_locate(struct flow *flow, uint64_t pc)
{
	uint32_t image = 0;

	if (!flow_reach(flow, pc)) {
		flow->knows_next = false;
		return NULL;
	}
	if (flow->counters->needs_compaction)
		flow_set_compact(flow->set, false);

	const struct region *region = address_space_find(&flow->space, pc, &image);

	if (!region)
		count_undecodable(flow, image, pc);
	return region;
}
