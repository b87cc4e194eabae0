/* Writes valid inputs for each fuzzer into FOLDER/NAME, for it to start from. */
#include <string.h>

#include "tests/fuzz/harness.h"
#include "tests/generator/perf_data.h"
#include "tests/generator/random_run.h"

static const char *const texts[][2] = {
	{ "commands", "auth open-sesame\ncompact 3\ndetail\nlossless\nresume 1\nsamples 5000\nmark "
		      "a test\r\nsummary\n" },
	{ "config", "\xef\xbb\xbf[coretap]\r\nlisten = \"unix:a\" ; b\nmemory=1.5M\nwait\nengine = "
		    "auto\nwindow = 2ms\n" },
	{ "config", "# the token\nopen-sesame\n" },
	{ "snapshot",
	  "[device_list]\nd0=a.ini\nd1=b.ini\n[trace]\nmetadata=c.ini\n\f"
	  "[device]\nname=cpu\nclass=core\ntype=Cortex-A53\n[dump]\nfile=a.ini\naddress="
	  "0x400000\nlength=8\n"
	  "offset=4\nspace=N\n\f"
	  "[device]\nname=etm\nclass=trace_source\ntype=ETM4\n[regs]\nTRCIDR1(0x79)=0x4100f403\n"
	  "TRCTRACEIDR=0x10\nTRCCONFIGR=1\nETMIDR=0x410cf250\nTRCIDR2=0x488\n\f"
	  "[trace_buffers]\nbuffers=b0,\n[b0]\nname=etb\nfile=b.ini\nformat=coresight\n"
	  "[source_buffers]\netm=etb\n[core_trace_sources]\ncpu=etm\n" },
};

/* Seeds are A64 up to the first of these, then AArch32, and then from Armv7 cores. */
enum { A64_SEEDS = 12, ETM4_SEEDS = 20, SEEDS = 28 };

static void save_captures(const char *folder, unsigned seed)
{
	struct gen_random random = { seed };
	struct gen_trace_options options = gen_random_options(&random);
	enum gen_isa isa = seed <= A64_SEEDS ? GEN_A64 : seed % 2 ? GEN_A32 : GEN_T32;
	enum gen_armv7_protocol armv7 = seed <= ETM4_SEEDS ? GEN_NOT_ARMV7
					: seed / 2 % 2     ? GEN_ETM3
							   : GEN_PTM;

	if (armv7)
		options = (struct gen_trace_options){ .ete = armv7 == GEN_PTM,
						      .timestamps = options.timestamps,
						      .cycle_counts = seed % 3 == 0,
						      .return_stack =
							      armv7 == GEN_PTM && seed % 8 < 4,
						      .sync_period = options.sync_period,
						      .variety = 2 * seed };

	struct gen_machine *machine = fuzz_machine(seed, &options, isa, armv7);
	struct gen_bytes bytes = { 0 };

	gen_build_perf_data(machine,
			    &(struct gen_perf_options){
				    .metadata = seed % 2 ? GEN_METADATA_V2 : GEN_METADATA_V1,
				    .hw_id = seed % 2 ? GEN_HW_ID_PER_SINK : GEN_HW_ID_NONE,
				    .pipe = seed % 3 == 0,
				    .snapshot = seed % 5 == 0,
				    .switch_records = seed % 4 == 0 },
			    &bytes);
	gen_save(&bytes, "%s/capture/%u", folder, seed);
	gen_save(&gen_trace_record(machine, 0)->trace, "%s/frames/%u", folder, seed);
	gen_save(&gen_trace_record(machine, 0)->trace, "%s/capture/dump%u", folder, seed);
	gen_machine_free(machine);

	options.unformatted = true;
	options.speculation = seed % 4 == 0 && !armv7;
	options.thread_id = GEN_TID_IN_CONTEXT_ID;
	machine = fuzz_machine(seed, &options, isa, armv7);

	const struct gen_bytes *trace = &gen_trace_record(machine, 0)->trace;

	bytes.size = 0;
	gen_put_number(&bytes,
		       (options.ete ? FUZZ_ETE : 0U) | (options.timestamps ? FUZZ_TIMESTAMPS : 0U) |
			       (options.cycle_counts ? FUZZ_CYCLE_COUNTS : 0U) |
			       (options.return_stack ? FUZZ_RETURN_STACK : 0U) |
			       (options.speculation ? FUZZ_SPECULATION : 0U) |
			       (armv7 ? FUZZ_ARMV7 : 0U),
		       1);
	gen_put(&bytes, trace->data, trace->size);
	gen_save(&bytes, "%s/engines/%u", folder, seed);
	gen_bytes_fini(&bytes);
	gen_machine_free(machine);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		gen_die("usage: make_seeds FOLDER");
	for (unsigned seed = 1; seed <= SEEDS; seed++)
		save_captures(argv[1], seed);
	for (size_t i = 0; i < GEN_LENGTH(texts); i++)
		gen_save(&(struct gen_bytes){ (uint8_t *)texts[i][1], strlen(texts[i][1]), 0 },
			 "%s/%s/%zu", argv[1], texts[i][0], i);
	return 0;
}
