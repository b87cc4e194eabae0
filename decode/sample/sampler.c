#include "decode/sample/sampler.h"

#include <stdlib.h>

#include "decode/flow/range.h"

struct cpu_sampler {
	struct cpu_sampler *next;
	uint64_t position, due, last_sampled;
	bool is_tracing;
	/* The last instruction that ran, and what is still to be said about it. */
	struct sample held;
	bool is_period_due, is_interrupted;
	struct sampled_branch
		*branches; /* twice the depth, filled backwards, so the newest are one array */
	uint32_t newest, branch_count;
	struct code_location *callers;
};

static struct cpu_sampler *state_of(struct sampler *sampler, struct flow *flow)
{
	const struct sampler_settings *settings = &sampler->settings;
	size_t branches = 2 * (size_t)settings->last_branches;
	struct cpu_sampler *cpu = flow->observer_state;

	if (cpu)
		return cpu;
	cpu = calloc(1, sizeof(*cpu) + branches * sizeof(struct sampled_branch) +
				settings->callers * sizeof(struct code_location));
	sampler->is_short_of_memory |= !cpu;
	if (!cpu)
		return NULL;
	cpu->branches = (struct sampled_branch *)(cpu + 1);
	cpu->callers = (struct code_location *)(cpu->branches + branches);
	cpu->newest = (uint32_t)branches;
	cpu->next = sampler->cpus;
	sampler->cpus = flow->observer_state = cpu;
	return cpu;
}

static void push_branch(struct cpu_sampler *cpu, uint32_t depth,
			const struct sampled_branch *branch)
{
	if (!depth)
		return;
	if (!cpu->newest) {
		memcpy(cpu->branches + depth, cpu->branches, depth * sizeof(*branch));
		cpu->newest = depth;
	}
	cpu->branches[--cpu->newest] = *branch;
	cpu->branch_count += cpu->branch_count < depth;
}

static void deliver(const struct sampler *sampler, const struct sample *sample)
{
	if (!sampler->consumer->sample(sampler->consumer, sample))
		diagnostics_lose(sample->images->diagnostics, LOSS_DROPPED_SAMPLES, 1);
}

static void emit_periodic(struct sampler *sampler, struct cpu_sampler *cpu, struct sample sample)
{
	sample.period = sample.position - cpu->last_sampled;
	sample.branches = cpu->branches + cpu->newest;
	sample.branch_count = cpu->branch_count;
	cpu->last_sampled = sample.position;
	deliver(sampler, &sample);
}

static void emit_branch(struct sampler *sampler, struct sample sample, unsigned flags)
{
	sample.is_branch = true;
	sample.period = 1;
	sample.flags = flags;
	sample.caller_count = 0;
	if (flags & sampler->settings.branch_flags)
		deliver(sampler, &sample);
}

/* Says all about the held instruction. `target` is where it led if it was a taken branch. */
static void release(struct sampler *sampler, struct cpu_sampler *cpu,
		    const struct code_location *target)
{
	struct sample *held = &cpu->held;
	bool is_taken = held->flags & FLAG_TAKEN;

	held->target = is_taken ? *target : (struct code_location){ 0 };
	if (cpu->is_period_due)
		emit_periodic(sampler, cpu, *held);
	if (is_taken)
		emit_branch(sampler, *held, held->flags);
	if (held->target.image)
		push_branch(cpu, sampler->settings.last_branches,
			    &(struct sampled_branch){ held->at, *target });
	cpu->is_period_due = false;
	held->flags = 0;
	held->target = (struct code_location){ 0 };
}

static struct code_location place_of(struct address_space *space, uint64_t pc)
{
	uint32_t image;
	const struct region *region = address_space_find(space, pc, &image);

	return region ? (struct code_location){ pc, pc - region->bias, region->image }
		      : (struct code_location){ 0 };
}

static void collect_callers(const struct sampler *sampler, struct cpu_sampler *cpu,
			    struct flow *flow)
{
	uint64_t sites[SAMPLE_MAX_STACK];
	struct address_space space = flow->space;
	struct exec_context where = space.where;

	/* The stack of a thread in the kernel goes on in its process. */
	where.process = flow->thread.process;
	if (sampler->settings.callers && where.process != space.where.process)
		address_space_enter(&space, &where);
	cpu->held.callers = cpu->callers;
	cpu->held.caller_count = cpu_stack_sites(
		&flow->stack, sites, (uint32_t)min64(sampler->settings.callers, COUNT_OF(sites)));
	for (uint32_t i = 0; i < cpu->held.caller_count; i++)
		cpu->callers[i] = place_of(&space, sites[i]);
}

static struct sample sample_for(struct flow *flow)
{
	const struct task *thread = flow->thread.task ? flow->thread.task : flow->thread.process;
	struct sample sample = { .cpu = flow->cpu,
				 .pid = flow->thread.pid,
				 .tid = flow->thread.tid,
				 .mapped_at = flow->space.mapping_set.cutoff,
				 .images = flow->images };

	if (thread) {
		bool is_before_exec = flow->space.where.process == thread &&
				      flow->space.mapping_set.exec_time < thread->latest.exec_time;

		memcpy(sample.comm, is_before_exec ? thread->comm_before_exec : thread->comm,
		       COMM_SIZE);
	}
	return sample;
}

static unsigned flags_of(const struct block *block, bool taken)
{
	static const uint8_t by_kind[BRANCH_KINDS] = {
		[BRANCH_CALL] = FLAG_CALL,
		[BRANCH_INDIRECT_CALL] = FLAG_CALL,
		[BRANCH_RETURN] = FLAG_RETURN,
		[BRANCH_EXCEPTION_RETURN] = FLAG_RETURN | FLAG_EXCEPTION,
	};

	if (!branch_can_be_taken(block->kind))
		return 0;
	return FLAG_BRANCH | by_kind[block->kind] | (taken ? FLAG_TAKEN : 0U) |
	       (block->is_conditional ? FLAG_CONDITIONAL : 0U);
}

static void arrive(struct sampler *sampler, struct cpu_sampler *cpu, struct flow *flow,
		   const struct code_location *place)
{
	release(sampler, cpu, place);
	if (cpu->is_interrupted) {
		cpu->held.target = *place;
		emit_branch(sampler, cpu->held, FLAG_EXCEPTION);
		cpu->is_interrupted = false;
	}
	if (cpu->held.tid != flow->thread.tid)
		cpu->branch_count = 0;
}

static void move_to(struct sample *sample, const struct block *block, uint64_t pc, uint64_t offset,
		    uint64_t position)
{
	sample->at = (struct code_location){ pc + offset, block->start + offset, block->image };
	sample->position = position;
}

/* Samples the block's instructions that are due, but for the last, which is only marked. */
static void sample_periods(struct sampler *sampler, struct cpu_sampler *cpu, struct flow *flow,
			   const struct block *block, uint64_t pc)
{
	uint64_t end = cpu->position + block->instructions, offset = 0;

	collect_callers(sampler, cpu, flow);
	for (uint64_t position = cpu->position + 1; cpu->due < end; position++) {
		if (position == cpu->due) {
			move_to(&cpu->held, block, pc, offset, position);
			emit_periodic(sampler, cpu, cpu->held);
			cpu->due =
				sampler->consumer->next_due(sampler->consumer, flow->cpu, position);
		}
		offset += block_instruction_size(cpu->held.images, block, block->start + offset);
	}
	cpu->is_period_due = cpu->due == end;
	if (cpu->is_period_due)
		cpu->due = sampler->consumer->next_due(sampler->consumer, flow->cpu, end);
}

static void on_ran(struct flow_observer *observer, struct flow *flow, const struct block *block,
		   uint64_t pc)
{
	struct sampler *sampler = CONTAINER_OF(observer, struct sampler, observer);
	struct cpu_sampler *cpu = state_of(sampler, flow);

	if (!cpu)
		return;
	arrive(sampler, cpu, flow, &(struct code_location){ pc, block->start, block->image });
	if (!block->size)
		return;
	cpu->held = sample_for(flow);
	sampler->cpu_count += !cpu->position;
	if (!cpu->is_tracing) {
		move_to(&cpu->held, block, pc, 0, cpu->position + 1);
		emit_branch(sampler, cpu->held, FLAG_TRACE_BEGIN);
		cpu->is_tracing = true;
	}
	if (cpu->due <= cpu->position)
		cpu->due = sampler->consumer->next_due(sampler->consumer, flow->cpu, cpu->position);
	if (cpu->due <= cpu->position + block->instructions)
		sample_periods(sampler, cpu, flow, block, pc);
	cpu->position += block->instructions;
	move_to(&cpu->held, block, pc, block->size - block->last_size, cpu->position);
	cpu->held.flags = flags_of(block, flow->at.taken);
}

static void on_paused(struct flow_observer *observer, struct flow *flow, enum pause why)
{
	struct sampler *sampler = CONTAINER_OF(observer, struct sampler, observer);
	struct cpu_sampler *cpu = flow->observer_state;

	if (!cpu || !cpu->is_tracing || why == PAUSE_SWITCH)
		return;
	/* The return from an exception is a branch, and waits for its target like any other. */
	if (why == PAUSE_EXCEPTION && (cpu->held.flags & FLAG_EXCEPTION))
		return;

	/* A direct branch's target is in the code, even if the trace never gets there. */
	struct code_location target = flow->knows_next ? place_of(&flow->space, flow->next_pc)
						       : (struct code_location){ 0 };

	if (why == PAUSE_NO_IMAGE)
		target = (struct code_location){ .pc = flow->unreadable_pc };
	release(sampler, cpu, &target);
	if (why == PAUSE_EXCEPTION) {
		cpu->is_interrupted = true;
		return;
	}
	emit_branch(sampler, cpu->held,
		    FLAG_TRACE_END | (cpu->is_interrupted ? FLAG_EXCEPTION : 0U));
	cpu->is_tracing = cpu->is_interrupted = false;
	cpu->branch_count = 0;
}

static void on_timed(struct flow_observer *observer, struct flow *flow)
{
	struct sampler *sampler = CONTAINER_OF(observer, struct sampler, observer);
	const struct cpu_sampler *cpu = flow->observer_state;

	if (sampler->consumer->timestamp)
		sampler->consumer->timestamp(
			sampler->consumer,
			&(struct sample_timestamp){ flow->cpu, cpu ? cpu->position : 0,
						    flow->time.now, flow->time.is_perf_time });
}

void sampler_start(struct sampler *sampler, const struct sample_request *request)
{
	if (!sampler->consumer)
		*sampler = (struct sampler){ .observer = { on_ran, on_paused, on_timed,
							   request->settings.callers },
					     .settings = request->settings,
					     .consumer = request->consumer };
	for (struct cpu_sampler *cpu = sampler->cpus; cpu; cpu = cpu->next) {
		cpu->due = 0;
		cpu->last_sampled = cpu->position;
	}
}

void sampler_fini(struct sampler *sampler)
{
	for (struct cpu_sampler *next; sampler->cpus; sampler->cpus = next) {
		next = sampler->cpus->next;
		free(sampler->cpus);
	}
}
