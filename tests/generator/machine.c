#include "tests/generator/machine.h"

#include "tests/generator/cpu.h"
#include "tests/generator/elf_writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_TICK UINT64_C(2000000000)
#define TICKS_IN_KERNEL 500 /* on either side of anything that makes a record */

struct gen_machine *gen_machine_new(const struct gen_trace_options *options)
{
	struct gen_machine *machine = gen_alloc(sizeof(*machine));

	machine->options = *options;
	machine->ticks = FIRST_TICK;
	return machine;
}

void gen_machine_free(struct gen_machine *machine)
{
	if (!machine)
		return;
	while (machine->threads) {
		struct gen_thread *thread = machine->threads;

		machine->threads = thread->next;
		gen_call_stack_fini(&thread->calls);
		free(thread->space.mappings);
		free(thread->links);
		free(thread);
	}
	for (size_t i = 0; i < machine->cpu_count; i++) {
		gen_bytes_fini(&machine->cpus[i]->encoder.out);
		gen_bytes_fini(&machine->cpus[i]->block_path);
		free(machine->cpus[i]);
	}
	for (size_t i = 0; i < machine->record_count; i++) {
		gen_bytes_fini(&machine->records[i].trace);
		gen_bytes_fini(&machine->records[i].sample);
	}
	for (size_t i = 0; i < machine->image_count; i++)
		gen_image_free(machine->images[i]);
	for (size_t i = 0; i < GEN_MAX_CPUS; i++)
		gen_bytes_fini(&machine->sinks[i].out);
	gen_truth_fini(&machine->truth);
	free(machine->kernel.mappings);
	free(machine->records);
	free(machine->images);
	free(machine);
}

struct gen_cpu *gen_add_cpu(struct gen_machine *machine, unsigned number)
{
	if (machine->cpu_count == GEN_MAX_CPUS)
		gen_die("too many CPUs");

	struct gen_cpu *cpu = gen_alloc(sizeof(*cpu));

	cpu->number = number;
	cpu->sink = machine->options.unformatted ? (unsigned)machine->cpu_count : 0;
	cpu->trace_id = (uint8_t)(0x10 + 2 * number);
	cpu->encoder =
		(struct gen_encoder){ .options = machine->options, .clock = &machine->ticks };
	cpu->armv7 = (struct gen_armv7_encoder){ .protocol = machine->armv7_protocol,
						 .common = &cpu->encoder };
	machine->cpus[machine->cpu_count++] = cpu;
	return cpu;
}

static struct gen_record *add_record(struct gen_machine *machine, enum gen_record_type type,
				     const struct gen_thread *thread)
{
	struct gen_record *record = GEN_APPEND(machine->records, machine->record_count);

	if (!machine->cpu_count)
		gen_add_cpu(machine, 0);
	record->type = type;
	record->ticks = machine->ticks + TICKS_IN_KERNEL;
	record->cpu = thread ? thread->cpu : machine->cpus[0];
	record->pid = thread ? thread->pid : 0;
	record->tid = thread ? thread->tid : 0;
	machine->ticks = record->ticks + TICKS_IN_KERNEL;
	return record;
}

static void set_other(struct gen_record *record, const struct gen_thread *other)
{
	record->other_pid = other ? other->pid : 0;
	record->other_tid = other ? other->tid : 0;
}

static void record_comm(struct gen_thread *thread, enum gen_record_type type, const char *comm)
{
	struct gen_record *record = add_record(thread->machine, type, thread);

	snprintf(record->comm, sizeof(record->comm), "%s", comm);
}

static struct gen_thread *add_thread(struct gen_machine *machine, uint32_t pid, uint32_t tid)
{
	struct gen_thread *thread = gen_alloc(sizeof(*thread));

	*thread = (struct gen_thread){ .machine = machine,
				       .next = machine->threads,
				       .leader = thread,
				       .pid = pid,
				       .tid = tid,
				       .cpu = machine->cpu_count ? machine->cpus[0]
								 : gen_add_cpu(machine, 0) };
	machine->threads = thread;
	if (!machine->first_thread)
		machine->first_thread = thread;
	return thread;
}

struct gen_thread *gen_spawn(struct gen_machine *machine, uint32_t pid, const char *comm)
{
	struct gen_thread *thread = add_thread(machine, pid, pid);

	record_comm(thread, GEN_RECORD_COMM, comm);
	return thread;
}

static struct gen_thread *add_child(struct gen_thread *parent, uint32_t pid, uint32_t tid)
{
	struct gen_thread *child = add_thread(parent->machine, pid, tid);

	gen_enter_kernel(parent);
	child->cpu = parent->cpu;
	child->pc = parent->pc;
	set_other(add_record(parent->machine, GEN_RECORD_FORK, child), parent);
	return child;
}

struct gen_thread *gen_fork(struct gen_thread *parent, uint32_t pid)
{
	struct gen_thread *child = add_child(parent, pid, pid);
	const struct gen_space *space = &parent->leader->space;

	for (size_t i = 0; i < space->count; i++)
		*GEN_APPEND(child->space.mappings, child->space.count) = space->mappings[i];
	for (size_t i = 0; i < parent->link_count; i++)
		gen_push_link(child, parent->links[i]);
	return child;
}

struct gen_thread *gen_clone(struct gen_thread *parent, uint32_t tid)
{
	struct gen_thread *child = add_child(parent, parent->pid, tid);

	child->leader = parent->leader;
	return child;
}

void gen_exec(struct gen_thread *thread, const char *comm)
{
	gen_enter_kernel(thread);
	thread->leader->space.count = 0;
	thread->link_count = 0;
	gen_call_stack_forget(&thread->calls);
	record_comm(thread, GEN_RECORD_EXEC, comm);
}

void gen_sample_stack(struct gen_thread *thread, const char *link, const char *chain)
{
	enum { CONTEXT_USER = -512, ABI_64 = 2 };
	char *labels = gen_format("%s", chain), *rest = labels;
	struct gen_bytes addresses = { 0 };

	gen_take_exception(thread, GEN_EXCEPTION_IRQ, 0);
	gen_put_number(&addresses, (uint64_t)CONTEXT_USER, 8);
	gen_put_number(&addresses, thread->pc, 8);
	for (const char *label; (label = strtok_r(rest, " ", &rest));)
		gen_put_number(&addresses, gen_address_of(thread, label), 8);

	struct gen_bytes *sample = &add_record(thread->machine, GEN_RECORD_STACK, thread)->sample;

	gen_put_number(sample, addresses.size / 8, 8);
	gen_put(sample, addresses.data, addresses.size);
	gen_put_number(sample, ABI_64, 8);
	gen_put_number(sample, gen_address_of(thread, link) | thread->link_signature, 8);
	gen_bytes_fini(&addresses);
	free(labels);
}

void gen_deschedule(struct gen_thread *thread)
{
	gen_enter_kernel(thread);
	if (thread->cpu->thread == thread)
		gen_record_switch(thread->cpu, NULL);
}

void gen_exit(struct gen_thread *thread)
{
	gen_enter_kernel(thread);
	set_other(add_record(thread->machine, GEN_RECORD_EXIT, thread), thread->leader);
	gen_deschedule(thread);
}

static void add_mapping(struct gen_machine *machine, struct gen_space *space,
			struct gen_image *image, uint64_t bias)
{
	size_t known = 0;

	*GEN_APPEND(space->mappings, space->count) = (struct gen_mapping){ image, bias };
	while (known < machine->image_count && machine->images[known] != image)
		known++;
	if (known == machine->image_count)
		*GEN_APPEND(machine->images, machine->image_count) = image;
}

struct gen_image *gen_map(struct gen_thread *thread, struct gen_image *image, uint64_t bias)
{
	gen_enter_kernel(thread);
	add_mapping(thread->machine, &thread->leader->space, image, bias);
	add_record(thread->machine, GEN_RECORD_MAP, thread)->mapping =
		(struct gen_mapping){ image, bias };
	return image;
}

struct gen_image *gen_map_kernel(struct gen_machine *machine, struct gen_image *image,
				 uint64_t bias)
{
	struct gen_record *record = add_record(machine, GEN_RECORD_MAP, NULL);

	record->pid = GEN_KERNEL_PID;
	record->mapping = (struct gen_mapping){ image, bias };
	add_mapping(machine, &machine->kernel, image, bias);
	return image;
}

void gen_record_switch(struct gen_cpu *cpu, struct gen_thread *next)
{
	struct gen_thread *previous = cpu->thread;

	if (previous)
		set_other(add_record(previous->machine, GEN_RECORD_SWITCH_OUT, previous), next);
	if (next)
		set_other(add_record(next->machine, GEN_RECORD_SWITCH_IN, next), previous);
	cpu->thread = next;
}

void gen_migrate(struct gen_thread *thread, struct gen_cpu *cpu)
{
	if (cpu != thread->cpu)
		gen_deschedule(thread);
	thread->cpu = cpu;
}

/* Bytes reach a shared sink in the order in which CPUs made them. */
static void activate(struct gen_machine *machine, struct gen_cpu *cpu)
{
	struct gen_cpu *previous = machine->active;

	machine->active = cpu;
	for (size_t i = 0; previous != cpu && i < machine->cpu_count; i++) {
		struct gen_cpu *source = machine->cpus[i];
		struct gen_formatter *sink = &machine->sinks[source->sink];
		struct gen_bytes *out = &source->encoder.out;

		if (machine->options.unformatted)
			gen_put(&sink->out, out->data, out->size);
		else
			gen_formatter_put(sink, source->trace_id, out->data, out->size);
		out->size = 0;
	}
}

struct gen_cpu *gen_schedule(struct gen_thread *thread)
{
	struct gen_cpu *cpu = thread->cpu;

	activate(thread->machine, cpu);
	if (cpu->thread != thread) {
		if (cpu->thread)
			gen_enter_kernel(cpu->thread);
		gen_record_switch(cpu, thread);
	}
	return cpu;
}

/* The record goes to the last CPU of the sink, as the kernel gives it to the last that stops. */
static void drain_sink(struct gen_machine *machine, const struct gen_cpu *cpu, unsigned aux_flags)
{
	struct gen_formatter *sink = &machine->sinks[cpu->sink];

	gen_formatter_flush(sink);
	if (!sink->out.size)
		return;

	struct gen_record *record = add_record(machine, GEN_RECORD_TRACE, cpu->thread);

	record->cpu = cpu;
	record->aux_flags = aux_flags;
	record->trace = sink->out;
	sink->out = (struct gen_bytes){ 0 };
}

void gen_drain(struct gen_machine *machine, unsigned aux_flags)
{
	for (size_t i = 0; i < machine->cpu_count; i++) {
		gen_cpu_cut_trace(machine->cpus[i]);
		gen_encode_disable(&machine->cpus[i]->encoder);
		machine->cpus[i]->armv7.synced = false;
	}
	for (struct gen_thread *thread = machine->threads; thread; thread = thread->next)
		gen_call_stack_forget(&thread->calls);
	machine->active = machine->cpus[0];
	activate(machine, NULL);
	for (size_t i = machine->cpu_count; i--;)
		drain_sink(machine, machine->cpus[i], aux_flags);
}

void gen_finish(struct gen_machine *machine)
{
	gen_drain(machine, 0);
	gen_truth_finish(&machine->truth);
}

void gen_save_images(const struct gen_machine *machine, const char *sysroot)
{
	for (size_t i = 0; i < machine->image_count; i++) {
		const struct gen_image *image = machine->images[i];

		if (image->unreadable)
			continue;
		if (image->path[0] == '/')
			gen_elf_save(image, GEN_ELF_COMPLETE, sysroot, NULL);
		else if (!strcmp(image->path, GEN_KERNEL_PATH))
			gen_elf_save(image, GEN_ELF_COMPLETE, sysroot, "/vmlinux");
	}
}

struct gen_record *gen_trace_record(const struct gen_machine *machine, size_t number)
{
	for (size_t i = 0; i < machine->record_count; i++)
		if (machine->records[i].type == GEN_RECORD_TRACE && !number--)
			return &machine->records[i];
	gen_die("there are not that many trace records");
}

uint64_t gen_address_of(const struct gen_thread *thread, const char *label)
{
	const struct gen_space *spaces[] = { &thread->leader->space, &thread->machine->kernel };

	for (size_t i = 0; i < GEN_LENGTH(spaces); i++) {
		for (size_t at = spaces[i]->count; at--;) {
			const struct gen_mapping *mapping = &spaces[i]->mappings[at];
			const struct gen_symbol *symbol = gen_image_symbol(mapping->image, label);

			if (symbol)
				return symbol->address + mapping->bias;
		}
	}
	gen_die("thread %u has no label %s", thread->tid, label);
}

const struct gen_instruction *gen_instruction_at(const struct gen_thread *thread, uint64_t address)
{
	const struct gen_space *space =
		address >> 63 ? &thread->machine->kernel : &thread->leader->space;

	for (size_t at = space->count; at--;) {
		const struct gen_mapping *mapping = &space->mappings[at];
		const struct gen_instruction *instruction =
			gen_image_instruction(mapping->image, address - mapping->bias);

		if (instruction)
			return instruction;
	}
	return NULL;
}
