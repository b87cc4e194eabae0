#include "decode/fast/sequence_cache.h"

#include <stdlib.h>

/* A miss costs about twice what a hit saves. A loop needs two laps of misses to be learned. */
enum { MISS_COST = 2, FRESH_CREDIT = 512 * MISS_COST, MAX_CREDIT = 4 * FRESH_CREDIT };
enum { USUAL_SIZE = 192, MAX_HITS = 512 };

#define FIRST_BYPASS (32 * KIB)
#define MAX_BYPASS (512 * KIB)

/* From `bytes` on, it has all that a hit needs when it follows a link. Its effect follows. */
struct sequence {
	memo_chain chain;
	uint32_t after_hash;
	struct sequence_state before, after;
	uint8_t bytes[SEQUENCE_BYTES];
	uint32_t next[2]; /* the offsets of what came after it, the latest first; or 0 */
	struct sequence_label label;
	uint16_t size;
	uint16_t has_address;
};

enum { HEAD_SIZE = offsetof(struct sequence, has_address) + sizeof(uint16_t) };

/* The sequences with call steps among those that have hit, in order. */
struct hits {
	struct sequence_hit items[MAX_HITS];
	uint32_t instructions; /* of all that have hit */
	size_t count;
};

COLD int sequence_cache_init(struct sequence_cache *sequences, size_t bytes,
			     struct counters *counters, struct sequence_shortcuts *shortcuts)
{
	*sequences = (struct sequence_cache){ .count = 1,
					      .credit = FRESH_CREDIT,
					      .next_bypass = FIRST_BYPASS,
					      .shortcuts = shortcuts };
	if (memo_init(&sequences->memo, bytes, HEAD_SIZE, USUAL_SIZE, counters))
		return -1;
	sequences->capacity =
		(uint32_t)min64(1 << SEQUENCE_NUMBER_BITS, sequences->memo.size / HEAD_SIZE);
	sequences->returns = malloc(sequences->capacity * sizeof(struct sequence_returns));
	sequences->missed = calloc((size_t)sequences->memo.bucket_mask + 1, sizeof(uint16_t));
	return sequences->returns && sequences->missed ? 0 : -1;
}

COLD void sequence_cache_fini(struct sequence_cache *sequences)
{
	memo_fini(&sequences->memo);
	free(sequences->returns);
	free(sequences->missed);
}

COLD void sequence_cache_clear(struct sequence_cache *sequences)
{
	sequence_shortcuts_flush(sequences->shortcuts);
	memo_clear(&sequences->memo);
	sequences->count = 1;
}

static inline struct effect *effect_of(const struct sequence *sequence)
{
	return (void *)((char *)sequence + HEAD_SIZE);
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
	return word << bits | word >> (64 - bits);
}

static inline uint32_t hash_state(const struct sequence_state *state)
{
	uint64_t sum = load64(state) + state->reader[0] + rotate(state->reader[1], 13) +
		       rotate(state->reader[2], 26);

	return (uint32_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The two products do not wait for each other. The best bits end up lowest. */
static inline uint32_t hash_sequence(const uint8_t *bytes, uint32_t state_hash)
{
	uint64_t hash =
		(load64(bytes) + rotate(load64(bytes + 8), 29)) * UINT64_C(0x9e3779b97f4a7c15) +
		(load64(bytes + 16) + rotate(load64(bytes + 24), 29)) *
			UINT64_C(0xf1de83e19937733d);
	uint32_t high = (uint32_t)(hash >> 32) + state_hash;

	return high >> 16 | high << 16;
}

static inline uint64_t difference(const void *left, const void *right)
{
	const uint8_t *a = left, *b = right;

	return (load64(a) ^ load64(b)) | (load64(a + 8) ^ load64(b + 8)) |
	       (load64(a + 16) ^ load64(b + 16)) | (load64(a + 24) ^ load64(b + 24));
}

_Static_assert(SEQUENCE_BYTES == 32 && sizeof(struct sequence_state) == 32,
	       "four words are compared");

/* The return stack while sequences run: in a row, so that its top can be moved as one piece. */
struct flat_returns {
	uint64_t *end, *oldest;
};

enum { FLAT_MARGIN = RETURN_STACK_DEPTH + SEQUENCE_MAX_RETURNS, FLAT_ENTRIES = 4 * FLAT_MARGIN };

static inline struct flat_returns flatten(const struct return_stack *stack, uint64_t *entries)
{
	struct flat_returns flat = { entries + FLAT_MARGIN, entries + FLAT_MARGIN };

	memset(flat.end - SEQUENCE_MAX_RETURNS, 0, SEQUENCE_MAX_RETURNS * sizeof(*entries));
	for (unsigned age = stack->depth; age--;)
		*flat.end++ = stack->entries[(stack->top - age) % RETURN_STACK_DEPTH];
	return flat;
}

/* Leaves the walk as it is after a sequence that did `last`. */
static inline void unflatten(struct flat_returns flat, const struct sequence_returns *last,
			     struct walk *walk)
{
	struct return_stack *stack = &walk->target->returns;

	for (stack->depth = 0; flat.oldest < flat.end; flat.oldest++)
		return_stack_push(stack, *flat.oldest);
	stack->awaits_target = last->awaits_target;
	stack->delayed_push = last->delayed_push;
	walk->origin = last->origin_after;
}

/* Whether the stack has the addresses that the sequence pops. `flat` is NULL without a stack. */
static inline bool fits_returns(const struct sequence_cache *sequences,
				const struct sequence *sequence, const struct flat_returns *flat)
{
	typedef uint64_t addresses __attribute__((vector_size(2 * sizeof(uint64_t))));
	static const uint64_t masks[] = {
		0, 0, 0, 0, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
	};
	addresses top[2], mask[2], popped[2];

	_Static_assert(sizeof(top) == SEQUENCE_MAX_RETURNS * sizeof(uint64_t), "all are compared");
	if (!flat)
		return true;

	const struct sequence_returns *needs = &sequences->returns[sequence->label.number];

	memcpy(top, flat->end - SEQUENCE_MAX_RETURNS, sizeof(top));
	memcpy(mask, masks + needs->pops, sizeof(mask));
	memcpy(popped, needs->popped, sizeof(popped));

	addresses differs = ((top[0] & mask[0]) ^ popped[0]) | ((top[1] & mask[1]) ^ popped[1]);

	return !(differs[0] | differs[1]) && flat->end - needs->pops >= flat->oldest;
}

static inline void change_returns(const struct sequence_returns *change, struct flat_returns *flat)
{
	flat->end -= change->pops;
	memcpy(flat->end, change->pushed, sizeof(change->pushed));
	flat->end += change->pushes;
	flat->oldest = flat->end - change->most_depth > flat->oldest
			       ? flat->end - change->most_depth
			       : flat->oldest;
}

/* These two return an offset, or 0. */
static inline __attribute__((always_inline)) uint32_t find(const struct sequence_cache *sequences,
							   const uint8_t *bytes,
							   const struct sequence_state *before,
							   uint32_t before_hash, uint64_t origin,
							   const struct flat_returns *returning)
{
	uint32_t offset = memo_first(&sequences->memo, hash_sequence(bytes, before_hash));

	for (const struct sequence *sequence; offset; offset = sequence->chain) {
		sequence = memo_at(&sequences->memo, offset);
		if (LIKELY(!(difference(sequence->bytes, bytes) |
			     difference(&sequence->before, before))) &&
		    (!returning ||
		     sequences->returns[sequence->label.number].origin_before == origin) &&
		    fits_returns(sequences, sequence, returning))
			break;
	}
	return offset;
}

/* A linked sequence starts in the state that this one leaves, so that need not be compared. */
static inline bool link_fits(const struct sequence_cache *sequences, uint32_t offset,
			     const uint8_t *bytes, const struct flat_returns *returning)
{
	const struct sequence *linked = memo_at(&sequences->memo, offset);

	return offset && !difference(linked->bytes, bytes) &&
	       fits_returns(sequences, linked, returning);
}

static inline __attribute__((always_inline)) uint32_t
successor(const struct sequence_cache *sequences, struct sequence *sequence, const uint8_t *bytes,
	  const struct flat_returns *returning)
{
	uint32_t latest = sequence->next[0], next = sequence->next[1];

	if (LIKELY(link_fits(sequences, latest, bytes, returning)))
		return latest;
	if (!link_fits(sequences, next, bytes, returning))
		next = find(sequences, bytes, &sequence->after, sequence->after_hash,
			    returning ? sequences->returns[sequence->label.number].origin_after : 0,
			    returning);
	if (next) {
		sequence->next[0] = next;
		sequence->next[1] = latest;
	}
	return next;
}

/*
 * As sequence_cache_run(), but it also stops when `hits` is full, and leaves those to the caller.
 */
static inline __attribute__((always_inline)) const uint8_t *
list_hits(struct sequence_cache *sequences, struct walk *walk, const uint8_t *at,
	  const uint8_t *last, struct sequence_state *state, bool *has_address, struct hits *hits,
	  bool has_return_stack)
{
	uint64_t entries[FLAT_ENTRIES];
	struct flat_returns flat = has_return_stack ? flatten(&walk->target->returns, entries)
						    : (struct flat_returns){ 0 };
	const struct flat_returns *returning = has_return_stack ? &flat : NULL;
	uint32_t offset = find(sequences, at, state, hash_state(state), walk->origin, returning);
	uint32_t instructions = 0;
	int64_t credit = sequences->credit;
	struct sequence *sequence;
	unsigned gave_address = 0;
	size_t count = 0;

	hits->count = hits->instructions = 0;
	if (!offset)
		return at;
	do {
		sequence = memo_at(&sequences->memo, offset);

		struct effect *effect = effect_of(sequence);

		hits->items[count] = (struct sequence_hit){ (const void *)effect->words,
							    sequence->label, instructions };
		count += effect->step_count != 0;
		at += sequence->size;
		instructions += effect->instructions;
		gave_address |= sequence->has_address;
		effect->hits++;
		credit++;
		if (has_return_stack)
			change_returns(&sequences->returns[sequence->label.number], &flat);
	} while (at <= last && count < MAX_HITS && instructions < INT32_MAX / 2 &&
		 (!has_return_stack || flat.end < entries + FLAT_ENTRIES - SEQUENCE_MAX_RETURNS) &&
		 (offset = successor(sequences, sequence, at, returning)));
	if (has_return_stack)
		unflatten(flat, &sequences->returns[sequence->label.number], walk);
	*state = sequence->after;
	*has_address |= gave_address != 0;
	hits->instructions = instructions;
	hits->count = count;
	sequences->credit = credit;
	return at;
}

const uint8_t *sequence_cache_run(struct sequence_cache *sequences, struct walk *walk,
				  const uint8_t *at, const uint8_t *last,
				  struct sequence_state *state, bool *has_address)
{
	struct hits hits;

	do {
		at = walk->target->returns.is_enabled
			     ? list_hits(sequences, walk, at, last, state, has_address, &hits, true)
			     : list_hits(sequences, walk, at, last, state, has_address, &hits,
					 false);
		if (hits.count)
			walk_pass_on(walk, hits.items, hits.count, hits.instructions);
		else
			walk->instructions += hits.instructions;
	} while (hits.count == MAX_HITS && at <= last);
	walk_unpack(walk, state->cursor);
	return at;
}

static void charge_for_miss(struct sequence_cache *sequences)
{
	if (sequences->credit > MAX_CREDIT) {
		sequences->credit = MAX_CREDIT;
		sequences->next_bypass = FIRST_BYPASS;
	}
	sequences->credit -= MISS_COST;
	if (sequences->credit >= 0)
		return;
	sequences->credit = FRESH_CREDIT;
	sequences->bypass_bytes = sequences->next_bypass;
	sequences->next_bypass = min_size(MAX_BYPASS, 2 * sequences->bypass_bytes);
}

bool sequence_cache_miss(struct sequence_cache *sequences, const uint8_t *bytes,
			 const struct sequence_state *before)
{
	uint32_t hash = hash_sequence(bytes, hash_state(before));
	uint16_t *missed = &sequences->missed[hash & sequences->memo.bucket_mask],
		 earlier = *missed;

	charge_for_miss(sequences);
	*missed = (uint16_t)(hash >> 16);
	return *missed == earlier;
}

void sequence_draft_begin(struct sequence_draft *draft, struct walk *walk,
			  const struct sequence_state *before)
{
	const struct return_stack *stack = &walk->target->returns;

	draft->before = *before;
	draft->from = walk_mark(walk);
	draft->size = 0;
	draft->has_address = false;
	if (!stack->is_enabled)
		return;
	draft->returns_before = *stack;
	draft->returns.origin_before = walk->origin;
	walk->lowest_return = walk->highest_return = stack->top;
}

static bool extend_returns(struct sequence_draft *draft, const struct walk *walk)
{
	const struct return_stack *before = &draft->returns_before, *now = &walk->target->returns;
	struct sequence_returns *returns = &draft->returns;
	unsigned pops = before->top - walk->lowest_return, pushes = now->top - walk->lowest_return;

	if (pops > SEQUENCE_MAX_RETURNS || pushes > SEQUENCE_MAX_RETURNS ||
	    walk->highest_return - walk->lowest_return > RETURN_STACK_DEPTH)
		return false;
	for (unsigned i = 0; i < SEQUENCE_MAX_RETURNS; i++) {
		unsigned age = SEQUENCE_MAX_RETURNS - 1 - i;

		returns->popped[i] =
			age < pops ? before->entries[(before->top - age) % RETURN_STACK_DEPTH] : 0;
		returns->pushed[i] =
			now->entries[(walk->lowest_return + 1 + i) % RETURN_STACK_DEPTH];
	}
	returns->origin_after = walk->origin;
	returns->delayed_push = now->delayed_push;
	returns->pops = (uint8_t)pops;
	returns->pushes = (uint8_t)pushes;
	returns->most_depth = (uint8_t)(RETURN_STACK_DEPTH - (walk->highest_return - now->top));
	returns->awaits_target = now->awaits_target;
	return true;
}

bool sequence_draft_extend(struct sequence_draft *draft, struct walk *walk,
			   const struct sequence_state *after, size_t size)
{
	struct walk_mark to = walk_mark(walk);

	if (after->tag != draft->before.tag || to.steps - draft->from.steps > SEQUENCE_MAX_STEPS ||
	    to.instructions - draft->from.instructions > CALL_STEP_MAX_OFFSET ||
	    to.tallies - draft->from.tallies > TALLY_LOG_SIZE / 2 ||
	    (walk->target->returns.is_enabled && !extend_returns(draft, walk)))
		return false;
	draft->after = *after;
	draft->to = to;
	draft->size = size;
	return true;
}

void sequence_cache_add(struct sequence_cache *sequences, const struct walk *walk,
			const uint8_t *bytes, const struct sequence_draft *draft)
{
	size_t beside =
		walk->target->returns.is_enabled * sizeof(*sequences->returns) * sequences->count;

	if (!memo_has_room(&sequences->memo, beside) || sequences->count == sequences->capacity) {
		stacks_take_back(walk->flow->set->stacks);
		memo_flush(&sequences->memo);
		sequence_cache_clear(sequences);
	}

	struct sequence *sequence =
		memo_add(&sequences->memo, hash_sequence(bytes, hash_state(&draft->before)), walk,
			 draft->from, draft->to, 0);

	if (!sequence)
		return;
	sequence->after_hash = hash_state(&draft->after);
	sequence->before = draft->before;
	sequence->after = draft->after;
	memcpy(sequence->bytes, bytes, SEQUENCE_BYTES);
	sequence->next[0] = sequence->next[1] = 0;
	sequence->label =
		(struct sequence_label){ sequences->count++ & ((1U << SEQUENCE_NUMBER_BITS) - 1),
					 effect_of(sequence)->step_count,
					 (unsigned)effect_of(sequence)->instructions & 0xfffU };
	sequence->size = (uint16_t)draft->size;
	sequence->has_address = draft->has_address;
	if (walk->target->returns.is_enabled)
		sequences->returns[sequence->label.number] = draft->returns;
}
