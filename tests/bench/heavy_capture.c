/* Writes perf.data, sysroot/ and truth.json for one of the benchmark's own workloads. */
#include <stdlib.h>
#include <string.h>

#include "tests/generator/perf_data.h"
#include "tests/generator/random_run.h"

enum { ADDRESS = 0x400000, PROCESSES = 50000, FUNCTIONS = 200000, FUNCTIONS_RUN = 60000 };

static void run_short_lived_processes(struct gen_thread *shell)
{
	gen_map(shell, gen_assemble("/bin/app", ADDRESS, "main: nop 2; b.ne main"), 0);
	for (unsigned i = 0; i < PROCESSES; i++) {
		struct gen_thread *child = gen_fork(shell, 1000 + i);

		gen_run(child, "@main T*20 N");
		gen_exit(child);
		if (i % 100 == 99)
			gen_run(shell, "@main N !drain");
	}
}

/* A file of 100 MB, with a third of its functions run. Simulating it takes 3 GB of memory. */
static void run_large_binary(struct gen_thread *app)
{
	struct gen_bytes source = { 0 };

	gen_put_text(&source, "_start:");
	for (unsigned i = 0; i < FUNCTIONS_RUN; i++)
		gen_put_text(&source, " bl function_number_%u;", i * 7919 % FUNCTIONS);
	gen_put_text(&source, " b.ne _start;");
	for (unsigned i = 0; i < FUNCTIONS; i++)
		gen_put_text(&source, "function_number_%u: nop 3; ret; nop %u;", i, 20 + i % 200);
	gen_put_zeros(&source, 1);
	gen_map(app, gen_assemble("/bin/app", ADDRESS, (char *)source.data), 0);
	gen_bytes_fini(&source);
	gen_run(app, "@_start T T N");
}

enum { JOBS = 3, JOB_FUNCTIONS = 100, SLICES = 40, STEPS_A_SLICE = 1000, STEP = 100 };

struct job {
	struct gen_thread *thread;
	struct gen_random random;
};

static void start_jobs(struct gen_machine *machine, struct job *jobs)
{
	for (unsigned i = 0; i < JOBS; i++) {
		char *path = gen_format("/bin/job%u", i);

		jobs[i] = (struct job){ gen_spawn(machine, 100 + i, "job"), { i + 1 } };
		gen_map(jobs[i].thread,
			gen_random_image(&jobs[i].random, path, ADDRESS, JOB_FUNCTIONS, GEN_A64),
			0);
		gen_run(jobs[i].thread, "@main");
		free(path);
	}
}

static void run_jobs_in_a_row(struct gen_machine *machine)
{
	struct job jobs[JOBS];

	start_jobs(machine, jobs);
	for (unsigned i = 0; i < JOBS; i++)
		gen_wander(jobs[i].thread, &jobs[i].random, SLICES * STEPS_A_SLICE * STEP);
}

/* The same instructions, on a CPU each into one sink. After every slice, all move on one CPU. */
static void run_jobs_interleaved(struct gen_machine *machine)
{
	struct job jobs[JOBS];

	machine->options.timestamps = true;
	for (unsigned i = 0; i < JOBS; i++)
		gen_add_cpu(machine, i);
	start_jobs(machine, jobs);
	for (unsigned slice = 0; slice < SLICES; slice++) {
		for (unsigned i = 0; i < JOBS; i++)
			gen_migrate(jobs[i].thread, machine->cpus[(i + slice) % JOBS]);
		for (unsigned step = 0; step < STEPS_A_SLICE * JOBS; step++)
			gen_wander(jobs[step % JOBS].thread, &jobs[step % JOBS].random, STEP);
	}
}

int main(int argc, char **argv)
{
	struct gen_machine *machine =
		gen_machine_new(&(struct gen_trace_options){ .sync_period = 4096 });
	const char *workload = argc == 2 ? argv[1] : "";

	if (!strcmp(workload, "processes"))
		run_short_lived_processes(gen_spawn(machine, 100, "app"));
	else if (!strcmp(workload, "binary"))
		run_large_binary(gen_spawn(machine, 100, "app"));
	else if (!strcmp(workload, "in-a-row"))
		run_jobs_in_a_row(machine);
	else if (!strcmp(workload, "interleaved"))
		run_jobs_interleaved(machine);
	else
		gen_die("usage: heavy_capture processes|binary|in-a-row|interleaved");
	gen_finish(machine);
	gen_save_images(machine, "sysroot");
	gen_save_perf_data(machine, &(struct gen_perf_options){ 0 }, "perf.data");
	gen_truth_save(&machine->truth, "truth.json");
	gen_machine_free(machine);
	return 0;
}
