#include "tests/generator/random_run.h"

#include <stdlib.h>
#include <string.h>

#define LABELS_PER_FUNCTION 6
#define FUNCTIONS_PER_PROGRAM 12
#define LONGEST_SLICE 600

#define PICK(random, array) ((array)[gen_random_below(random, GEN_LENGTH(array))])

struct source {
	struct gen_bytes text;
	struct gen_random *random;
	unsigned functions;
	enum gen_isa isa;
};

/* Picks among the names before the "" for A64, and among those after it for A32 and T32. */
static const char *spelling(struct source *source, const char *const *names, unsigned count)
{
	unsigned wide = 0;

	while (*names[wide])
		wide++;
	if (source->isa == GEN_A64)
		return names[gen_random_below(source->random, wide)];
	return names[wide + 1 + gen_random_below(source->random, count - wide - 1)];
}

#define SPELLING(source, ...)                                  \
	spelling(source, (const char *const[]){ __VA_ARGS__ }, \
		 sizeof((const char *const[]){ __VA_ARGS__ }) / sizeof(char *))

/* In a 32-bit program, every fourth function is in the other instruction set. */
static const char *isa_of(const struct source *source, unsigned function)
{
	if (source->isa == GEN_A64)
		return "a64";
	return (source->isa == GEN_T32) == (function % 4 == 3) ? "a32" : "t32";
}

/* A number above `low` and below `limit`. */
static unsigned later(struct gen_random *random, unsigned low, unsigned limit)
{
	return low + 1 + gen_random_below(random, limit - low - 1);
}

/* Only conditional branches go backwards, and calls go to later functions, so all calls end. */
static void put_ending(struct source *source, unsigned function, unsigned label)
{
	struct gen_random *random = source->random;
	struct gen_bytes *text = &source->text;
	unsigned choice = gen_random_below(random, function + 1 < source->functions ? 13 : 9);

	if (choice < 6) {
		const char *name =
			SPELLING(source, "b.ne", "b.eq", "cbz", "cbnz", "tbz", "tbnz", "", "b.ne");

		gen_put_text(text, "%s .%u_%u\n", name, function,
			     gen_random_below(random, LABELS_PER_FUNCTION));
	} else if (choice == 6) {
		gen_put_text(text, "b .%u_%u\n", function,
			     later(random, label, LABELS_PER_FUNCTION));
	} else if (choice == 7) {
		gen_put_text(text, "%s\n",
			     SPELLING(source, "br", "braa", "brabz", "", "br", "table"));
	} else if (choice == 8) {
		gen_put_text(text, "%s\n",
			     SPELLING(source, "svc", "isb", "wfe", "dsb", "bti", "", "svc", "isb",
				      "wfe", "dsb"));
	} else if (choice == 9) {
		gen_put_text(text, "%s\n", SPELLING(source, "blr", "blraa", "blrabz", "", "blr"));
	} else {
		gen_put_text(text, "bl f%u\n", later(random, function, source->functions));
	}
}

static void put_function(struct source *source, unsigned function)
{
	struct gen_random *random = source->random;
	const char *isa = isa_of(source, function);

	gen_put_text(&source->text, "%s; f%u: %s\n", isa, function, *isa == 't' ? "nop.w" : "nop");
	for (unsigned label = 0; label < LABELS_PER_FUNCTION; label++) {
		gen_put_text(&source->text, ".%u_%u: nop %u\n", function, label,
			     gen_random_below(random, 6));
		if (label + 1 < LABELS_PER_FUNCTION)
			put_ending(source, function, label);
	}

	unsigned tail = function + 1 < source->functions && !gen_random_below(random, 5)
				? later(random, function, source->functions)
				: 0;

	if (tail && !strcmp(isa, isa_of(source, tail)))
		gen_put_text(&source->text, "b f%u\n", tail);
	else
		gen_put_text(&source->text, "%s\n",
			     SPELLING(source, "ret", "ret", "retaa", "retab", "", "ret", "pop",
				      "ldr.pc", "ldm.frame"));
}

struct gen_image *gen_random_image(struct gen_random *random, const char *path, uint64_t address,
				   unsigned functions, enum gen_isa isa)
{
	struct source source = { .random = random, .functions = functions, .isa = isa };

	gen_put_text(&source.text, "%s; main: nop 2; .again: blr; bl f0; b .again\n",
		     isa_of(&source, 0));
	for (unsigned function = 0; function < functions; function++)
		put_function(&source, function);
	gen_put_string(&source.text, ".end: nop 2"); /* OpenCSD reads four bytes even of T32 */

	struct gen_image *image = gen_assemble(path, address, (const char *)source.text.data);

	gen_bytes_fini(&source.text);
	return image;
}

/* A later function for a call; a later label of the same function for a jump. */
static uint64_t pick_target(const struct gen_instruction *instruction, struct gen_random *random)
{
	const struct gen_image *image = instruction->image;
	bool is_call = instruction->kind == GEN_INDIRECT_CALL;
	uint64_t target = 0;
	unsigned seen = 0;

	for (size_t i = 0; i < image->symbol_count; i++) {
		const struct gen_symbol *symbol = &image->symbols[i];

		if (symbol->address <= instruction->address)
			continue;
		if (!is_call && (symbol->is_function || !strcmp(symbol->name, ".end")))
			break;
		if (symbol->is_function == is_call && !gen_random_below(random, ++seen))
			target = symbol->address;
	}
	return target;
}

static bool pick_direction(const struct gen_instruction *instruction, struct gen_random *random)
{
	static const unsigned percent_taken[] = { 3, 20, 50, 50, 75, 90 };
	uint64_t bias = gen_hash(&instruction->address, sizeof(instruction->address));

	return gen_random_below(random, 100) < percent_taken[bias % GEN_LENGTH(percent_taken)];
}

void gen_wander(struct gen_thread *thread, struct gen_random *random, unsigned count)
{
	while (count--) {
		const struct gen_instruction *instruction = gen_fetch(thread);
		enum gen_kind kind = instruction->kind;

		if (kind == GEN_INDIRECT_JUMP || kind == GEN_INDIRECT_CALL)
			gen_step(thread, true,
				 thread->pc + pick_target(instruction, random) -
					 instruction->address);
		else
			gen_step(thread,
				 kind != GEN_CONDITIONAL || pick_direction(instruction, random), 0);
	}
}

struct gen_trace_options gen_random_options(struct gen_random *random)
{
	static const unsigned sync_periods[] = { 0, 256, 1024, 4096 };
	uint64_t bits = gen_random_next(random);
	struct gen_trace_options options = {
		.ete = bits & 1,
		.unformatted = (bits & 3) == 3,
		.thread_id = bits & 4 ? GEN_TID_IN_VMID : GEN_TID_IN_CONTEXT_ID,
		.timestamps = bits & 8,
		.cycle_counts = bits & 16,
		.return_stack = bits & 32,
		.branch_broadcast = !(bits & (32 | 64 | 128)),
		.merge_exception_address =
			(bits & (256 | 32)) == 256, /* OpenCSD 1.3.3 crashes on both */
		.variety = bits & 512 ? bits : 0,
	};

	options.sync_period = PICK(random, sync_periods);
	return options;
}

static struct gen_thread *spawn_random(struct gen_machine *machine, struct gen_random *random,
				       unsigned number, bool aarch32)
{
	static const enum gen_isa narrow_sets[] = { GEN_A32, GEN_T32 };
	char *path = gen_format("/usr/bin/job%u", number);
	struct gen_thread *thread = gen_spawn(machine, 1000 + number, path + sizeof("/usr/bin"));
	enum gen_isa isa = aarch32 ? PICK(random, narrow_sets) : GEN_A64;

	gen_map(thread, gen_random_image(random, path, 0x1000, FUNCTIONS_PER_PROGRAM, isa),
		aarch32 ? 0x10000 : UINT64_C(0xaaaab0000000));
	thread->pc = gen_address_of(thread, "main");
	free(path);
	return thread;
}

static void run_gap(struct gen_thread *thread, struct gen_random *random)
{
	static const char *const gaps[] = { "!off", "!off", "!overflow", "!overflow", "!drain" };

	gen_run(thread, PICK(random, gaps));
	gen_wander(thread, random, 1 + gen_random_below(random, 50));
	gen_trace_on(thread);
}

void gen_run_random_system(struct gen_machine *machine, struct gen_random *random,
			   const struct gen_random_system *system)
{
	struct gen_thread **threads = gen_alloc(system->processes * sizeof(struct gen_thread *));

	for (unsigned i = 0, number = 0; i < system->cpus; i++) {
		number += gen_random_below(random, 2);
		gen_add_cpu(machine, number++);
	}
	for (unsigned i = 0; i < system->processes; i++)
		threads[i] = spawn_random(machine, random, i,
					  machine->armv7_protocol ||
						  (system->aarch32 && i + 1 == system->processes));
	for (unsigned done = 0; done < system->instructions;) {
		struct gen_thread *thread = threads[gen_random_below(random, system->processes)];
		unsigned slice = 1 + gen_random_below(random, LONGEST_SLICE);
		unsigned event = gen_random_below(random, 8);

		if (event < 2)
			gen_migrate(thread, machine->cpus[gen_random_below(random, system->cpus)]);
		gen_wander(thread, random, slice);
		if (event == 2)
			gen_run(thread, "!fault");
		else if (event == 3 && system->gaps)
			run_gap(thread, random);
		done += slice;
	}
	free(threads);
}
