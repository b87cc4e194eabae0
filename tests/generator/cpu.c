#include "tests/generator/cpu.h"

#include <inttypes.h>
#include <stdio.h>

const struct gen_instruction *gen_fetch(const struct gen_thread *thread)
{
	const struct gen_instruction *instruction = gen_instruction_at(thread, thread->pc);

	if (!instruction)
		gen_die("thread %u has no code at %#" PRIx64, thread->tid, thread->pc);
	return instruction;
}

/* Past the end of the code, the instruction set is that of the last instruction. */
static struct gen_place place_of(const struct gen_thread *thread, uint64_t address)
{
	const struct gen_instruction *instruction = gen_instruction_at(thread, address);
	bool at_el2 = thread->cpu->encoder.options.thread_id == GEN_TID_IN_VMID;

	for (uint64_t back = 2; !instruction && back <= 4; back += 2)
		instruction = gen_instruction_at(thread, address - back);
	return (struct gen_place){ .address = address,
				   .isa = instruction ? instruction->isa : GEN_A64,
				   .exception_level = address >> 63 ? 1U + at_el2 : 0,
				   .tid = thread->tid };
}

void gen_push_link(struct gen_thread *thread, uint64_t address)
{
	if (thread->link_count == thread->link_capacity)
		thread->links = gen_grow(thread->links, thread->link_capacity++, sizeof(address));
	thread->links[thread->link_count++] = address;
}

static uint64_t pop_link(struct gen_thread *thread)
{
	if (!thread->link_count)
		gen_die("thread %u has nowhere to return to from %#" PRIx64, thread->tid,
			thread->pc);
	return thread->links[--thread->link_count];
}

/* A jump into a function that has a call in progress abandons that call, and all inside it. */
static void unwind_links(struct gen_thread *thread, const struct gen_instruction *to)
{
	for (size_t i = thread->link_count; i--;) {
		const struct gen_instruction *link = gen_instruction_at(thread, thread->links[i]);

		if (link && link->function == to->function) {
			thread->link_count = i;
			return;
		}
	}
}

static void settle_edge(struct gen_cpu *cpu, bool at_boundary)
{
	if (cpu->branch && cpu->branch_target)
		gen_truth_add_edge(&cpu->thread->machine->truth, cpu->branch, cpu->branch_target,
				   at_boundary);
	cpu->branch = NULL;
}

static void count_by_number(struct gen_counts *counts, unsigned number, uint64_t count)
{
	char key[16];

	snprintf(key, sizeof(key), "%u", number);
	gen_counts_add(counts, key, count);
}

/* The trace now shows what has run since the last atom or exception. */
static void retire(struct gen_cpu *cpu)
{
	struct gen_thread *thread = cpu->thread;
	struct gen_truth *truth = &thread->machine->truth;
	const struct gen_instruction *at = cpu->first;
	uint64_t total = 0;

	settle_edge(cpu, !at);
	cpu->first = NULL;
	if (!at || at->image->unreadable)
		return;
	while (at <= cpu->last) {
		const struct gen_instruction *first = at, *last = at;
		uint64_t count = 0;

		for (; at <= cpu->last && at->function == first->function; at = gen_following(at)) {
			last = at;
			count++;
		}
		gen_truth_add_range(truth, &cpu->block_path, first, last);
		gen_call_stack_execute(&thread->calls, &truth->call_paths, first, count);
		total += count;
	}
	count_by_number(&truth->cpus, cpu->number, total);
	count_by_number(&truth->processes, thread->pid, total);
}

static void end_block_path(struct gen_cpu *cpu)
{
	gen_truth_end_path(&cpu->thread->machine->truth, &cpu->block_path);
}

void gen_cpu_cut_trace(struct gen_cpu *cpu)
{
	if (!cpu->tracing)
		return;
	settle_edge(cpu, true);
	end_block_path(cpu);
	gen_encode_timestamp(&cpu->encoder);
	gen_encode_flush(&cpu->encoder);
	gen_armv7_flush(&cpu->armv7);
	cpu->first = NULL;
	cpu->tracing = false;
}

static struct gen_cpu *start_running(struct gen_thread *thread)
{
	struct gen_cpu *cpu = gen_schedule(thread);

	if (!cpu->tracing && !cpu->suspended) {
		struct gen_place place = place_of(thread, thread->pc);

		if (cpu->armv7.protocol)
			gen_armv7_start(&cpu->armv7, &place, false);
		else
			gen_encode_start(&cpu->encoder, &place);
		cpu->tracing = true;
	}
	return cpu;
}

static void raise_exception(struct gen_thread *thread, enum gen_exception type, uint64_t handler)
{
	struct gen_cpu *cpu = thread->cpu;
	struct gen_place from = place_of(thread, thread->pc), to = place_of(thread, handler);

	if (cpu->tracing) {
		/* The exception's address shows where the last branch went, even a call. */
		if (cpu->branch && cpu->branch_target && !cpu->branch_target->image->unreadable)
			gen_call_stack_execute(&thread->calls, &thread->machine->truth.call_paths,
					       cpu->branch_target, 0);
		settle_edge(cpu, false);
		retire(cpu);
		end_block_path(cpu);
		if (cpu->armv7.protocol)
			gen_armv7_exception(&cpu->armv7, type, handler ? &to : NULL);
		else
			gen_encode_exception(&cpu->encoder, type, &from, handler ? &to : NULL);
		if (handler)
			gen_call_stack_push(&thread->calls, thread->pc);
		cpu->tracing = handler != 0;
	}
	if (handler) {
		gen_push_link(thread, thread->pc);
		thread->pc = handler;
	}
}

void gen_take_exception(struct gen_thread *thread, enum gen_exception type, uint64_t handler)
{
	start_running(thread);
	raise_exception(thread, type, handler);
}

void gen_enter_kernel(struct gen_thread *thread)
{
	if (thread->cpu->thread != thread || thread->pc >> 63)
		return;
	gen_schedule(thread);
	raise_exception(thread, GEN_EXCEPTION_IRQ, 0);
}

void gen_deliver_signal(struct gen_thread *thread, uint64_t handler)
{
	gen_enter_kernel(thread);
	thread->interrupted_pc = thread->pc;
	gen_call_stack_push(&thread->calls, thread->pc);
	thread->pc = handler;
}

void gen_return_from_signal(struct gen_thread *thread)
{
	gen_enter_kernel(thread);
	thread->pc = thread->interrupted_pc;
	if (!gen_call_stack_return(&thread->calls, thread->pc))
		gen_call_stack_forget(&thread->calls);
}

static uint64_t syscall_handler(const struct gen_thread *thread)
{
	const struct gen_space *kernel = &thread->machine->kernel;

	if (kernel->count && gen_image_symbol(kernel->mappings[0].image, "vector"))
		return gen_address_of(thread, "vector");
	return 0;
}

/* Whether an indirect jump leaves its function for the middle of another, as longjmp does. */
static bool is_long_jump(const struct gen_instruction *from, const struct gen_instruction *to)
{
	return to && to->function && to->function != from->function &&
	       to->function->address != to->address;
}

static uint64_t destination(struct gen_thread *thread, const struct gen_instruction *instruction,
			    bool taken, uint64_t target)
{
	uint64_t after = thread->pc + instruction->size;
	uint64_t direct = thread->pc + instruction->target - instruction->address;
	const struct gen_instruction *to = target ? gen_instruction_at(thread, target) : NULL;

	switch (instruction->kind) {
	case GEN_CONDITIONAL:
		return taken ? direct : after;
	case GEN_JUMP:
		return direct;
	case GEN_CALL:
	case GEN_INDIRECT_CALL:
		gen_push_link(thread, after);
		return instruction->kind == GEN_CALL ? direct : target;
	case GEN_INDIRECT_JUMP:
		if (is_long_jump(instruction, to))
			unwind_links(thread, to);
		return target;
	case GEN_RETURN:
	case GEN_EXCEPTION_RETURN:
		if (to)
			unwind_links(thread, to);
		return target ? target : pop_link(thread);
	default:
		return after;
	}
}

static void follow_calls(struct gen_thread *thread, const struct gen_instruction *from,
			 const struct gen_instruction *to, uint64_t after)
{
	struct gen_call_stack *calls = &thread->calls;
	bool returns = from->kind == GEN_RETURN || from->kind == GEN_EXCEPTION_RETURN;

	if (from->kind == GEN_CALL || from->kind == GEN_INDIRECT_CALL)
		gen_call_stack_push(calls, after);
	else if (returns && gen_call_stack_return(calls, thread->pc))
		return;
	else if (returns && to && to->function && to->function->address == to->address &&
		 calls->depth)
		gen_call_stack_replace(calls);
	else if ((returns || (from->kind == GEN_INDIRECT_JUMP && is_long_jump(from, to))) &&
		 !(to && gen_call_stack_unwind(calls, to->function)))
		gen_call_stack_forget(calls);
}

static void trace_waypoint(struct gen_thread *thread, const struct gen_instruction *instruction,
			   bool taken, uint64_t after)
{
	struct gen_cpu *cpu = thread->cpu;
	struct gen_place following = place_of(thread, after), next = place_of(thread, thread->pc);
	const struct gen_instruction *to = gen_instruction_at(thread, thread->pc);

	retire(cpu);
	if (cpu->armv7.protocol)
		gen_armv7_waypoint(&cpu->armv7, instruction->kind, taken, &following, &next);
	else
		gen_encode_waypoint(&cpu->encoder, instruction->kind, taken, &following, &next);
	follow_calls(thread, instruction, to, after);
	if (!taken || instruction->kind == GEN_BARRIER || instruction->kind == GEN_WAIT)
		return;
	/* Like an exception, the return from one is not an edge. */
	cpu->branch = instruction->kind == GEN_EXCEPTION_RETURN ? NULL : instruction;
	cpu->branch_target = to;
	if (instruction->kind != GEN_JUMP && instruction->kind != GEN_CONDITIONAL)
		end_block_path(cpu);
}

void gen_count_cycles(struct gen_cpu *cpu, unsigned threshold, unsigned timestamp_period)
{
	cpu->cycles = (struct gen_cycle_counter){ .threshold = threshold,
						  .timestamp_period = timestamp_period };
	cpu->cycles_an_instruction = 1;
	cpu->encoder.cycles = &cpu->cycles;
}

void gen_step(struct gen_thread *thread, bool taken, uint64_t target)
{
	const struct gen_instruction *instruction = gen_fetch(thread);
	enum gen_kind kind = instruction->kind;
	struct gen_cpu *cpu = start_running(thread);
	uint64_t after = thread->pc + instruction->size;

	thread->machine->ticks++;
	cpu->cycles.now += cpu->cycles_an_instruction;
	thread->pc = destination(thread, instruction, taken, target);
	if (cpu->tracing) {
		cpu->first = cpu->first ? cpu->first : instruction;
		cpu->last = instruction;
		if (cpu->armv7.protocol &&
		    (kind == GEN_PLAIN || kind == GEN_SYSCALL || kind == GEN_WAIT)) {
			struct gen_place place = place_of(thread, after - instruction->size);

			gen_armv7_plain(&cpu->armv7, 1, &place);
		}
	} else {
		gen_call_stack_forget(&thread->calls);
	}
	if (kind == GEN_SYSCALL)
		raise_exception(thread, GEN_EXCEPTION_CALL, syscall_handler(thread));
	else if (cpu->tracing && kind != GEN_PLAIN &&
		 (kind != GEN_WAIT || (cpu->encoder.options.ete && !cpu->armv7.protocol)))
		trace_waypoint(thread, instruction, taken || kind != GEN_CONDITIONAL, after);
}

static struct gen_cpu *at_waypoint(struct gen_thread *thread)
{
	struct gen_cpu *cpu = start_running(thread);

	if (cpu->first)
		gen_die("thread %u is not just after a waypoint", thread->tid);
	return cpu;
}

void gen_switch_in_kernel(struct gen_thread *from, struct gen_thread *to)
{
	struct gen_cpu *cpu = at_waypoint(from);
	struct gen_place place = place_of(to, from->pc);

	settle_edge(cpu, false);
	end_block_path(cpu);
	gen_encode_timestamp(&cpu->encoder);
	gen_migrate(to, cpu);
	gen_record_switch(cpu, to);
	to->pc = from->pc;
	gen_encode_context(&cpu->encoder, &place);
}

void gen_trace_sync(struct gen_thread *thread)
{
	struct gen_place place = place_of(thread, thread->pc);
	struct gen_cpu *cpu = at_waypoint(thread);

	if (cpu->armv7.protocol)
		gen_armv7_start(&cpu->armv7, &place, true);
	else
		gen_encode_sync(&cpu->encoder, &place);
}

void gen_trace_off(struct gen_thread *thread)
{
	gen_cpu_cut_trace(gen_schedule(thread));
	gen_call_stack_forget(&thread->calls);
	thread->cpu->suspended = true;
}

void gen_trace_overflow(struct gen_thread *thread)
{
	gen_trace_off(thread);
	thread->cpu->armv7.overflowed = true;
	if (thread->cpu->encoder.synced)
		gen_encode_overflow(&thread->cpu->encoder);
}

void gen_trace_on(struct gen_thread *thread)
{
	thread->cpu->suspended = false;
}
