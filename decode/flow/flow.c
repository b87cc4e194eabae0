#include "decode/flow/flow.h"

#include "decode/count/step.h"
#include "decode/model/registers.h"

void flow_init(struct flow *flow, struct workspace *workspace, const struct tracer *tracer,
	       size_t switch_bytes)
{
	*flow = (struct flow){
		.workspace = workspace,
		.space = { .tasks = &workspace->tasks,
			   .tags = &workspace->tags,
			   .cpu = tracer->cpu },
		.cpu = tracer->cpu,
		.tracer = *tracer,
		.next = workspace->flows,
	};
	switches_init(&flow->switches, switch_bytes);
	workspace->flows = flow;
}

void flow_fini(struct flow *flow)
{
	switches_fini(&flow->switches);
}

void flow_settle(struct flow *flow)
{
	struct owner owner = { flow->pid, flow->cpu, flow->instructions, "" };
	const struct task *named = flow->process ? flow->process : flow->thread;

	if (!flow->instructions)
		return;
	if (named)
		memcpy(owner.comm, named->comm, COMM_SIZE);
	workspace_credit(flow->workspace, &owner);
	flow->workspace->diagnostics.totals.by_engine[flow->engine] += flow->instructions;
	flow->instructions = 0;
	if (flow->is_thread_guessed) {
		diagnostics_lose(&flow->workspace->diagnostics, LOSS_GUESSED_THREADS, 1);
		diagnostics_warn(
			&flow->workspace->diagnostics,
			"CPU %d: the trace does not say which thread ran, so some of it may be "
			"misattributed; record with context IDs or timestamps",
			flow->cpu);
		flow->is_thread_guessed = false;
	}
}

static struct parked_stack *parking_place(struct flow *flow)
{
	/* Every CPU's idle thread has the number 0. */
	return flow->thread && flow->tid ? &flow->thread->stack : &flow->nameless_stack;
}

/* Breaks the flow. The stack goes to the thread, which may next run on another CPU. */
static void pause_flow(struct flow *flow, enum pause why)
{
	struct workspace *workspace = flow->workspace;
	struct counters *counters = &workspace->counters;
	struct cursor *at = &flow->at;

	if (flow->is_replaying)
		return;
	if (at->node) {
		enum branch_kind pending =
			at->taken ? block_at(counters, at->block)->kind : BRANCH_NONE;

		*parking_place(flow) =
			(struct parked_stack){ call_tree_leave(counters, at->node, pending),
					       workspace->stack_epoch, (uint8_t)why,
					       flow->has_time ? flow->time : 0 };
	}
	flow->is_time_fresh &= !at->block;
	step_end_path(counters, at, 1);
	*at = (struct cursor){ 0 };
	if (workspace->observer)
		workspace->observer->paused(workspace->observer, flow, why);
	flow->knows_next &= why == PAUSE_SWITCH;
}

static void enter_space(struct flow *flow)
{
	const struct trace_context *context = &flow->context;
	struct exec_context where = {
		.process = context->level > 0 ? NULL : flow->process,
		.not_before = flow->has_perf_time ? flow->time : flow->chunk.begin_time,
		.not_after = flow->has_perf_time ? flow->time : flow->chunk.end_time,
		.chunk = flow->chunk.number,
	};

	if (context->level >= 0)
		where.space = (context->is_nonsecure ? SPACE_NONSECURE : SPACE_SECURE) |
			      (context->level == 2 ? SPACE_HYPERVISOR : 0) |
			      (context->level == 3 ? SPACE_MONITOR : 0);
	address_space_enter(&flow->space, &where);
}

/* `pid` stands in if sideband has not named the thread. */
static void set_thread(struct flow *flow, int32_t pid, int32_t tid)
{
	struct tasks *tasks = &flow->workspace->tasks;

	flow->tid = tid;
	flow->thread = tasks_find(tasks, tid);
	flow->pid = flow->thread ? flow->thread->pid : pid;
	flow->process = tasks_find(tasks, flow->pid);
	flow->is_ignored = flow->process && flow->process->is_ignored;
	flow->nameless_stack.epoch = 0;
}

static void switch_thread(struct flow *flow, int32_t pid, int32_t tid)
{
	if (tid != flow->tid) {
		flow_settle(flow);
		pause_flow(flow, PAUSE_SWITCH);
		set_thread(flow, pid, tid);
	}
	flow->is_thread_guessed = false;
}

void flow_begin(struct flow *flow, const struct chunk_facts *chunk)
{
	const struct switch_record *sole =
		switches_sole_thread(&flow->switches, chunk->begin_time, chunk->end_time);
	bool is_own_buffer = chunk->cpu == flow->cpu || chunk->cpu == NO_CPU;

	flow->chunk = *chunk;
	flow->context = (struct trace_context){ .level = -1 };
	flow->has_time = flow->has_perf_time = flow->is_time_fresh = flow->is_replaying =
		flow->knows_next = false;
	flow->is_thread_guessed = !sole && flow->switches.count && chunk->cpu != NO_CPU;
	if (sole && chunk->cpu != NO_CPU)
		set_thread(flow, sole->pid, sole->tid);
	else
		set_thread(flow, chunk->pid, chunk->tid);
	flow->is_thread_guessed |= !sole && !is_own_buffer && chunk->tid != NO_TASK;
	enter_space(flow);
}

void flow_end(struct flow *flow)
{
	flow->is_replaying = false;
	flow_gap(flow);
	flow_settle(flow);
	flow->thread = flow->process = NULL;
}

void flow_gap(struct flow *flow)
{
	if (flow->is_replaying)
		return;
	pause_flow(flow, PAUSE_GAP);
	/* Any thread that is off its CPU may have run here meanwhile. */
	flow->workspace->stack_epoch++;
}

void flow_trace_on(struct flow *flow)
{
	struct flow_observer *observer = flow->workspace->observer;

	/* After an exception it only marks the way back from code that is not being traced. */
	if (flow->at.block || flow->knows_next)
		flow_gap(flow);
	else if (observer && !flow->is_replaying)
		observer->paused(observer, flow, PAUSE_GAP);
}

static bool thread_in_context(const struct flow *flow, int32_t *tid)
{
	enum { ASID_BITS = 8 };
	const struct trace_context *context = &flow->context;

	if (context->has_vmid && tracer_has_thread_in_vmid(&flow->tracer) &&
	    (context->vmid || !context->has_context_id)) {
		*tid = (int32_t)context->vmid;
		return true;
	}
	/* A 32-bit kernel keeps the address space ID in the low bits. */
	*tid = (int32_t)(context->context_id >> (tracer_is_etm4(&flow->tracer) ? 0 : ASID_BITS));
	/* An ID that was never asked for is damage, and no later packet would put it right. */
	return context->has_context_id && tracer_has_thread_in_context_id(&flow->tracer);
}

void flow_context(struct flow *flow, const struct trace_context *context)
{
	struct trace_context *known = &flow->context;
	int32_t tid;

	if (context->level != known->level && flow->at.block)
		pause_flow(flow, PAUSE_SWITCH);
	flow->is_time_fresh = false;
	known->level = context->level;
	known->is_nonsecure = context->is_nonsecure;
	if (context->has_context_id)
		known->context_id = context->context_id;
	if (context->has_vmid)
		known->vmid = context->vmid;
	known->has_context_id |= context->has_context_id;
	known->has_vmid |= context->has_vmid;
	if (thread_in_context(flow, &tid))
		switch_thread(flow, tid == flow->chunk.tid ? flow->chunk.pid : tid, tid);
	enter_space(flow);
}

void flow_timestamp(struct flow *flow, uint64_t ticks)
{
	struct workspace *workspace = flow->workspace;
	int32_t tid;

	/* Zero means that the counter is not running. */
	if (!ticks)
		return;
	flow->has_time = flow->is_time_fresh = true;
	flow->has_perf_time =
		flow->tracer.counts_perf_time && workspace->clock.mult && flow->chunk.is_timed;
	flow->time = flow->has_perf_time ? trace_clock_ns(&workspace->clock, ticks) : ticks;
	if (workspace->observer && !flow->is_replaying)
		workspace->observer->timed(workspace->observer, flow);
	if (!flow->has_perf_time)
		return;
	if (flow->switches.count && !thread_in_context(flow, &tid)) {
		const struct switch_record *record = switches_at(&flow->switches, flow->time);

		if (record)
			switch_thread(flow, record->pid, record->tid);
		flow->is_time_fresh = true;
	}
	enter_space(flow);
}

void flow_exception(struct flow *flow, const uint64_t *return_address)
{
	/* The branch before it did reach its target, though nothing there has run. */
	if (return_address && flow->at.taken)
		flow_execute_range(flow,
				   &(struct range){ *return_address, *return_address, 0,
						    BRANCH_NONE, 0, false, false, false, false });
	pause_flow(flow, PAUSE_EXCEPTION);
}

void flow_exception_return(struct flow *flow, bool is_a64)
{
	/* AArch32 has many instructions for this. A64 has ERET, which has already paused. */
	if (!flow->at.block || flow->is_replaying)
		return;
	if (is_a64)
		flow_disagree_here(flow);
	pause_flow(flow, PAUSE_EXCEPTION);
}

static void count_undecodable(struct flow *flow, uint32_t image)
{
	struct workspace *workspace = flow->workspace;

	if (flow->is_replaying)
		return;
	diagnostics_lose(&workspace->diagnostics, image ? LOSS_NO_IMAGE : LOSS_UNMAPPED, 1);
	workspace->images.slots[image].undecoded++;
	pause_flow(flow, PAUSE_NO_IMAGE);
}

void flow_undecodable(struct flow *flow, uint64_t pc)
{
	uint32_t image = 0;
	const struct region *region = address_space_find(&flow->space, pc, &image);

	if (!flow->is_ignored)
		count_undecodable(flow, region ? region->image : image);
}

static bool has_room_to_resume(struct flow *flow)
{
	const struct counters *counters = &flow->workspace->counters;
	const struct parked_stack *stack = parking_place(flow);

	return stack->epoch != flow->workspace->stack_epoch ||
	       table_room(&counters->call_nodes) / 2 > call_node_at(counters, stack->node)->depth ||
	       counters->call_nodes.count < counters->call_nodes.capacity / 2;
}

const struct region *flow_locate(struct flow *flow, uint64_t pc)
{
	uint32_t image = 0;

	if (flow->is_ignored || flow->is_replaying) {
		flow->knows_next = false;
		return NULL;
	}
	if (flow->workspace->counters.needs_compaction ||
	    (!flow->at.block && !has_room_to_resume(flow)))
		workspace_collect(flow->workspace);
	if (!flow->at.block && !flow->has_perf_time)
		address_space_notice_exec(&flow->space, pc);

	const struct region *region = address_space_find(&flow->space, pc, &image);

	if (!region)
		count_undecodable(flow, image);
	return region;
}

void flow_disagree(struct flow *flow, uint32_t image_number)
{
	struct workspace *workspace = flow->workspace;
	struct image *image = &workspace->images.slots[image_number];

	diagnostics_lose(&workspace->diagnostics, LOSS_DISAGREEMENTS, 1);
	if (!image->has_disagreed)
		diagnostics_warn(
			&workspace->diagnostics,
			"trace and code disagree in %s: the file may not be the build that ran, or "
			"the trace is damaged, so some paths there may never have run",
			image->path);
	image->has_disagreed = true;
}

void flow_disagree_here(struct flow *flow)
{
	flow_disagree(flow, block_at(&flow->workspace->counters, flow->at.block)->image);
}

/* Whether the thread can have run since, in trace that is not in this chunk or not yet decoded. */
static bool is_stale(const struct flow *flow, const struct parked_stack *stack)
{
	const struct task *thread = flow->thread;

	if (stack->epoch != flow->workspace->stack_epoch ||
	    (flow->is_time_fresh && stack->time > flow->time))
		return true;
	if (!thread || flow->chunk.has_all_cpus || thread->moved_at[1] <= flow->chunk.begin_time)
		return false;
	/* It has been to another sink and back. Only a timestamp can show that this was not then.
	 */
	return !flow->has_perf_time || !flow->is_time_fresh ||
	       switches_at(&flow->switches, stack->time) !=
		       switches_at(&flow->switches, flow->time);
}

static void resume_stack(struct flow *flow, const struct block *block)
{
	struct workspace *workspace = flow->workspace;
	struct counters *counters = &workspace->counters;
	struct parked_stack *stack = parking_place(flow);
	uint32_t root = call_tree_root(counters, flow->pid, flow->cpu);
	uint32_t node = 0;

	if (stack->node && !is_stale(flow, stack)) {
		node = call_tree_move(counters, stack->node, root);
		diagnostics_lose(&workspace->diagnostics, LOSS_EVICTED_STACKS, !node);
	}
	stack->epoch = 0;
	flow->at.node = call_tree_resume(counters, root, node, stack->pause, block);
}

bool flow_execute(struct flow *flow, uint32_t number, uint64_t pc, bool taken)
{
	struct workspace *workspace = flow->workspace;
	struct counters *counters = &workspace->counters;
	const struct block *block = block_at(counters, number);
	bool is_plain = true;

	counters->call_site = flow->call_site;

	if (UNLIKELY(flow->knows_next && pc != flow->next_pc && flow->at.block)) {
		flow_disagree_here(flow);
		flow_gap(flow);
	}
	if (UNLIKELY(!flow->at.block)) {
		if (counters->wants_paths)
			resume_stack(flow, block);
		is_plain = false;
	}
	if (UNLIKELY(!taken && block->kind >= BRANCH_JUMP && !(block->flags & BLOCK_CONDITIONAL))) {
		flow_disagree(flow, block->image);
		is_plain = false;
	}
	step(counters, &flow->at, number, taken, 1);
	flow->instructions += block->instructions;
	flow->bias = pc - block->start;
	flow_predict(flow, block);
	if (UNLIKELY(workspace->observer))
		workspace->observer->ran(workspace->observer, flow, block, pc);
	if (UNLIKELY(taken && block->kind == BRANCH_EXCEPTION_RETURN)) {
		pause_flow(flow, PAUSE_EXCEPTION);
		is_plain = false;
	}
	return is_plain;
}
