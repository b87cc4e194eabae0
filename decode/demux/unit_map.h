/*
 * Finds a trace unit from its CPU, or from a sink and a trace ID, in constant time. CPU numbers may
 * be sparse, and two sinks may use the same ID for different CPUs.
 */
#ifndef DECODE_DEMUX_UNIT_MAP_H
#define DECODE_DEMUX_UNIT_MAP_H

#include "decode/demux/unit.h"

struct unit_map {
	struct unit **by_cpu; /* MAX_CPUS entries */
	struct table routes;
	struct unit *by_id[TRACE_IDS]; /* the latest on any sink */
	struct unit *first;
	unsigned count;
};

/* Returns -1 if memory is short. It needs unit_map_fini() either way. */
int unit_map_init(struct unit_map *map);

/* Frees the units too. */
void unit_map_fini(struct unit_map *map);

/* Takes over a unit whose CPU is new. */
void unit_map_add(struct unit_map *map, struct unit *unit);

/* Gives a CPU's unit a route in place of its last. */
void unit_map_route(struct unit_map *map, const struct trace_route *route);

/* Returns NULL if the CPU has no unit. */
struct unit *unit_map_by_cpu(const struct unit_map *map, int32_t cpu);

/*
 * Returns NULL if no unit has this ID. `owner` is the unit whose buffer holds the trace, which
 * tells the sink, or NULL.
 */
struct unit *unit_map_by_id(const struct unit_map *map, const struct unit *owner, unsigned id);

#endif
