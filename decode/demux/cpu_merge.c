#include "decode/demux/cpu_merge.h"

#define ALL_BACKLOGS (512 * KIB)

void cpu_merge_add(struct cpu_merge *merge, struct unit *unit)
{
	if (unit->is_queued)
		return;
	unit->is_queued = true;
	unit->next_queued = merge->waiting;
	merge->waiting = unit;
}

/* Units that know when they resume go after all others, by that time. The rest go by frame. */
static bool goes_before(struct unit *a, struct unit *b)
{
	bool is_timed = flow_knows_when(&a->flow);
	int order = compare64(is_timed, flow_knows_when(&b->flow));

	if (!order && is_timed)
		order = compare64(a->flow.time.now, b->flow.time.now);
	if (!order)
		order = compare64(unit_next_frame(a), unit_next_frame(b));
	return order ? order < 0 : a->flow.cpu < b->flow.cpu;
}

/* Whether trace that is still to come may be older than this unit's next. */
static bool should_wait(const struct cpu_merge *merge, const struct unit *next)
{
	size_t most = min_size(UNIT_MAX_BACKLOG, ALL_BACKLOGS / merge->units->count);
	bool is_early = false;

	if (!flow_knows_when(&next->flow))
		return false;
	for (const struct flow *flow = next->flow.set->first; flow; flow = flow->next) {
		const struct unit *unit = CONTAINER_OF(flow, struct unit, flow);

		if (unit->is_queued && unit_backlog(unit) > most)
			return false;
		is_early |= !unit->is_queued && unit->route.sink == next->route.sink &&
			    (!unit->is_in_chunk || !flow->time.is_known ||
			     flow->time.now < next->flow.time.now);
	}
	return is_early;
}

void cpu_merge_run(struct cpu_merge *merge, bool is_final)
{
	while (merge->waiting) {
		struct unit **next = &merge->waiting;

		for (struct unit **link = next; merge->keeps_order && *link;
		     link = &(*link)->next_queued)
			if (goes_before(*link, *next))
				next = link;
		if (merge->keeps_order && !is_final && should_wait(merge, *next))
			return;
		if (!unit_decode(*next, merge->keeps_order)) {
			(*next)->is_queued = false;
			*next = (*next)->next_queued;
		}
	}
}
