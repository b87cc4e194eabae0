/*
 * A simulated board: CPUs with trace units and sinks, and a kernel with processes and threads.
 * A test runs threads on it (flow.h). The machine keeps what a kernel would give a recorder, for
 * the writers (perf_data.h, snapshot.h), and the truth.
 *
 *	struct gen_machine *machine = gen_machine_new(&(struct gen_trace_options){ 0 });
 *	struct gen_thread *app = gen_spawn(machine, 100, "app");
 *
 *	gen_map(app, gen_assemble("/bin/app", 0x400000, "main: nop 3; b.ne main"), 0);
 *	gen_run(app, "@main T*9 N");
 *	gen_finish(machine);
 *	gen_save_images(machine, "sysroot");
 *	gen_save_perf_data(machine, &(struct gen_perf_options){ 0 }, "perf.data");
 */
#ifndef TESTS_GENERATOR_MACHINE_H
#define TESTS_GENERATOR_MACHINE_H

#include "tests/generator/armv7_encoder.h"
#include "tests/generator/formatter.h"
#include "tests/generator/truth.h"

#define GEN_MAX_CPUS 256
#define GEN_KERNEL_PID UINT32_MAX

/* The name that perf gives the kernel's mapping; use it as the path of the kernel's image. */
#define GEN_KERNEL_PATH "[kernel.kallsyms]"

/* The counter ticks once an instruction. Time is GEN_TIME_ZERO_NS + ticks * GEN_NS_PER_TICK. */
#define GEN_TIME_ZERO_NS UINT64_C(1000000000)
#define GEN_NS_PER_TICK 2

enum gen_aux_flag {
	GEN_AUX_TRUNCATED = 0x01,
	GEN_AUX_PARTIAL = 0x04,
	GEN_AUX_COLLISION = 0x08,
};

struct gen_mapping {
	const struct gen_image *image;
	uint64_t bias; /* run-time address less the file's */
};

struct gen_space {
	struct gen_mapping *mappings; /* later ones hide earlier ones */
	size_t count;
};

enum gen_record_type {
	GEN_RECORD_COMM,
	GEN_RECORD_EXEC,
	GEN_RECORD_MAP,
	GEN_RECORD_FORK,
	GEN_RECORD_EXIT,
	GEN_RECORD_SWITCH_IN,
	GEN_RECORD_SWITCH_OUT,
	GEN_RECORD_STACK,
	GEN_RECORD_TRACE,
};

struct gen_record {
	enum gen_record_type type;
	uint64_t ticks;
	const struct gen_cpu *cpu;
	uint32_t pid, tid;
	uint32_t other_pid, other_tid; /* the parent, or the other side of a switch */
	char comm[16];
	struct gen_mapping mapping;
	struct gen_bytes trace; /* all that one sink gathered; a test may damage it */
	unsigned aux_flags;
	struct gen_bytes
		sample; /* of a stack: the call chain and the registers, as perf has them */
};

struct gen_cpu {
	unsigned number, sink;
	uint8_t trace_id;
	struct gen_encoder encoder;     /* change its options before use for a mixed system */
	struct gen_armv7_encoder armv7; /* takes its place if it has a protocol */

	struct gen_cycle_counter cycles; /* after gen_count_cycles() */
	unsigned cycles_an_instruction;

	struct gen_thread *thread;
	bool tracing;                               /* the trace says where the CPU is */
	bool suspended;                             /* within a gap */
	const struct gen_instruction *first, *last; /* ran, but are not in the trace yet */
	const struct gen_instruction *branch, *branch_target; /* taken; nothing has run since */
	struct gen_bytes block_path;
};

struct gen_thread {
	struct gen_machine *machine;
	struct gen_thread *next, *leader;
	uint32_t pid, tid;
	struct gen_space space; /* the leader's is the process's */
	struct gen_cpu *cpu;
	uint64_t pc;

	uint64_t *links; /* where each ret or eret will go */
	size_t link_count, link_capacity;
	uint64_t link_signature; /* pointer authentication bits, set in a stack sample's x30 */
	uint64_t interrupted_pc; /* when the last signal came */
	struct gen_call_stack calls;
};

struct gen_machine {
	struct gen_trace_options options;
	enum gen_armv7_protocol armv7_protocol; /* set it before any CPU is added */
	struct gen_cpu *cpus[GEN_MAX_CPUS];     /* in the order added */
	size_t cpu_count;
	struct gen_record *records; /* in time order */
	size_t record_count;
	struct gen_image **images;
	size_t image_count;
	struct gen_space kernel;
	struct gen_truth truth;
	uint64_t ticks;

	struct gen_formatter sinks[GEN_MAX_CPUS];
	struct gen_thread *threads, *first_thread;
	struct gen_cpu *active;
};

/* An empty machine, whose CPUs will have these options. */
struct gen_machine *gen_machine_new(const struct gen_trace_options *options);

/* Frees it with its threads and images. Takes NULL. */
void gen_machine_free(struct gen_machine *machine);

/* Adds a CPU on sink 0 with the trace ID 0x10 + 2 * number. Without any, gen_spawn() adds CPU 0. */
struct gen_cpu *gen_add_cpu(struct gen_machine *machine, unsigned number);

/*
 * Makes the CPU's cycle counts true ones, at one cycle an instruction until the test changes that.
 */
void gen_count_cycles(struct gen_cpu *cpu, unsigned threshold, unsigned timestamp_period);

/* A process with one thread and no mappings, on the first CPU. */
struct gen_thread *gen_spawn(struct gen_machine *machine, uint32_t pid, const char *comm);

/* A new process, or a new thread, that is where its parent is. */
struct gen_thread *gen_fork(struct gen_thread *parent, uint32_t pid);
struct gen_thread *gen_clone(struct gen_thread *parent, uint32_t tid);

/* The process drops its mappings and takes a new name. */
void gen_exec(struct gen_thread *thread, const char *comm);

/* The thread ends. Its struct stays valid. */
void gen_exit(struct gen_thread *thread);

/*
 * Maps an image at its own address plus `bias`, and returns it; the machine now owns it. If the
 * kernel has a function named `vector`, svc goes there; otherwise the kernel is not traced.
 */
struct gen_image *gen_map(struct gen_thread *thread, struct gen_image *image, uint64_t bias);
struct gen_image *gen_map_kernel(struct gen_machine *machine, struct gen_image *image,
				 uint64_t bias);

/* The thread next runs on `cpu`. Running a thread preempts whichever has its CPU. */
void gen_migrate(struct gen_thread *thread, struct gen_cpu *cpu);

/* Takes the thread off its CPU, which goes idle. */
void gen_deschedule(struct gen_thread *thread);

/*
 * A timer's interrupt, in which the kernel samples the stack. `link` is the label that x30 has, and
 * `chain` lists, with spaces, those that the frame records have, from the innermost.
 */
void gen_sample_stack(struct gen_thread *thread, const char *link, const char *chain);

/* Stops all trace units, and makes a trace record of each sink that has data. It is a gap. */
void gen_drain(struct gen_machine *machine, unsigned aux_flags);

/* Drains, and completes the truth. */
void gen_finish(struct gen_machine *machine);

/* Writes each readable, assembled image under `sysroot`, and the kernel as vmlinux there. */
void gen_save_images(const struct gen_machine *machine, const char *sysroot);

/* The trace record with this number, counting from 0. */
struct gen_record *gen_trace_record(const struct gen_machine *machine, size_t number);

/* The run-time address of a label, and the instruction at one (or NULL), as a thread sees them. */
uint64_t gen_address_of(const struct gen_thread *thread, const char *label);
const struct gen_instruction *gen_instruction_at(const struct gen_thread *thread, uint64_t address);

/* For cpu.c: gives the thread its CPU, and takes it away, with switch records. */
struct gen_cpu *gen_schedule(struct gen_thread *thread);
void gen_record_switch(struct gen_cpu *cpu, struct gen_thread *next);

#endif
