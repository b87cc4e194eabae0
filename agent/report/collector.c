#include "agent/report/collector.h"

#include "agent/cli/command.h"
#include "decode/base/bytes.h"

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct collector *collector = CONTAINER_OF(consumer, struct collector, consumer);
	struct profile *profile = &collector->profile;

	if (row->type == ROW_WARNING &&
	    !top_k_find(&profile->tables[PROFILE_WARNINGS], row->warning.text,
			strlen(row->warning.text) + 1))
		log_warning(row->warning.text);
	collector->has_rows = true;
	profile->consumer.put(&profile->consumer, row);
	if (collector->observer)
		collector->observer->put(collector->observer, row);
}

int collector_init(struct collector *collector, size_t bytes, unsigned detail, struct error *error)
{
	*collector = (struct collector){ .consumer.put = put };
	return profile_init(&collector->profile, bytes, detail, error);
}
