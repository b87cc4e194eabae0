/*
 * Bare trace in any protocol, after a byte of options. The fast engine must give the same profile
 * with its cache as without, whatever the bytes, and the same as OpenCSD unless one of them finds
 * the trace damaged.
 */
#include <stdio.h>

#include "decode/decoder.h"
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

static uint64_t never_due(struct sample_consumer *consumer, int32_t cpu, uint64_t position)
{
	(void)consumer, (void)cpu, (void)position;
	return UINT64_MAX;
}

static struct tracer armv7_tracer(unsigned options)
{
	enum { DATA = 3 << 2, CYCLES = 1 << 12, TIMESTAMPS = 1 << 28, RETURN_STACK = 1 << 29 };
	enum { OTHER_BRANCH_ENCODING = 1 << 20 };
	bool is_ptm = options & FUZZ_ETE;
	struct gen_armv7_registers registers = gen_armv7_registers_for(
		is_ptm ? GEN_PTM : GEN_ETM3, &(struct gen_trace_options){ 0 });

	return (struct tracer){
		.protocol = is_ptm ? PROTOCOL_PTM : PROTOCOL_ETM3,
		.config = (options & FUZZ_SPECULATION ? 0 : registers.etmcr) |
			  (options & FUZZ_CYCLE_COUNTS ? CYCLES : 0) |
			  (options & FUZZ_TIMESTAMPS ? TIMESTAMPS : 0) |
			  (options & FUZZ_RETURN_STACK ? is_ptm ? RETURN_STACK : DATA : 0),
		.idr = { registers.etmidr |
			 (options & FUZZ_COMMITS_IN_CYCLE_COUNTS ? OTHER_BRANCH_ENCODING : 0) },
		.ccer = registers.etmccer
	};
}

static struct tracer etm4_tracer(unsigned options)
{
	enum { COMMOPT = 1 << 29 };
	struct gen_registers registers = gen_registers_for(
		&(struct gen_trace_options){ .ete = options & FUZZ_ETE,
					     .timestamps = options & FUZZ_TIMESTAMPS,
					     .cycle_counts = options & FUZZ_CYCLE_COUNTS,
					     .return_stack = options & FUZZ_RETURN_STACK,
					     .speculation = options & FUZZ_SPECULATION,
					     .q_elements = true });

	return (struct tracer){
		.protocol = options & FUZZ_ETE ? PROTOCOL_ETE : PROTOCOL_ETM4,
		.config = registers.configr,
		.idr = { registers.idr0 ^ (options & FUZZ_COMMITS_IN_CYCLE_COUNTS ? COMMOPT : 0),
			 registers.idr1, registers.idr2, [8] = registers.idr8 },
		.devarch = registers.devarch
	};
}

static void deliver_trace(struct decoder *decoder, const uint8_t *data, size_t size)
{
	enum { PROGRAM_ROOM = 0x10000 };
	struct tracer tracer = data[0] & FUZZ_ARMV7 ? armv7_tracer(data[0]) : etm4_tracer(data[0]);
	char name[32];

	tracer.profile = data[0] & FUZZ_M_PROFILE ? CORE_PROFILE_M : CORE_PROFILE_A;
	decoder_deliver(decoder, &(struct event){ .type = EVENT_TRACER, .tracer = tracer });
	for (size_t i = 0; i < COUNT_OF(fuzz_programs); i++) {
		snprintf(name, sizeof(name), "sysroot%s", fuzz_programs[i].path);
		decoder_deliver(decoder,
				&(struct event){ .type = EVENT_MAPPING,
						 .mapping = { .pid = NO_TASK,
							      .kind = MAPPING_ELF,
							      .start = fuzz_programs[i].address,
							      .size = PROGRAM_ROOM,
							      .path = fuzz_path(name) } });
	}
	decoder_deliver(decoder,
			&(struct event){ .type = EVENT_CHUNK,
					 .chunk = { .pieces = { data + 1 }, .size = size - 1 } });
	decoder_flush(decoder);
}

static struct outcome decode(const uint8_t *data, size_t size, bool is_cached, bool uses_opencsd)
{
	/* Sampling turns the caches off, even if no sample is ever due. */
	struct sample_request no_samples = { .consumer = &(struct sample_consumer){
						     .next_due = never_due } };
	struct decoder_settings settings = { .memory = 2 * DECODER_MIN_BYTES,
					     .batch_bytes = is_cached ? 4096 : 16,
					     .ring_packets = 2,
					     .wants_paths = true,
					     .timing = fuzz_timing((unsigned)size),
					     .avoids_fast_engine = uses_opencsd };
	struct profile profile;
	struct error error;

	fuzz_profile_init(&profile);

	struct decoder *decoder = decoder_new(&settings, &profile.consumer, &error);

	decoder_sample(decoder, is_cached ? NULL : &no_samples);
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

/*
 * The ninth byte of an ETMv3 timestamp has eight bits of time. OpenCSD takes the highest, which is
 * bit 63, to say that the packet goes on, so it is no reference for trace that may have one set.
 */
static bool may_have_time_bit_63(const uint8_t *data, size_t size)
{
	enum { TIMESTAMP = 0x42, NEW_RATE = 0x04, TIME_BYTES = 9 };
	size_t high_bytes = 0;

	if ((data[0] & (FUZZ_ARMV7 | FUZZ_ETE)) != FUZZ_ARMV7)
		return false;
	for (size_t at = size - 1; at; at--) {
		if ((data[at] & ~NEW_RATE) == TIMESTAMP && high_bytes >= TIME_BYTES)
			return true;
		high_bytes = data[at] & 0x80 ? high_bytes + 1 : 0;
	}
	return false;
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
	if (cached.is_clean && reference.is_clean && !may_have_time_bit_63(data, size))
		fuzz_require(cached.instructions == reference.instructions &&
				     cached.flow == reference.flow,
			     "engines that agree");
	return 0;
}
