#include "decode/fast/item_list.h"

#include "decode/fast/return_runs.h"
#include "decode/fast/straight_walk.h"

_Static_assert(STEP_QUEUE_DRAIN_AT + LIST_MAX_ITEMS * STEP_GROUP + 2 * WALK_MAX_RECORDS <=
		       STEP_QUEUE_SIZE,
	       "the queue has room for the steps of a whole list");

_Static_assert(RETURN_RUN_ATOMS + WALK_MAX_ATOMS <= 64, "a string fits behind a run's first atoms");

/* Returns false if the walk is stuck. */
static bool walk_run(struct item_taker *taker, const struct item *run)
{
	const struct spelling *spelling = taker->spelling;
	struct walk *walk = taker->walk;

	taker->spelled_left = run->atoms;
	taker->atoms_left = NO_ATOMS;
	if (UNLIKELY(walk->loose && run->value)) {
		taker->address_left = run->value;
		return false;
	}
	if (run->value)
		target_set(walk->target, spelling->address(run->value));
	do
		taker->atoms_left = spelling->walk(walk, spelling->atoms(&taker->spelled_left));
	while (taker->atoms_left == NO_ATOMS && taker->spelled_left);
	return taker->atoms_left == NO_ATOMS;
}

static bool learn_run(struct item_taker *taker, const struct item *run)
{
	struct walk *walk = taker->walk;
	struct flow *flow = walk->flow;
	uint32_t tag = flow->space.tag;
	struct run_key key = { run->value, run->atoms, tag | taker->spelling->mark,
			       walk_pack(walk) };
	struct walk_mark from = walk_mark(walk);
	bool was_pending = walk->target->is_pending;

	if (!walk_run(taker, run))
		return false;
	/* A key has no room for an address that loose instructions have left pending. */
	if (tag && tag == flow->space.tag && !walk->target->returns.is_enabled && !was_pending &&
	    !walk->target->is_pending)
		run_cache_add(taker->runs, &key, walk, from, 0);
	if (taker->logs_hits)
		count_log(flow->counters);
	else
		walk_make_room(walk);
	return true;
}

static inline void take_stamp(struct flow *flow, const struct item *stamp, uint32_t instructions)
{
	flow_timestamp_ahead(flow, stamp->value, stamp->cycles, instructions);
}

/* Returns false if the flow must be up to date for it. */
static inline __attribute__((always_inline)) bool take_time(struct walk *walk,
							    const struct item *time)
{
	struct flow *flow = walk->flow;

	if (time->kind == ITEM_CYCLES) {
		flow_take_steps(flow, walk->queue, walk->instructions);
		walk->instructions = 0;
		flow_cycles(flow, time->cycles);
		return true;
	}
	if (!flow_timestamp_is_quiet(flow, time->value))
		return false;
	if (cpu_stack_times_steps(&flow->stack))
		walk_drain(walk);
	take_stamp(flow, time, walk->instructions);
	return true;
}

/*
 * Takes the runs that the cache has, and returns the first other item. After a timestamp that was
 * `earlier`, it also takes those that only supersede it, of which the flow needs just the last.
 */
static inline __attribute__((always_inline)) const struct item *
take_hits(struct item_taker *taker, const struct item *item, const struct item *end, bool has_steps,
	  bool logs_hits, const struct item *earlier)
{
	struct walk *walk = taker->walk;
	struct step_queue *queue = walk->queue;
	const struct memo runs = *taker->runs;
	uint32_t cursor = walk_pack(walk), tag = walk->flow->space.tag | taker->spelling->mark;
	uint32_t instructions = walk->instructions;
	size_t queued = queue->count;
	uint64_t address = 0;
	const struct item *stamp = earlier;
	uint32_t stamped = 0;

	for (; item < end; item++) {
		if (!item->atoms) {
			if (!earlier || item->kind != stamp->kind || item->value < stamp->value ||
			    item->cycles < stamp->cycles)
				break;
			stamp = item;
			stamped = instructions;
			continue;
		}

		struct cached_run *run = run_cache_find(
			&runs, &(struct run_key){ item->value, item->atoms, tag, cursor });

		if (UNLIKELY(!run))
			break;

		struct effect *effect = run_effect(run);

		cursor = run->next_cursor;
		address = item->value ? item->value : address;
		effect->hits++;
		if (has_steps) {
			step_queue_put(queue, queued, effect->words, instructions);
			queued += effect->step_count;
		}
		instructions += effect->instructions;
		if (logs_hits)
			run_cache_log_hit(&runs.counters->log, effect);
	}
	if (stamp != earlier)
		take_stamp(walk->flow, stamp, stamped);
	if (address)
		walk_anchor(walk, address, taker->spelling->address);
	walk->instructions = instructions;
	queue->count = (uint32_t)queued;
	walk_unpack(walk, cursor);
	return item;
}

/* As item_list_take(), for trace with a return stack. */
static const struct item *take_with_returns(struct item_taker *taker, const struct item *item,
					    const struct item *end)
{
	struct walk *walk = taker->walk;
	uint64_t atoms = NO_ATOMS;

	for (; item < end; item++) {
		if (!item->atoms) {
			if (!take_time(walk, item))
				break;
			continue;
		}
		if (item->value)
			target_set(walk->target, taker->spelling->address(item->value));
		for (uint32_t spelled = item->atoms; spelled;) {
			unsigned held = 63 - (unsigned)__builtin_clzll(atoms);

			atoms += (taker->spelling->atoms(&spelled) - 1) << held;
			if (return_runs_take(
				    taker->runs, walk, &atoms,
				    spelled || (item + 1 < end && item[1].atoms && !item[1].value)))
				continue;
			taker->atoms_left = atoms;
			taker->spelled_left = spelled;
			return item;
		}
	}
	return item;
}

const struct item *item_list_take(struct item_taker *taker, const struct item *first,
				  const struct item *end)
{
	const struct item *item = first;
	const struct branch_target *target = taker->walk->target;
	bool has_steps = taker->runs->counters->wants_paths;

	if (target->returns.is_enabled && !taker->logs_hits)
		return take_with_returns(taker, first, end);
	for (const struct item *stamp = NULL; item < end; item++) {
		bool uses_cache = !target->returns.is_enabled && !target->is_pending;

		if (uses_cache && stamp)
			item = take_hits(taker, item, end, true, false, stamp);
		else if (uses_cache && has_steps && !taker->logs_hits)
			item = take_hits(taker, item, end, true, false, NULL);
		else if (uses_cache)
			item = take_hits(taker, item, end, has_steps, taker->logs_hits, NULL);
		if (item == end ||
		    !(item->atoms ? learn_run(taker, item) : take_time(taker->walk, item)))
			break;
		stamp = !item->atoms && item->kind != ITEM_CYCLES && item->value &&
					!cpu_stack_times_steps(&taker->walk->flow->stack)
				? item
				: NULL;
	}
	return item;
}

bool item_list_finish_run(struct item_taker *taker)
{
	const struct spelling *spelling = taker->spelling;

	if (taker->address_left)
		walk_go_to(taker->walk, spelling->address(taker->address_left));
	taker->address_left = 0;

	bool is_sound = spelling->walk_carefully(taker->walk, taker->atoms_left);

	while (is_sound && taker->spelled_left)
		is_sound = spelling->walk_carefully(taker->walk,
						    spelling->atoms(&taker->spelled_left));
	return is_sound;
}
