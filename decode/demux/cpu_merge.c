#include "decode/demux/cpu_merge.h"

#define ALL_BACKLOGS (512 * KIB)

void turns_add(struct turns *turns, struct unit *unit)
{
	if (unit->has_turns)
		return;
	unit->has_turns = true;
	unit->next_with_turns = turns->waiting;
	turns->waiting = unit;
}

/* Units that know when they resume go after all others, by that time. The rest go by frame. */
static bool goes_before(struct unit *a, struct unit *b)
{
	bool is_timed = flow_knows_when(&a->flow);
	int order = compare64(is_timed, flow_knows_when(&b->flow));

	if (!order && is_timed)
		order = compare64(a->flow.time, b->flow.time);
	if (!order)
		order = compare64(unit_next_turn(a), unit_next_turn(b));
	return order ? order < 0 : a->flow.cpu < b->flow.cpu;
}

/* Whether trace that is still to come may be older than this unit's next. */
static bool should_wait(const struct turns *turns, const struct unit *next)
{
	size_t most = min_size(UNIT_MAX_BACKLOG, ALL_BACKLOGS / turns->units->count);
	bool is_early = false;

	if (!flow_knows_when(&next->flow))
		return false;
	for (const struct flow *flow = next->flow.workspace->flows; flow; flow = flow->next) {
		const struct unit *unit = CONTAINER_OF(flow, struct unit, flow);

		if (unit->has_turns && unit_backlog(unit) > most)
			return false;
		is_early |= !unit->has_turns && unit->route.sink == next->route.sink &&
			    (!unit->is_in_chunk || !flow->has_time || flow->time < next->flow.time);
	}
	return is_early;
}

void turns_run(struct turns *turns, bool is_final)
{
	while (turns->waiting) {
		struct unit **next = &turns->waiting;

		for (struct unit **link = next; turns->keeps_order && *link;
		     link = &(*link)->next_with_turns)
			if (goes_before(*link, *next))
				next = link;
		if (turns->keeps_order && !is_final && should_wait(turns, *next))
			return;
		if (!unit_decode(*next, turns->keeps_order)) {
			(*next)->has_turns = false;
			*next = (*next)->next_with_turns;
		}
	}
}
