#include "agent/session/client_counter.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

static void put(struct row_consumer *consumer, const struct row *row)
{
	if (row->type == ROW_TOTALS)
		CONTAINER_OF(consumer, struct client_counter, rows)->instructions +=
			row->totals->coverage.counted;
}

void client_counter_init(struct client_counter *counter, const struct decoder_settings *settings)
{
	*counter = (struct client_counter){
		.settings = { .memory = settings->memory,
			      .batch_bytes = settings->batch_bytes,
			      .ring_packets = settings->ring_packets,
			      .follows_only_clients = true,
			      .search = settings->search },
		.rows.put = put,
		.may_begin = true,
	};
	counter->settings.search.kallsyms = NULL;
}

static void end_setup(struct client_counter *counter)
{
	free(counter->setup);
	counter->setup = NULL;
	counter->may_begin = false;
}

void client_counter_fini(struct client_counter *counter)
{
	end_setup(counter);
	decoder_free(counter->decoder);
	counter->decoder = NULL;
}

static void keep(struct client_counter *counter, const struct event *event)
{
	struct event *setup =
		counter->setup_count < 4 * (size_t)MAX_CPUS
			? realloc(counter->setup, (counter->setup_count + 1) * sizeof(*setup))
			: NULL;

	if (!setup) {
		end_setup(counter);
		return;
	}
	counter->setup = setup;
	setup[counter->setup_count++] = *event;
}

static void await_clients(struct client_counter *counter, const struct event *event)
{
	struct error unused;

	if (event->type == EVENT_TRACER || event->type == EVENT_ROUTE ||
	    event->type == EVENT_CLOCK) {
		keep(counter, event);
	} else if (event->type == EVENT_IGNORE && event->task.comm[0]) {
		counter->decoder = decoder_new(&counter->settings, &counter->rows, &unused);
		for (size_t i = 0; counter->decoder && i < counter->setup_count; i++)
			decoder_deliver(counter->decoder, &counter->setup[i]);
		end_setup(counter);
	} else if (event->type == EVENT_CHUNK) {
		end_setup(counter);
	}
}

void client_counter_follow(struct client_counter *counter, const struct event *event,
			   const struct decoder *main_decoder)
{
	if (counter->may_begin)
		await_clients(counter, event);
	if (!counter->decoder || event->type == EVENT_COVERAGE || event->type == EVENT_STACK)
		return;
	if (event->type == EVENT_CHUNK) {
		uint64_t before = counter->entries;

		counter->entries = decoder_facts(main_decoder).client_entries;
		if (counter->entries == before || event->chunk.is_for_trigger)
			return;
		counter->needs_flush = true;
	}
	decoder_deliver(counter->decoder, event);
}

uint64_t client_counter_take(struct client_counter *counter)
{
	if (counter->needs_flush)
		decoder_flush(counter->decoder);

	uint64_t instructions = counter->instructions;

	counter->needs_flush = false;
	counter->instructions = 0;
	return instructions;
}
