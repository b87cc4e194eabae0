#include "tests/fuzz/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/session/pipeline.h"
#include "decode/base/bytes.h"
#include "tests/generator/random_run.h"
#include "tests/generator/snapshot.h"

static char folder[] = "/tmp/coretap-fuzz-XXXXXX";

struct gen_machine *fuzz_machine(uint64_t seed, const struct gen_trace_options *options)
{
	struct gen_machine *machine = gen_machine_new(options);
	struct gen_thread *app = gen_spawn(machine, 100, "app");
	struct gen_random program = { 1 }, flow = { seed };

	gen_map(app, gen_random_image(&program, FUZZ_PATH, FUZZ_ADDRESS, 12, GEN_A64), 0);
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
	struct gen_machine *machine = fuzz_machine(1, &(struct gen_trace_options){ 0 });

	(void)argc;
	(void)argv;
	fuzz_require(mkdtemp(folder) && !atexit(remove_folder), "a scratch folder");
	gen_save_images(machine, fuzz_path("sysroot"));
	gen_save_snapshot(machine, "Cortex-A53", fuzz_path("snapshot"));
	gen_machine_free(machine);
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

	fuzz_require(!profile_init(profile, MIB, DETAIL_ALL, &error), "memory");
}

void fuzz_decode(struct source *source)
{
	struct decode_settings settings = decode_defaults();
	struct profile profile;
	struct pipeline pipeline;
	struct pipeline_plan plan = { .sink = &profile.consumer,
				      .memory_percent = 50,
				      .wants_paths = true };
	struct error error;

	if (!source)
		return;
	settings.memory = 2 * MIB;
	settings.sysroot = fuzz_path("sysroot");
	fuzz_profile_init(&profile);
	fuzz_require(!pipeline_init(&pipeline, source, &settings, &plan, &error), "a pipeline");
	pipeline_run(&pipeline, &error);
	for (enum profile_table table = PROFILE_FUNCTIONS; table < PROFILE_TABLES; table++)
		if (table == PROFILE_FUNCTIONS || table == PROFILE_BLOCKS || table >= PROFILE_CALLS)
			fuzz_require(profile.tables[table].total == profile.cost.instructions,
				     "totals that add up");
	pipeline_fini(&pipeline);
	profile_fini(&profile);
	source_free(source);
}
