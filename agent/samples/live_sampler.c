#include "agent/samples/live_sampler.h"

#include <stdlib.h>

#include "agent/samples/sample_json.h"
#include "decode/sample/sampler.h"

struct live_sampler {
	struct sample_sink sink;
	struct sampler sampler;
	struct name_cache names;
	struct feed *feed;
	uint64_t period;
};

static uint64_t next_due(struct sample_sink *sink, int32_t cpu, uint64_t position)
{
	(void)cpu;
	return position + CONTAINER_OF(sink, struct live_sampler, sink)->period;
}

static void publish(struct sample_sink *sink, const struct sample *sample)
{
	struct live_sampler *live = CONTAINER_OF(sink, struct live_sampler, sink);
	char line[STREAM_MAX_LINE];
	struct json json = json_start(line, sizeof(line), NULL);

	json_open_message(&json, "sample");
	sample_json(&json, sample, 0, &live->names);
	json_end_line(&json);
	if (json.has_overflowed)
		ledger_lose(sample->images->ledger, LOSS_DROPPED_SAMPLES, 1);
	else
		feed_publish(live->feed, CHANNEL_SAMPLES, line, json.used);
}

void live_sampler_update(struct live_sampler **sampler, struct decoder *decoder, struct feed *feed)
{
	uint64_t period = feed->sample_period;

	if (!decoder || period == (*sampler ? (*sampler)->period : 0))
		return;
	if (!*sampler) {
		*sampler = calloc(1, sizeof(**sampler));
		if (!*sampler)
			return;
		(*sampler)->sink = (struct sample_sink){ .sample = publish, .next_due = next_due };
		(*sampler)->feed = feed;
		sampler_init(&(*sampler)->sampler, &(struct sampler_settings){ 0 },
			     &(*sampler)->sink);
	}
	(*sampler)->period = period;
	sampler_reschedule(&(*sampler)->sampler);
	decoder_observe(decoder, period ? &(*sampler)->sampler.observer : NULL);
}

void live_sampler_free(struct live_sampler *sampler)
{
	if (!sampler)
		return;
	sampler_fini(&sampler->sampler);
	name_cache_fini(&sampler->names);
	free(sampler);
}
