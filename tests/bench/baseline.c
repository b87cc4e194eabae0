/*
 * What speed is measured against: OpenCSD by itself, with all code in memory and a callback that
 *only adds. It takes a capture of one process, and prints the number of instructions.
 *
 *	baseline CAPTURE SYSROOT
 */
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "ports/capture/capture.h"
#include "tests/generator/base.h"

struct baseline {
	struct event_consumer consumer;
	const char *sysroot;
	struct tracer tracer;
	dcd_tree_handle_t tree;
	struct mapping_event mappings[64];
	size_t mapping_count;
	uint8_t ids[MAX_CPUS];
	uint64_t instructions;
};

static ocsd_datapath_resp_t add(const void *context, ocsd_trc_index_t index, uint8_t id,
				const ocsd_generic_trace_elem *element)
{
	(void)index;
	(void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		((struct baseline *)context)->instructions += element->num_instr_range;
	return OCSD_RESP_CONT;
}

static void add_decoder(struct baseline *baseline, uint8_t id)
{
	const struct tracer *tracer = &baseline->tracer;
	const uint32_t *idr = tracer->idr;
	ocsd_etmv4_cfg etm4 = { .reg_idr0 = idr[0],
				.reg_idr1 = idr[1],
				.reg_idr2 = idr[2],
				.reg_configr = tracer->config,
				.reg_traceidr = id,
				.arch_ver = ARCH_AA64,
				.core_prof = profile_CortexA };
	ocsd_ete_cfg ete = { .reg_idr0 = idr[0],
			     .reg_idr1 = idr[1],
			     .reg_idr2 = idr[2],
			     .reg_devarch = tracer->devarch,
			     .reg_configr = tracer->config,
			     .reg_traceidr = id,
			     .arch_ver = ARCH_AA64,
			     .core_prof = profile_CortexA };
	bool is_ete = tracer->protocol == PROTOCOL_ETE;

	ocsd_dt_create_decoder(
		baseline->tree, is_ete ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
		OCSD_CREATE_FLG_FULL_DECODER, is_ete ? (void *)&ete : (void *)&etm4, &id);
}

static void make_tree(struct baseline *baseline, bool is_formatted)
{
	baseline->tree = ocsd_create_dcd_tree(is_formatted ? OCSD_TRC_SRC_FRAME_FORMATTED
							   : OCSD_TRC_SRC_SINGLE,
					      OCSD_DFRMTR_FRAME_MEM_ALIGN);
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (baseline->ids[cpu])
			add_decoder(baseline, baseline->ids[cpu]);
	ocsd_dt_set_gen_elem_outfn(baseline->tree, add, baseline);
	for (size_t i = 0; i < baseline->mapping_count; i++) {
		const struct mapping_event *mapping = &baseline->mappings[i];
		struct gen_bytes file = { 0 };

		gen_load(&file, mapping->path);
		ocsd_dt_add_buffer_mem_acc(
			baseline->tree, mapping->start, OCSD_MEM_SPACE_ANY,
			file.data + mapping->offset,
			(uint32_t)min64(mapping->size, file.size - mapping->offset));
	}
}

static void decode(struct baseline *baseline, const struct chunk *chunk)
{
	uint8_t *bytes = gen_alloc((size_t)chunk->size);
	uint32_t size = (uint32_t)file_read_at(chunk->fd, bytes, (size_t)chunk->size,
					       chunk->file_offset),
		 used;

	if (!baseline->tree)
		make_tree(baseline, chunk->is_formatted);
	ocsd_dt_process_data(baseline->tree, OCSD_OP_DATA, 0, size, bytes, &used);
	ocsd_dt_process_data(baseline->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(baseline->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	free(bytes);
}

static void deliver(struct event_consumer *consumer, const struct event *event)
{
	struct baseline *baseline = CONTAINER_OF(consumer, struct baseline, consumer);

	if (event->type == EVENT_TRACER) {
		baseline->tracer = event->tracer;
	} else if (event->type == EVENT_ROUTE && event->route.cpu >= 0) {
		baseline->ids[event->route.cpu] = event->route.id;
	} else if (event->type == EVENT_MAPPING &&
		   baseline->mapping_count < COUNT_OF(baseline->mappings)) {
		baseline->mappings[baseline->mapping_count] = event->mapping;
		baseline->mappings[baseline->mapping_count++].path =
			gen_format("%s%s", baseline->sysroot, event->mapping.path);
	} else if (event->type == EVENT_CHUNK) {
		decode(baseline, &event->chunk);
	}
}

int main(int argc, char **argv)
{
	static struct baseline baseline = { .consumer.deliver = deliver };
	struct error error = { .text = "usage: baseline CAPTURE SYSROOT" };
	struct source *source =
		argc == 3 ? capture_open(argv[1], &(struct raw_settings){ 0 }, &error) : NULL;

	baseline.sysroot = argv[argc - 1];
	if (!source || source->ops->start(source, &baseline.consumer, &error))
		gen_die("%s", error.text);
	while (source->ops->step(source, 0, &error) == SOURCE_RUNNING)
		continue;
	printf("%" PRIu64 "\n", baseline.instructions);
	source_free(source);
	return 0;
}
