/*
 * Bare trace, after a byte of options. The fast engine must give the same profile with its cache as
 * without, whatever the bytes, and the same as OpenCSD unless one of them finds the trace damaged.
 */
#include "decode/budget.h"
#include "decode/decoder.h"
#include "decode/flow/flow.h"
#include "decode/model/registers.h"
#include "tests/fuzz/harness.h"

struct outcome {
	uint64_t instructions, flow, paths;
	bool is_clean;
};

static uint64_t digest(const struct top_k *top_k)
{
	uint64_t sum = 0;

	top_k_for_each(row, top_k)
		sum += hash_bytes(0, top_k_key(row), row->key_size) * row->weight;
	return sum;
}

static void see_block(struct flow_observer *observer, struct flow *flow, const struct block *block,
		      uint64_t pc)
{
	(void)observer;
	(void)flow;
	(void)block;
	(void)pc;
}

static void see_pause(struct flow_observer *observer, struct flow *flow, enum pause why)
{
	(void)observer;
	(void)flow;
	(void)why;
}

static void see_time(struct flow_observer *observer, struct flow *flow)
{
	(void)observer;
	(void)flow;
}

static void deliver_trace(struct decoder *decoder, const uint8_t *data, size_t size)
{
	struct gen_trace_options options = { .ete = data[0] & 1,
					     .timestamps = data[0] & 2,
					     .cycle_counts = data[0] & 4 };
	struct gen_registers registers = gen_registers_for(&options);
	struct event events[] = {
		{ .type = EVENT_TRACER,
		  .tracer = { .protocol = options.ete ? PROTOCOL_ETE : PROTOCOL_ETM4,
			      .config = registers.configr,
			      .idr = { registers.idr0, registers.idr1, registers.idr2 },
			      .devarch = registers.devarch } },
		{ .type = EVENT_MAPPING,
		  .mapping = { .pid = NO_TASK,
			       .kind = MAPPING_ELF,
			       .size = UINT32_MAX,
			       .path = fuzz_path("sysroot" FUZZ_PATH) } },
		{ .type = EVENT_CHUNK, .chunk = { .pieces = { data + 1 }, .size = size - 1 } },
	};

	for (size_t i = 0; i < COUNT_OF(events); i++)
		decoder_deliver(decoder, &events[i]);
	decoder_flush(decoder);
}

static struct outcome decode(const uint8_t *data, size_t size, bool is_cached, bool uses_opencsd)
{
	struct flow_observer observer = { see_block, see_pause, see_time };
	struct decoder_settings settings = { .memory = 2 * DECODER_MIN_BYTES,
					     .batch_bytes = is_cached ? 4096 : 16,
					     .ring_packets = 2,
					     .wants_paths = true,
					     .avoids_fast_engine = uses_opencsd,
					     .observer = is_cached ? NULL : &observer };
	struct profile profile;
	struct error error;

	fuzz_profile_init(&profile);

	struct decoder *decoder = decoder_new(&settings, &profile.consumer, &error);

	deliver_trace(decoder, data, size);
	decoder_free(decoder);

	const uint64_t *loss = profile.totals.loss;
	struct outcome outcome = {
		profile.cost.instructions,
		digest(&profile.tables[PROFILE_BLOCKS]) + digest(&profile.tables[PROFILE_EDGES]),
		digest(&profile.tables[PROFILE_CALLS]) + digest(&profile.tables[PROFILE_PATHS]),
		!(loss[LOSS_BAD_PACKETS] | loss[LOSS_DISAGREEMENTS] | loss[LOSS_UNMAPPED] |
		  loss[LOSS_NO_IMAGE] | loss[LOSS_UNSYNCED_BYTES]),
	};

	profile_fini(&profile);
	return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	struct outcome cached = decode(data, size, true, false),
		       plain = decode(data, size, false, false);
	struct outcome reference = decode(data, size, true, true);

	fuzz_require(cached.flow == plain.flow && cached.paths == plain.paths,
		     "a cache that changes nothing");
	if (cached.is_clean && reference.is_clean)
		fuzz_require(cached.instructions == reference.instructions &&
				     cached.flow == reference.flow,
			     "engines that agree");
	return 0;
}
