/* Turns qemu-user's log of a real program into simulated trace, and the truth about it. */
#include "tests/generator/cpu.h"
#include "tests/generator/perf_data.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_PID 700

static const char usage[] =
	"usage: tracegen [OPTION...] PROGRAM LOG\n"
	"PROGRAM is a static arm64 executable with fixed addresses. LOG (- for standard input) is "
	"from\n"
	"  qemu-aarch64 -d in_asm,exec,nochain -D LOG PROGRAM\n"
	"  --output FILE     the capture (default perf.data)\n"
	"  --truth FILE      what ran, as JSON\n"
	"  --path PATH       the program's path on the board (default /usr/bin/NAME)\n"
	"  --cpus N          CPUs for threads to migrate between; more than 1 implies "
	"--timestamps\n"
	"  --processes N     copies of the program that take turns\n"
	"  --slice N         instructions in a turn (default 20000)\n"
	"  --record-size N   start a new trace record after about N bytes (default 4194304)\n"
	"  --repeat N        run the log N times\n"
	"  --timestamps, --cycle-counts, --return-stack, --branch-broadcast, --speculation\n"
	"  --ete             unformatted ETE, as from TRBE\n";

struct settings {
	const char *output, *truth, *path;
	unsigned cpus, processes, slice, record_size, repeat;
	struct gen_trace_options trace;
};

/* Instructions that QEMU ran one after another. */
struct block {
	uint64_t address;
	unsigned length;
};

struct log {
	struct block *blocks;
	size_t count;
};

struct job {
	struct gen_thread *thread;
	uint64_t position; /* in blocks, over all repeats */
};

static unsigned positive(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 0);

	if (*end || !value || value > UINT32_MAX)
		gen_die("%s is not a positive number", text);
	return (unsigned)value;
}

static void parse_options(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "truth", required_argument, NULL, 'T' },
		{ "path", required_argument, NULL, 'P' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "processes", required_argument, NULL, 'p' },
		{ "slice", required_argument, NULL, 's' },
		{ "record-size", required_argument, NULL, 'S' },
		{ "repeat", required_argument, NULL, 'n' },
		{ "timestamps", no_argument, NULL, 't' },
		{ "cycle-counts", no_argument, NULL, 'y' },
		{ "return-stack", no_argument, NULL, 'r' },
		{ "branch-broadcast", no_argument, NULL, 'b' },
		{ "speculation", no_argument, NULL, 'x' },
		{ "ete", no_argument, NULL, 'e' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "o:", options, NULL)) != -1 && option != '?') {
		switch (option) {
		case 'o':
			settings->output = optarg;
			break;
		case 'T':
			settings->truth = optarg;
			break;
		case 'P':
			settings->path = optarg;
			break;
		case 'c':
			settings->cpus = positive(optarg);
			break;
		case 'p':
			settings->processes = positive(optarg);
			break;
		case 's':
			settings->slice = positive(optarg);
			break;
		case 'S':
			settings->record_size = positive(optarg);
			break;
		case 'n':
			settings->repeat = positive(optarg);
			break;
		case 't':
			settings->trace.timestamps = true;
			break;
		case 'y':
			settings->trace.cycle_counts = true;
			break;
		case 'r':
			settings->trace.return_stack = true;
			break;
		case 'x':
			settings->trace.speculation = true;
			break;
		case 'b':
			settings->trace.branch_broadcast = true;
			break;
		default:
			settings->trace.ete = settings->trace.unformatted = true;
		}
	}
	if (option == '?' || argc - optind != 2) {
		fputs(usage, stderr);
		exit(2);
	}
	settings->trace.timestamps |= settings->cpus > 1;
}

/*
 * The log lists a block's instructions ("0x00400580:  d503201f  nop") under "IN:" when QEMU
 * translates it, and has a line ("Trace 0: 0x7f.. [flags/address/..]") each time that it runs.
 */
static void read_log(struct log *log, FILE *file)
{
	struct gen_counts lengths = { 0 };
	struct gen_count *listed = NULL;
	char line[512];

	while (fgets(line, sizeof(line), file)) {
		const char *slash = strchr(line, '/');

		if (!strncmp(line, "IN:", 3)) {
			listed = NULL;
		} else if (!strncmp(line, "0x", 2) && listed) {
			listed->value++;
		} else if (!strncmp(line, "0x", 2)) {
			uint64_t address = strtoull(line, NULL, 16);

			listed = gen_counts_entry(&lengths, &address, sizeof(address));
			listed->value = 1;
		} else if (!strncmp(line, "Trace ", 6) && slash) {
			uint64_t address = strtoull(slash + 1, NULL, 16);
			uint64_t length =
				gen_counts_entry(&lengths, &address, sizeof(address))->value;

			if (!length)
				gen_die("the log does not list the block at %#" PRIx64
					": use -d in_asm,exec,nochain",
					address);
			*GEN_APPEND(log->blocks, log->count) =
				(struct block){ address, (unsigned)length };
		}
	}
	gen_counts_fini(&lengths);
	if (!log->count)
		gen_die("the log shows nothing running");
}

/* A branch to the next instruction is reported as not taken: the log cannot tell. */
static void run_block(struct gen_thread *thread, const struct block *block, uint64_t next)
{
	/* Code outside the program, such as QEMU's own signal trampoline, becomes a gap. */
	if (!gen_instruction_at(thread, block->address))
		return;
	if (thread->pc != block->address) {
		gen_trace_off(thread);
		thread->pc = block->address;
		gen_trace_on(thread);
	}
	for (unsigned i = 0; i < block->length; i++)
		gen_step(thread, next != thread->pc + 4, next);
}

static bool run_turn(struct job *job, const struct log *log, const struct settings *settings)
{
	uint64_t end = (uint64_t)log->count * settings->repeat;

	for (unsigned done = 0; done < settings->slice && job->position < end;) {
		const struct block *block = &log->blocks[job->position++ % log->count];

		run_block(job->thread, block, log->blocks[job->position % log->count].address);
		done += block->length;
	}
	return job->position < end;
}

static size_t undrained_bytes(const struct gen_machine *machine)
{
	size_t size = 0;

	for (size_t i = 0; i < machine->cpu_count; i++)
		size += machine->sinks[i].out.size + machine->cpus[i]->encoder.out.size;
	return size;
}

/* Threads stop in the kernel before a drain, so that no instruction goes untraced. */
static void run_jobs(struct gen_machine *machine, struct job *jobs, const struct log *log,
		     const struct settings *settings)
{
	struct gen_random scheduler = { 1 };

	for (bool running = true; running;) {
		for (unsigned i = 0; i < settings->processes; i++) {
			gen_migrate(jobs[i].thread,
				    machine->cpus[gen_random_below(&scheduler, settings->cpus)]);
			running = run_turn(&jobs[i], log, settings);
		}
		if (undrained_bytes(machine) < settings->record_size)
			continue;
		for (unsigned i = 0; i < settings->processes; i++)
			gen_enter_kernel(jobs[i].thread);
		gen_drain(machine, 0);
	}
}

static void simulate(const struct settings *settings, struct gen_image *image,
		     const struct log *log)
{
	struct gen_machine *machine = gen_machine_new(&settings->trace);
	struct job *jobs = gen_alloc(settings->processes * sizeof(*jobs));
	bool alone = settings->cpus == 1 && settings->processes == 1 && !settings->trace.timestamps;

	for (unsigned cpu = 0; cpu < settings->cpus; cpu++)
		gen_add_cpu(machine, cpu);
	for (unsigned i = 0; i < settings->processes; i++) {
		jobs[i].thread = gen_spawn(machine, FIRST_PID + i, basename(image->path));
		gen_map(jobs[i].thread, image, 0);
	}
	run_jobs(machine, jobs, log, settings);
	gen_finish(machine);
	if (!machine->truth.instructions)
		gen_die("nothing in the log is in the program: is it static, with fixed "
			"addresses?");
	gen_save_perf_data(
		machine,
		&(struct gen_perf_options){ .per_thread = alone, .switch_records = !alone },
		settings->output);
	if (settings->truth)
		gen_truth_save(&machine->truth, settings->truth);
	fprintf(stderr, "%s: simulated trace of %" PRIu64 " instructions\n", settings->output,
		machine->truth.instructions);
	free(jobs);
	gen_machine_free(machine);
}

int main(int argc, char **argv)
{
	struct settings settings = { .output = "perf.data",
				     .cpus = 1,
				     .processes = 1,
				     .slice = 20000,
				     .record_size = 4 << 20,
				     .repeat = 1,
				     .trace.sync_period = 4096 };
	struct log log = { 0 };

	parse_options(&settings, argc, argv);

	const char *program = argv[optind], *log_path = argv[optind + 1];
	FILE *file = strcmp(log_path, "-") ? fopen(log_path, "r") : stdin;
	char *default_path = gen_format("/usr/bin/%s", basename(program));

	if (!file)
		gen_die("cannot open %s", log_path);
	read_log(&log, file);
	fclose(file);
	simulate(&settings, gen_image_read(program, settings.path ? settings.path : default_path),
		 &log);
	free(default_path);
	free(log.blocks);
	return 0;
}
