#include "tests/fuzz/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/session/pipeline.h"
#include "decode/base/bytes.h"
#include "tests/generator/random_run.h"
#include "tests/generator/snapshot.h"

static char folder[] = "/tmp/coretap-fuzz-XXXXXX";

const struct fuzz_program fuzz_programs[] = {
	[GEN_A64] = { "/bin/app", 0x400000 },
	[GEN_A32] = { "/bin/a32", 0x410000 },
	[GEN_T32] = { "/bin/t32", 0x420000 },
};

struct gen_machine *fuzz_machine(uint64_t seed, const struct gen_trace_options *options,
				 enum gen_isa isa, enum gen_armv7_protocol armv7_protocol)
{
	struct gen_machine *machine = gen_machine_new(options);
	struct gen_random program = { 1 }, flow = { seed };

	machine->armv7_protocol = armv7_protocol;

	struct gen_thread *app = gen_spawn(machine, 100, "app");

	gen_map(app,
		gen_random_image(&program, fuzz_programs[isa].path, fuzz_programs[isa].address, 12,
				 isa),
		0);
	gen_run(app, "@main");
	gen_wander(app, &flow, 400);
	gen_run(app, seed % 2 ? "!irq" : "!overflow !on");
	gen_wander(app, &flow, 400);
	gen_finish(machine);
	return machine;
}

const char *fuzz_path(const char *name)
{
	static char path[256];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

const char *fuzz_write(const char *name, const uint8_t *data, size_t size)
{
	FILE *file = fopen(fuzz_path(name), "w");

	fuzz_require(file && fwrite(data, 1, size, file) == size && !fclose(file),
		     "a scratch file");
	return fuzz_path(name);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status;
	(void)kind;
	(void)walk;
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	fuzz_require(mkdtemp(folder) && !atexit(remove_folder), "a scratch folder");
	for (enum gen_isa isa = GEN_A64; isa <= GEN_T32; isa++) {
		struct gen_machine *machine =
			fuzz_machine(1, &(struct gen_trace_options){ 0 }, isa, GEN_NOT_ARMV7);

		gen_save_images(machine, fuzz_path("sysroot"));
		gen_save_snapshot(machine, "Cortex-A53", fuzz_path("snapshot"));
		gen_machine_free(machine);
	}
	return 0;
}

void fuzz_require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "required: %s\n", what);
	abort();
}

void fuzz_profile_init(struct profile *profile)
{
	struct error error;

	fuzz_require(
		!profile_init(profile, MIB, DETAIL_ALL | DETAIL_LATENCY | DETAIL_INCIDENTS, &error),
		"memory");
}

struct timing_settings fuzz_timing(unsigned choice)
{
	bool has_triggers = choice & 2;

	return (struct timing_settings){
		.watches = { { "f1", has_triggers ? "f1>1ns" : NULL, has_triggers },
			     { "f2", has_triggers ? "f2" : NULL, 0 } },
		.watch_count = choice & 1 ? 2 : 0,
		.triggers_on_crash = has_triggers,
		.max_incidents = 2,
		.max_spans = 100,
		.timestamp_hz = 50000000,
	};
}

void fuzz_decode(struct source *source)
{
	struct decode_settings settings = decode_defaults();
	struct profile profile;
	struct pipeline pipeline;
	struct pipeline_plan plan = { .consumer = &profile.consumer,
				      .memory_percent = 50,
				      .wants_paths = true };
	struct error error;

	if (!source)
		return;
	settings.memory = 2 * MIB;
	settings.timing = fuzz_timing((unsigned)source->bytes_total / 8);
	settings.sysroot = fuzz_path("sysroot");
	fuzz_profile_init(&profile);
	fuzz_require(!pipeline_init(&pipeline, source, &settings, &plan, &error), "a pipeline");
	pipeline_run(&pipeline, &error);
	for (enum profile_table table = PROFILE_FUNCTIONS; table < PROFILE_TABLES; table++)
		if (table == PROFILE_FUNCTIONS || table == PROFILE_BLOCKS ||
		    table == PROFILE_CALLS || table == PROFILE_PATHS)
			fuzz_require(profile.tables[table].total == profile.cost.instructions,
				     "totals that add up");
	pipeline_fini(&pipeline);
	profile_fini(&profile);
	source_free(source);
}
