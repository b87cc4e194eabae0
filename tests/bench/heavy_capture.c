/* Writes perf.data, sysroot/ and truth.json for a workload that fills the agent's tables. */
#include <stdlib.h>
#include <string.h>

#include "tests/generator/flow.h"
#include "tests/generator/perf_data.h"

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

int main(int argc, char **argv)
{
	struct gen_machine *machine =
		gen_machine_new(&(struct gen_trace_options){ .sync_period = 4096 });
	struct gen_thread *thread = gen_spawn(machine, 100, "app");

	if (argc == 2 && !strcmp(argv[1], "processes"))
		run_short_lived_processes(thread);
	else if (argc == 2 && !strcmp(argv[1], "binary"))
		run_large_binary(thread);
	else
		gen_die("usage: heavy_capture processes|binary");
	gen_finish(machine);
	gen_save_images(machine, "sysroot");
	gen_save_perf_data(machine, &(struct gen_perf_options){ 0 }, "perf.data");
	gen_truth_save(&machine->truth, "truth.json");
	gen_machine_free(machine);
	return 0;
}
