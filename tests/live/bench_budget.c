/*
 * Does the agent keep within its CPU budget when the source outruns it? A fake ETR gives 250 MB of
 * trace for each second that it is on, and the whole agent decodes it under several budgets.
 *
 *   bench_budget BOARD_FOLDER
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/session/session.h"
#include "decode/base/clock.h"
#include "ports/linux/live.h"
#include "tests/generator/random_run.h"
#include "tests/live/fake_kernel.h"

#define RUN_NS (8 * NS_PER_SECOND)
#define RING_BYTES (4 * MIB)
#define TOLERANCE 1.1

enum { NS_PER_BYTE = 4, BLOCK_BYTES = 4096, BLOCKS = 32, FUNCTIONS = 200, FAKE_PID = 5000000 };

static struct gen_machine *machine;
static uint64_t started_ns;

/* Each block of trace begins with a sync, so that any run of them is a fair burst. */
static void generate(const char *sysroot)
{
	struct gen_random random = { 1 };

	machine = gen_machine_new(&(struct gen_trace_options){ 0 });

	struct gen_thread *thread = gen_spawn(machine, FAKE_PID, "job");

	gen_map(thread, gen_random_image(&random, "/bin/job", 0x400000, FUNCTIONS, GEN_A64), 0);
	gen_run(thread, "@main");
	for (unsigned block = 0; block < BLOCKS; block++) {
		while (thread->cpu->encoder.out.size < BLOCK_BYTES * 7 / 8)
			gen_wander(thread, &random, 50);
		gen_drain(machine, 0);
	}
	gen_save_images(machine, sysroot);
}

/* The ring is filled once, so that producing costs this process next to nothing. */
static void start_sink(int32_t cpu)
{
	enum { NULL_ID = 1 };

	for (size_t at = 0; !started_ns && at < RING_BYTES; at += BLOCK_BYTES) {
		const struct gen_bytes *trace =
			&gen_trace_record(machine, at / BLOCK_BYTES % BLOCKS)->trace;

		memcpy(fake.trace[cpu].aux + at, trace->data, trace->size);
		fake.trace[cpu].aux[at + trace->size] = NULL_ID;
	}
	if (!started_ns)
		fake_sideband(machine, 1);
	started_ns = monotonic_ns();
}

static void stop_sink(int32_t cpu)
{
	uint64_t made = (monotonic_ns() - started_ns) / NS_PER_BYTE;
	size_t kept = min_size(fake_aux_room(cpu), made);

	fake_aux(cpu, NULL, kept - kept % BLOCK_BYTES, kept < made ? AUX_TRUNCATED : 0);
}

static bool measure(const char *board, unsigned percent, FILE *results)
{
	struct live_settings settings = { .traces_user = true,
					  .buffer_size = RING_BYTES,
					  .budget_percent = percent };
	struct decode_settings decode = decode_defaults();
	struct serve_settings serve = serve_defaults();
	struct error error;

	decode.sysroot = board;
	serve.duration_ns = RUN_NS;
	started_ns = 0;
	fake_kernel_begin(board);
	fake.on_start = start_sink;
	fake.on_last_stop = stop_sink;

	uint64_t wall = monotonic_ns(), cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct source *source = live_open(&settings, &error);

	if (!source || session_run(source, &decode, &serve))
		gen_die("%s", source ? "the session failed" : error.text);

	double elapsed = (double)(monotonic_ns() - wall);
	double used = 100 * (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu) / elapsed;

	fprintf(results, "%5u%% %8.1f%% %8.2f %8.1f%% %10.1f\n", percent, used, used / percent,
		100 * (double)source->traced_ns / elapsed,
		1e3 * (double)source->bytes_read / elapsed);
	source_free(source);
	fake_kernel_end();
	return used <= percent * TOLERANCE;
}

int main(int argc, char **argv)
{
	static const unsigned budgets[] = { 5, 10, 25, 50, 100 };
	FILE *results = fdopen(dup(STDOUT_FILENO), "w");
	bool is_within = true;

	/* Each session prints its hot list. */
	if (argc != 2 || !results || !freopen("/dev/null", "w", stdout))
		gen_die("usage: bench_budget BOARD_FOLDER");
	generate(argv[1]);
	setlinebuf(results);
	fprintf(results, "budget  CPU used    ratio  coverage  MB/s read\n");
	for (size_t i = 0; i < COUNT_OF(budgets); i++)
		is_within &= measure(argv[1], budgets[i], results);
	fprintf(results, "%s within %.1f times each budget\n", is_within ? "ok:" : "FAILED: not",
		TOLERANCE);
	gen_machine_free(machine);
	fclose(results);
	return !is_within;
}
