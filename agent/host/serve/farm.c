#include "agent/host/serve/farm.h"

#include <stdlib.h>

/* Beside one for each agent, which is what a scraper keeps going. */
enum { SPARE_COLLECTIONS = 8 };

static void put_from_agent(struct row_consumer *consumer, const struct row *row)
{
	struct farm_agent *agent = CONTAINER_OF(consumer, struct farm_agent, consumer);
	struct row_consumer *next = &agent->farm->symbolizer.consumer;
	const char *session = agent->link.reader.session;

	if (row->type == ROW_WINDOW && strcmp(agent->session, session) != 0) {
		agent->counters.restarts += agent->counters.windows > 0;
		memcpy(agent->session, session, SESSION_SIZE);
	}
	agent->farm->speaker = agent;
	next->put(next, row);
}

static void put_named(struct row_consumer *consumer, const struct row *row)
{
	struct farm *farm = CONTAINER_OF(consumer, struct farm, named_rows);

	if (row->type == ROW_WARNING) {
		log_message("warning: %s: %s", farm->speaker->link.client.name, row->warning.text);
		return;
	}
	for (struct collection *at = farm->collections; at; at = at->next)
		if (!at->agent || at->agent == farm->speaker)
			at->profile.consumer.put(&at->profile.consumer, row);
	farm->window.consumer.put(&farm->window.consumer, row);
	if (row->type == ROW_WINDOW) {
		farm->window_row = row->window;
		farm->is_in_window = true;
	} else if (row->type == ROW_TOTALS) {
		agent_counters_add(&farm->speaker->counters, &farm->window,
				   farm->is_in_window ? &farm->window_row : NULL);
		profile_clear(&farm->window);
		farm->is_in_window = false;
	}
}

static bool may_grow(struct stream_reader *reader, size_t bytes)
{
	struct farm *farm = CONTAINER_OF(reader, struct farm_agent, link.reader)->farm;
	struct stream_reader *largest = reader;
	size_t total = bytes - reader->pending_room;

	for (size_t i = 0; i < farm->count; i++) {
		struct stream_reader *other = &farm->agents[i].link.reader;

		total += other->pending_room;
		largest = other->pending_room > largest->pending_room ? other : largest;
	}
	if (total <= farm->window_budget)
		return true;
	if (largest->pending_room <= bytes)
		return false;
	stream_reader_shed(largest);
	return true;
}

static int add_agent(struct farm *farm, struct loop *loop, const char *address,
		     const struct client_settings *settings, size_t max_functions,
		     struct error *error)
{
	if (farm_find(farm, address))
		return fail(error, "%s is given twice", address);

	struct farm_agent *agent = &farm->agents[farm->count++];

	agent->farm = farm;
	agent->consumer.put = put_from_agent;
	if (link_init(&agent->link, loop, address, LINK_FOR_EVER, CLIENT_FOR_EVER, &agent->consumer,
		      error))
		return -1;
	agent->link.reader.may_grow = may_grow;
	agent->link.wants_plain = settings->wants_plain;
	if (function_series_init(&agent->counters.functions, max_functions))
		return fail(error, "out of memory");
	return client_dial(&agent->link.client, settings, error);
}

int farm_init(struct farm *farm, struct loop *loop, const struct operands *addresses,
	      const struct input_settings *settings, size_t max_functions, struct error *error)
{
	size_t count = (size_t)addresses->count,
	       half = min_size(SIZE_MAX, settings->decode.memory / 2);

	*farm = (struct farm){ .agents = calloc(count, sizeof(*farm->agents)),
			       .max_collections = count + SPARE_COLLECTIONS,
			       .window_budget = half,
			       .collection_budget = half / 8 * 7,
			       .named_rows.put = put_named };
	if (!farm->agents)
		return fail(error, "out of memory");
	if (symbolizer_init(&farm->symbolizer, &settings->decode, &farm->named_rows, error) ||
	    profile_init(&farm->window, half / 8, 0, error))
		return -1;
	for (size_t i = 0; i < count; i++)
		if (add_agent(farm, loop, addresses->items[i], &settings->client, max_functions,
			      error))
			return -1;
	return 0;
}

void farm_fini(struct farm *farm)
{
	for (size_t i = 0; i < farm->count; i++) {
		link_fini(&farm->agents[i].link);
		function_series_fini(&farm->agents[i].counters.functions);
	}
	free(farm->agents);
	profile_fini(&farm->window);
	symbolizer_fini(&farm->symbolizer);
}

void farm_tell_states(struct farm *farm)
{
	for (struct farm_agent *agent = farm->agents; agent < farm->agents + farm->count; agent++) {
		const struct client *client = &agent->link.client;

		if (client->state == CLIENT_FAILED && !agent->has_failed)
			log_message("warning: giving up on %s", client->problem.text);
		else if (agent->is_up != !client->down_since)
			log_message(agent->is_up ? "%s has gone; waiting for it to return"
						 : "following %s",
				    client->name);
		agent->has_failed = client->state == CLIENT_FAILED;
		agent->is_up = !client->down_since;
	}
}

const struct farm_agent *farm_find(const struct farm *farm, const char *address)
{
	for (size_t i = 0; i < farm->count; i++)
		if (!strcmp(farm->agents[i].link.client.name, address))
			return &farm->agents[i];
	return NULL;
}

/* An even share among the agents that are up, which leaves a little for those that may come. */
static size_t next_collection_bytes(const struct farm *farm)
{
	size_t least = farm->collection_budget / farm->max_collections / 2;
	size_t left = farm->collection_budget, sharers = SPARE_COLLECTIONS;

	for (size_t i = 0; i < farm->count; i++)
		sharers += farm->agents[i].is_up;
	for (const struct collection *at = farm->collections; at; at = at->next)
		left -= at->bytes;
	return min_size(farm->collection_budget / sharers,
			left - least * (farm->max_collections - farm->collection_count - 1));
}

int farm_start_collection(struct farm *farm, struct collection *collection,
			  const struct farm_agent *agent, struct error *error)
{
	if (farm->collection_count == farm->max_collections)
		return fail(error, "%zu profiles are being collected already",
			    farm->max_collections);
	collection->bytes = next_collection_bytes(farm);
	if (profile_init(&collection->profile, collection->bytes, DETAIL_PATHS | DETAIL_THREADS,
			 error))
		return -1;
	collection->agent = agent;
	collection->next = farm->collections;
	farm->collections = collection;
	farm->collection_count++;
	return 0;
}

void farm_end_collection(struct farm *farm, struct collection *collection)
{
	struct collection **link = &farm->collections;

	while (*link != collection)
		link = &(*link)->next;
	*link = collection->next;
	farm->collection_count--;
	profile_fini(&collection->profile);
}
