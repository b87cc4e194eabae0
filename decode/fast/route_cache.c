#include "decode/fast/route_cache.h"

#include <stdlib.h>

enum { MAX_ENTRIES = 1 << 14 };

int route_cache_init(struct route_cache *routes, size_t bytes, struct call_nodes *nodes)
{
	size_t count =
		min_size(MAX_ENTRIES, 1 + bytes / (sizeof(struct route) + sizeof(*routes->legs)));

	*routes = (struct route_cache){ .entries = calloc(count, sizeof(struct route)),
					.legs = calloc(count, sizeof(*routes->legs)),
					.count = (uint32_t)count,
					.is_empty = true,
					.nodes = nodes };
	return routes->entries && routes->legs ? 0 : -1;
}

void route_cache_fini(struct route_cache *routes)
{
	free(routes->entries);
	free(routes->legs);
}

static void count_hits(const struct route_cache *routes, const struct route *route)
{
	const struct route_leg *legs = routes->legs[route - routes->entries];
	struct call_node *rows = routes->nodes->rows;
	uint64_t hits = route->hits;

	rows[route->from].self += hits * route->lead;
	for (size_t i = 0, count = route->step_count; i < count; i++) {
		struct route_leg leg = legs[i];

		rows[leg.node].self += hits * leg.instructions;
		rows[leg.node].calls += (uint32_t)hits * leg.calls;
	}
}

void route_cache_flush(struct route_cache *routes)
{
	if (routes->is_empty)
		return;
	for (size_t i = 0; i < routes->count; i++)
		if (routes->entries[i].hits)
			count_hits(routes, &routes->entries[i]);
	memset(routes->entries, 0, routes->count * sizeof(struct route));
	routes->is_empty = true;
}

bool route_cache_learn(struct route_cache *routes, uint32_t from, uint16_t sequence,
		       const struct call_step *steps, size_t count, uint32_t instructions)
{
	struct route *route = route_cache_place(routes, from, sequence);
	struct route_leg legs[ROUTE_MAX_STEPS];
	uint32_t node = from;

	for (size_t i = 0; i < count; i++) {
		uint32_t length =
			(i + 1 < count ? steps[i + 1].offset : instructions) - steps[i].offset;
		struct shortcut shortcut;

		if (!shortcut_find(&routes->nodes->shortcuts, node, call_step_key(steps[i]),
				   &shortcut) ||
		    length >> LEG_LENGTH_BITS)
			return false;
		node = shortcut.to;
		legs[i] = (struct route_leg){ node & ((1U << NODE_NUMBER_BITS) - 1),
					      shortcut.calls & 1,
					      length & ((1U << LEG_LENGTH_BITS) - 1) };
	}
	if (route->hits)
		count_hits(routes, route);
	*route = (struct route){
		from, sequence, steps[0].offset, node & 0xffffff, (uint8_t)count, 0
	};
	memcpy(routes->legs[route - routes->entries], legs, sizeof(legs));
	routes->is_empty = false;
	return true;
}
