/* What surrounds the records: the file's header, its events and its features. */
#include "tests/generator/perf_data.h"

#include "tests/generator/elf_writer.h"
#include "tests/generator/perf_records.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_ATTR = 64, RECORD_BUILD_ID = 67, RECORD_FEATURE = 80 };

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_AUXTRACE = 18,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_SIMPLEPERF_META = 129,
	FEATURE_LIMIT = 256,
};

#define HEADER_SIZE 104
#define FEATURE_BITS_OFFSET 72
#define ATTR_SIZE PERF_ATTR_SIZE_VER5
#define MISC_BUILD_ID_SIZE (1 << 15)
#define LINK_REGISTER (1 << 30)
#define STRING_ALIGNMENT 64

static uint64_t config_of(const struct gen_trace_options *trace)
{
	return (trace->branch_broadcast ? 1U << 8 : 0) | (trace->cycle_counts ? 1U << 12 : 0) |
	       (trace->thread_id == GEN_TID_IN_CONTEXT_ID ? 1U << 14 : 0) |
	       (trace->thread_id == GEN_TID_IN_VMID ? 1U << 15 : 0) |
	       (trace->timestamps ? 1U << 28 : 0) | (trace->return_stack ? 1U << 29 : 0);
}

static void put_attr(struct gen_bytes *out, const struct gen_machine *machine,
		     const struct gen_perf_options *options, enum gen_perf_event event)
{
	bool sideband = event == GEN_SIDEBAND_EVENT;
	bool has_stacks = sideband && options->stack_samples;
	struct perf_event_attr attr = {
		.type = sideband ? PERF_TYPE_SOFTWARE : GEN_PMU_TYPE,
		.size = ATTR_SIZE,
		.config = sideband ? PERF_COUNT_SW_DUMMY : config_of(&machine->options),
		.sample_period = 1,
		.sample_type = gen_perf_sample_type(options) |
			       (has_stacks ? PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER : 0),
		.sample_regs_user = has_stacks ? LINK_REGISTER : 0,
		.read_format = PERF_FORMAT_ID,
		.exclude_kernel = !machine->kernel.count,
		.sample_id_all = 1,
		.mmap = sideband,
		.mmap2 = sideband,
		.comm = sideband,
		.comm_exec = sideband,
		.task = sideband,
		.context_switch = sideband && options->switch_records,
	};

	gen_put(out, &attr, ATTR_SIZE);
}

static void put_padded_string(struct gen_bytes *out, const char *text)
{
	gen_put(out, text, strlen(text));
	gen_put_zeros(out, STRING_ALIGNMENT - strlen(text) % STRING_ALIGNMENT);
}

static void put_build_ids(struct gen_bytes *out, const struct gen_machine *machine, uint32_t type)
{
	for (size_t i = 0; i < machine->image_count; i++) {
		const struct gen_image *image = machine->images[i];
		unsigned mode =
			image->address >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

		if (!image->has_build_id)
			continue;

		size_t start = gen_begin_perf_record(out, type, mode | MISC_BUILD_ID_SIZE);

		gen_put_number(out, UINT32_MAX, 4); /* the host, not a guest */
		gen_put(out, image->build_id, GEN_BUILD_ID_SIZE);
		gen_put_number(out, GEN_BUILD_ID_SIZE, 4);
		put_padded_string(out, image->path);
		gen_end_perf_record(out, start);
	}
}

/* Fills the features that do not depend on where the records are. */
static void describe(struct gen_bytes *features, const struct gen_machine *machine,
		     const struct gen_perf_options *options)
{
	const uint32_t zstd[] = { 0, 1, 1, 1,
				  512 << 10 }; /* version, type, level, ratio, ring size */
	unsigned cpu_limit = 0;

	for (size_t i = 0; i < machine->cpu_count; i++)
		if (machine->cpus[i]->number >= cpu_limit)
			cpu_limit = machine->cpus[i]->number + 1;
	if (options->build_ids == GEN_BUILD_IDS_IN_FEATURE && !options->pipe)
		put_build_ids(&features[FEATURE_BUILD_ID], machine, 0);
	gen_put_number(&features[FEATURE_ARCH], STRING_ALIGNMENT, 4);
	put_padded_string(&features[FEATURE_ARCH], "aarch64");
	gen_put_number(&features[FEATURE_CPU_COUNT], cpu_limit | (uint64_t)cpu_limit << 32, 8);
	if (options->compress)
		gen_put(&features[FEATURE_COMPRESSED], zstd, sizeof(zstd));
	if (options->simpleperf) {
		gen_put_string(&features[FEATURE_SIMPLEPERF_META], "simpleperf_version");
		gen_put_string(&features[FEATURE_SIMPLEPERF_META], "1.simulated");
	}
}

static void build_pipe(const struct gen_machine *machine, const struct gen_perf_options *options,
		       struct gen_bytes *features, struct gen_bytes *out)
{
	gen_put_number(out, 16, 8);
	for (enum gen_perf_event event = GEN_TRACE_EVENT; event <= GEN_SIDEBAND_EVENT; event++) {
		size_t start = gen_begin_perf_record(out, RECORD_ATTR, 0);

		put_attr(out, machine, options, event);
		gen_put_number(out, event, 8);
		gen_end_perf_record(out, start);
	}
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		if (!features[feature].size)
			continue;

		size_t start = gen_begin_perf_record(out, RECORD_FEATURE, 0);

		gen_put_number(out, feature, 8);
		gen_put(out, features[feature].data, features[feature].size);
		gen_end_perf_record(out, start);
	}
	if (options->build_ids == GEN_BUILD_IDS_IN_FEATURE)
		put_build_ids(out, machine, RECORD_BUILD_ID);
	gen_put_perf_records(machine, options, out, &features[FEATURE_AUXTRACE]);
}

static void patch_section(struct gen_bytes *out, size_t at, size_t start)
{
	gen_patch_number(out, at, start, 8);
	gen_patch_number(out, at + 8, out->size - start, 8);
}

static void put_features(struct gen_bytes *out, const struct gen_bytes *features)
{
	size_t slot = out->size;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		gen_put_zeros(out, features[feature].size ? 16 : 0);
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		size_t start = out->size;

		if (!features[feature].size)
			continue;
		out->data[FEATURE_BITS_OFFSET + feature / 8] |= (uint8_t)(1 << feature % 8);
		gen_put(out, features[feature].data, features[feature].size);
		patch_section(out, slot, start);
		slot += 16;
	}
}

static void build_file(const struct gen_machine *machine, const struct gen_perf_options *options,
		       struct gen_bytes *features, struct gen_bytes *out)
{
	struct gen_bytes *index = &features[FEATURE_AUXTRACE];
	size_t start;

	gen_put_number(out, HEADER_SIZE, 8);
	gen_put_number(out, ATTR_SIZE + 16, 8);
	gen_put_zeros(out, HEADER_SIZE - out->size);
	gen_put_number(out, GEN_TRACE_EVENT, 8);
	gen_put_number(out, GEN_SIDEBAND_EVENT, 8);
	start = out->size;
	for (enum gen_perf_event event = GEN_TRACE_EVENT; event <= GEN_SIDEBAND_EVENT; event++) {
		put_attr(out, machine, options, event);
		gen_put_number(out, HEADER_SIZE + 8 * (event - GEN_TRACE_EVENT), 8);
		gen_put_number(out, 8, 8);
	}
	patch_section(out, 24, start);

	/* perf's index starts with its length; simpleperf's does not. */
	gen_put_zeros(index, options->simpleperf ? 0 : 8);
	start = out->size;
	gen_put_perf_records(machine, options, out, index);
	patch_section(out, 40, start);
	if (!options->simpleperf)
		gen_patch_number(index, 0, index->size / 16, 8);
	put_features(out, features);
}

static void build(const struct gen_machine *machine, const struct gen_perf_options *options,
		  bool in_directory, struct gen_bytes *out)
{
	struct gen_bytes features[FEATURE_LIMIT] = { 0 };

	describe(features, machine, options);
	if (in_directory)
		gen_put_number(&features[FEATURE_DIR_FORMAT], 0, 8);
	gen_put_text(out, "PERFILE2");
	(options->pipe ? build_pipe : build_file)(machine, options, features, out);
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		gen_bytes_fini(&features[feature]);
}

void gen_build_perf_data(const struct gen_machine *machine, const struct gen_perf_options *options,
			 struct gen_bytes *out)
{
	build(machine, options, false, out);
}

void gen_save_perf_data(const struct gen_machine *machine, const struct gen_perf_options *options,
			const char *path)
{
	struct gen_bytes out = { 0 };

	gen_build_perf_data(machine, options, &out);
	gen_save(&out, "%s", path);
	gen_bytes_fini(&out);
}

static void put_kallsyms(struct gen_bytes *out, const struct gen_mapping *kernel)
{
	const struct gen_image *image = kernel->image;
	uint64_t text = image->address + kernel->bias;

	gen_put_text(out, "%016" PRIx64 " T _text\n", text);
	for (size_t i = 0; i < image->symbol_count; i++)
		if (image->symbols[i].is_function && strcmp(image->symbols[i].name, "_text") != 0)
			gen_put_text(out, "%016" PRIx64 " t %s\n",
				     image->symbols[i].address + kernel->bias,
				     image->symbols[i].name);
	gen_put_text(out, "%016" PRIx64 " D _etext\n", text + image->code.size);
}

void gen_save_perf_directory(const struct gen_machine *machine,
			     const struct gen_perf_options *options, const char *folder)
{
	const struct gen_mapping *kernel = machine->kernel.mappings;
	struct gen_bytes out = { 0 };

	if (!kernel)
		gen_die("a --kcore directory needs a kernel");
	gen_save(&out, "%s/kcore_dir/modules", folder);
	build(machine, options, true, &out);
	gen_save(&out, "%s/data", folder);
	out.size = 0;
	gen_elf_core(&out, kernel->image, kernel->bias);
	gen_save(&out, "%s/kcore_dir/kcore", folder);
	out.size = 0;
	put_kallsyms(&out, kernel);
	gen_save(&out, "%s/kcore_dir/kallsyms", folder);
	gen_bytes_fini(&out);
}
