#include "decode/fast/return_runs.h"

/* A run's spare words. Addresses are from the walk's origin. */
enum {
	SPARE_ATOMS,        /* how many it takes */
	SPARE_START,        /* of its first block, if it begins at an address */
	SPARE_DELAYED_PUSH, /* or 0 */
	SPARE_PUSHES,       /* the oldest first */
};

static inline struct run_key key_for(const struct walk *walk, uint64_t atoms)
{
	enum { END = 1 << RETURN_RUN_ATOMS };

	return (struct run_key){ walk->target->is_pending ? walk->target->address + 1 : 0,
				 atoms >= END ? (uint32_t)atoms % END + END : (uint32_t)atoms,
				 walk->flow->space.tag | MARK_RETURN_RUN,
				 cursor_pack(&walk->flow->at) };
}

static void keep_run(struct memo *runs, const struct walk *walk, const struct run_key *key,
		     struct walk_mark from, unsigned atoms, unsigned pushes)
{
	const struct return_stack *stack = &walk->target->returns;
	struct effect *effect = run_cache_add(runs, key, walk, from, SPARE_PUSHES + pushes);

	if (!effect)
		return;

	uint32_t *spares = effect_spares(effect);

	spares[SPARE_ATOMS] = atoms;
	spares[SPARE_START] = (uint32_t)(key->address - 1 - walk->origin);
	spares[SPARE_DELAYED_PUSH] =
		stack->delayed_push ? (uint32_t)(stack->delayed_push - walk->origin) : 0;
	for (unsigned i = 0; i < pushes; i++)
		spares[SPARE_PUSHES + i] = (uint32_t)(stack->entries[(stack->top - pushes + 1 + i) %
								     RETURN_STACK_DEPTH] -
						      walk->origin);
}

/* Walks a run that the cache lacks. Returns false if it is stuck. */
static __attribute__((noinline)) bool learn_run(struct memo *runs, struct walk *walk,
						uint64_t *atoms)
{
	const struct return_stack *stack = &walk->target->returns;
	struct run_key key = key_for(walk, *atoms);
	struct walk_mark from = walk_mark(walk);
	unsigned top = stack->top;

	walk->leaves_pops = true;

	uint64_t left = walk_atoms(walk, key.atoms);
	unsigned taken = (unsigned)(__builtin_clzll(left) - __builtin_clzll(key.atoms));
	bool is_whole = left == NO_ATOMS || (stack->awaits_target && walk->flow->at.is_counted);

	walk->leaves_pops = false;
	*atoms >>= taken;
	if (is_whole && walk->flow->space.tag &&
	    key.tag == (walk->flow->space.tag | MARK_RETURN_RUN))
		keep_run(runs, walk, &key, from, taken, stack->top - top);
	walk_make_room(walk);
	return is_whole;
}

/* Returns how many atoms that took. */
static inline unsigned take_hit(struct walk *walk, struct cached_run *run)
{
	struct branch_target *target = walk->target;
	struct effect *effect = run_effect(run);
	const uint32_t *spares = effect_spares(effect);
	uint64_t origin = target->is_pending ? target->address - spares[SPARE_START] : walk->origin;

	effect->hits++;
	step_queue_put(walk->queue, walk->queue->count, effect->words, walk->instructions);
	walk->queue->count += effect->step_count;
	walk->instructions += effect->instructions;
	walk->origin = origin;
	walk->flow->at = cursor_unpack(run->next_cursor);
	target->is_pending = false;
	for (unsigned i = SPARE_PUSHES; i < effect->spare_count; i++)
		return_stack_push(&target->returns, origin + spares[i]);
	target->returns.awaits_target = cursor_unpack(run->next_cursor).is_counted;
	target->returns.delayed_push =
		spares[SPARE_DELAYED_PUSH] ? origin + spares[SPARE_DELAYED_PUSH] : 0;
	return spares[SPARE_ATOMS];
}

bool return_runs_take(struct memo *runs, struct walk *walk, uint64_t *atoms, bool has_more)
{
	uint64_t least = has_more ? 1 << RETURN_RUN_ATOMS : NO_ATOMS + 1;

	walk_make_room(walk);
	while (*atoms >= least) {
		if (!target_resolve(walk->target))
			return false;

		struct run_key key = key_for(walk, *atoms);
		struct cached_run *run = run_cache_find(runs, &key);

		if (LIKELY(run))
			*atoms >>= take_hit(walk, run);
		else if (!learn_run(runs, walk, atoms))
			return false;
	}
	return true;
}
