#include "decode/demux/unit_map.h"

#include <stdlib.h>

struct route_row {
	uint32_t sink, id; /* the key */
	int32_t cpu;
};

#define ROUTE_KEY offsetof(struct route_row, cpu)

int unit_map_init(struct unit_map *map)
{
	*map = (struct unit_map){ .by_cpu = calloc(MAX_CPUS, sizeof(struct unit *)) };
	if (!map->by_cpu)
		return -1;
	return table_init(&map->routes, 2 * (size_t)MAX_CPUS, sizeof(struct route_row), ROUTE_KEY);
}

void unit_map_fini(struct unit_map *map)
{
	for (int32_t cpu = 0; map->count; cpu++) {
		map->count -= map->by_cpu[cpu] != NULL;
		unit_free(map->by_cpu[cpu]);
	}
	free(map->by_cpu);
	table_fini(&map->routes);
}

void unit_map_add(struct unit_map *map, struct unit *unit)
{
	map->by_cpu[unit->flow.cpu] = unit;
	map->first = map->first ? map->first : unit;
	map->count++;
}

struct unit *unit_map_by_cpu(const struct unit_map *map, int32_t cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS ? map->by_cpu[cpu] : NULL;
}

static void record_route(struct unit_map *map, const struct trace_route *route)
{
	struct route_row key = { route->sink, route->id, 0 };
	struct route_row *row =
		table_row(&map->routes, table_find_or_add(&map->routes, &key, ROUTE_KEY));

	row->cpu = route->cpu;
}

void unit_map_route(struct unit_map *map, const struct trace_route *route)
{
	struct unit *unit = unit_map_by_cpu(map, route->cpu);

	if (!unit)
		return;
	/* Rows of routes that were replaced stay until they have filled the table. */
	if (!table_room(&map->routes)) {
		table_clear(&map->routes);
		for (int32_t cpu = 0; cpu < MAX_CPUS; cpu++)
			if (map->by_cpu[cpu])
				record_route(map, &map->by_cpu[cpu]->route);
	}
	unit->route = *route;
	map->by_id[route->id % TRACE_IDS] = unit;
	record_route(map, route);
}

static struct unit *find_on_sink(const struct unit_map *map, uint32_t sink, unsigned id)
{
	uint32_t number = table_find(&map->routes, &(struct route_row){ sink, id, 0 }, ROUTE_KEY);
	const struct route_row *row = table_row(&map->routes, number);
	struct unit *unit = number ? map->by_cpu[row->cpu] : NULL;

	return unit && unit->route.sink == sink && unit->route.id == id ? unit : NULL;
}

struct unit *unit_map_by_id(const struct unit_map *map, const struct unit *owner, unsigned id)
{
	if (!trace_id_is_valid(id))
		return NULL;
	if (!owner || !owner->route.sink)
		return map->by_id[id] && map->by_id[id]->route.id == id ? map->by_id[id] : NULL;

	struct unit *unit = find_on_sink(map, owner->route.sink, id);

	return unit ? unit : find_on_sink(map, 0, id);
}
