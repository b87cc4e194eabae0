#include "ports/perf/metadata.h"

#include <inttypes.h>

#include "decode/model/registers.h"

/* Where each register is among a CPU's parameters. */
enum { CONFIG, TRACE_ID };
enum { ETM3_CCER = 2, ETM3_IDR, ETM3_COUNT };
enum { ETM4_IDR0 = 2, ETM4_IDR1, ETM4_IDR2, ETM4_IDR8, ETM4_AUTHSTATUS, ETM4_COUNT };
enum { ETE_DEVARCH = ETM4_COUNT, ETE_COUNT };

struct words {
	const uint8_t *at;
	uint64_t left;
};

static uint64_t word(const struct words *words, size_t index)
{
	return index < words->left ? load64(words->at + index * sizeof(uint64_t)) : 0;
}

static struct words take(struct words *words, uint64_t count)
{
	struct words taken = { words->at, min64(count, words->left) };

	words->at += taken.left * sizeof(uint64_t);
	words->left -= taken.left;
	return taken;
}

static unsigned parameters_needed(uint64_t magic)
{
	if (magic == METADATA_MAGIC_ETM3)
		return ETM3_COUNT;
	if (magic == METADATA_MAGIC_ETM4)
		return ETM4_COUNT;
	return magic == METADATA_MAGIC_ETE ? ETE_COUNT : 0;
}

static struct tracer to_tracer(uint64_t magic, int32_t cpu, const struct words *values)
{
	struct tracer tracer = { .cpu = cpu, .config = (uint32_t)word(values, CONFIG) };

	if (magic == METADATA_MAGIC_ETM3) {
		tracer.ccer = (uint32_t)word(values, ETM3_CCER);
		tracer.idr[0] = (uint32_t)word(values, ETM3_IDR);
		tracer.protocol = etmidr_is_ptm(tracer.idr[0]) ? PROTOCOL_PTM : PROTOCOL_ETM3;
		return tracer;
	}
	tracer.idr[0] = (uint32_t)word(values, ETM4_IDR0);
	tracer.idr[1] = (uint32_t)word(values, ETM4_IDR1);
	tracer.idr[2] = (uint32_t)word(values, ETM4_IDR2);
	tracer.idr[8] = (uint32_t)word(values, ETM4_IDR8);
	tracer.devarch = magic == METADATA_MAGIC_ETE ? (uint32_t)word(values, ETE_DEVARCH) : 0;
	/* simpleperf writes ETE's magic for any tracer that has a TRCDEVARCH. */
	tracer.protocol = devarch_is_ete(tracer.devarch) ? PROTOCOL_ETE : PROTOCOL_ETM4;
	tracer.counts_perf_time = word(values, parameters_needed(magic)) == 1;
	return tracer;
}

static int deliver_cpu(struct words *words, uint64_t version, struct event_consumer *consumer,
		       struct error *error)
{
	size_t head_size = version ? 3 : 2;
	struct words head = take(words, head_size);
	uint64_t magic = word(&head, 0), cpu = word(&head, 1);
	uint64_t needed = parameters_needed(magic), count = version ? word(&head, 2) : needed;

	if (head.left < head_size)
		return fail(error, "the CPU count is larger than the number of CPUs described");
	if (cpu >= MAX_CPUS)
		return fail(error, "CPU %" PRIu64 ": the CPU number is beyond the limit of %d", cpu,
			    MAX_CPUS);
	if (!needed)
		return fail(error, "CPU %" PRIu64 ": the magic number %#" PRIx64 " names no tracer",
			    cpu, magic);
	if (count < needed || count > words->left)
		return fail(error,
			    "CPU %" PRIu64 ": the parameter count is %" PRIu64 ", but %" PRIu64
			    " are needed and %" PRIu64 " follow",
			    cpu, count, needed, words->left);

	struct words values = take(words, count);
	struct event event = { .type = EVENT_TRACER,
			       .tracer = to_tracer(magic, (int32_t)cpu, &values) };

	consumer->deliver(consumer, &event);
	event.type = EVENT_ROUTE;
	event.route = (struct trace_route){ (int32_t)cpu, 0, word(&values, TRACE_ID) & 0x7f };
	consumer->deliver(consumer, &event);
	return 0;
}

int metadata_deliver(const struct record *record, struct event_consumer *consumer,
		     struct error *error)
{
	struct words words = { record->body + 8, (record->size - 8) / sizeof(uint64_t) };
	struct words head = take(&words, 3);
	uint64_t version = word(&head, 0);
	uint32_t cpus = (uint32_t)word(&head, 1);

	if (load32(record->body) != AUXTRACE_CS_ETM)
		return fail(error,
			    "its trace is not CoreSight's (AUXTRACE_INFO type %" PRIu32
			    "); record with -e cs_etm//",
			    load32(record->body));
	if (version > METADATA_NEWEST_VERSION)
		return fail(error,
			    "bad cs_etm metadata: the version is %" PRIu64
			    "; coretap reads 0 to %d",
			    version, METADATA_NEWEST_VERSION);
	if (!cpus)
		return fail(error, "bad cs_etm metadata: the CPU count is 0");
	for (uint32_t i = 0; i < cpus; i++) {
		if (!deliver_cpu(&words, version, consumer, error))
			continue;
		error_prefix(error, "bad cs_etm metadata");
		if (!i)
			return -1;
		event_consumer_warn(consumer, ERROR_BAD_INPUT, "%s; later CPUs are not decoded",
				    error->text);
		event_consumer_loss(consumer, LOSS_DAMAGED_RECORDS, 1);
		break;
	}
	return 0;
}
