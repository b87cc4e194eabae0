#include "decode/fast/sequence_cache.h"

#include <stdlib.h>

#include "decode/fast/run_format.h"

enum { MAX_ENTRIES = 1 << 14, MIN_SLOTS_AN_ENTRY = 2, MAX_PROBES = 4 };

/* A miss costs about twice what a hit saves. A loop needs two laps of misses to be learned. */
enum { MISS_COST = 2, FRESH_CREDIT = 512 * MISS_COST, MAX_CREDIT = 4 * FRESH_CREDIT };

#define FIRST_REST (32 * KIB)
#define MAX_REST (512 * KIB)

static size_t slot_count(const struct phrases *phrases)
{
	return ((size_t)1 << (32 - phrases->slot_shift)) + MAX_PROBES;
}

int phrases_init(struct phrases *phrases, size_t bytes, struct segments *segments)
{
	size_t cost = sizeof(struct phrase) + sizeof(struct phrase_detail) +
		      sizeof(struct phrase_slot) * 2 * MIN_SLOTS_AN_ENTRY;

	*phrases = (struct phrases){ .count = 1,
				     .capacity = min_size(MAX_ENTRIES, bytes / cost),
				     .slot_shift = 31,
				     .credit = FRESH_CREDIT,
				     .next_rest = FIRST_REST,
				     .segments = segments };
	while (slot_count(phrases) < phrases->capacity * MIN_SLOTS_AN_ENTRY)
		phrases->slot_shift--;
	phrases->entries =
		aligned_alloc(_Alignof(struct phrase), phrases->capacity * sizeof(struct phrase));
	phrases->details = malloc(phrases->capacity * sizeof(struct phrase_detail));
	phrases->slots = calloc(slot_count(phrases), sizeof(struct phrase_slot));
	return phrases->entries && phrases->details && phrases->slots ? 0 : -1;
}

void phrases_fini(struct phrases *phrases)
{
	free(phrases->entries);
	free(phrases->details);
	free(phrases->slots);
}

static void pass_on_hits(struct segments *segments, struct phrase *phrase,
			 const struct phrase_detail *detail)
{
	struct situation now = detail->before;
	const uint8_t *packet = phrase->bytes;

	for (unsigned i = 0; i < phrase->segment_count; i++) {
		struct phrase_segment segment = detail->segments[i];
		struct segment_key key = shape_read(&shapes[segment.shape], packet,
						    address_newest(&now.history), now.state);

		if (key.address)
			address_remember(&now.history, key.address);
		now.state = segments_credit(segments, &key, segment.first_block, phrase->hits);
		packet += shape_size(segment.shape);
	}
	phrase->hits = 0;
}

void phrases_flush(struct phrases *phrases)
{
	for (size_t i = 1; i < phrases->count; i++)
		if (phrases->entries[i].hits)
			pass_on_hits(phrases->segments, &phrases->entries[i], &phrases->details[i]);
}

void phrases_clear(struct phrases *phrases)
{
	if (phrases->count > 1)
		memset(phrases->slots, 0, slot_count(phrases) * sizeof(struct phrase_slot));
	phrases->count = 1;
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
	return word << bits | word >> (64 - bits);
}

static inline uint32_t hash_situation(const struct situation *situation)
{
	const uint64_t *history = situation->history.packed;
	uint64_t addresses = history[0] + rotate(history[1], 13) + rotate(history[2], 26);

	return (uint32_t)((addresses * STATE_SCRAMBLE + situation->state) >> 32);
}

/* The two products do not wait for each other. */
static inline uint32_t hash_phrase(const uint8_t *bytes, uint32_t situation_hash)
{
	uint64_t hash = (load64(bytes) + rotate(load64(bytes + 8), 29)) * STATE_SCRAMBLE +
			(load64(bytes + 16) + rotate(load64(bytes + 24), 29)) * STATE_UNSCRAMBLE;

	return (uint32_t)(hash >> 32) + situation_hash;
}

static inline struct phrase_slot *first_slot(const struct phrases *phrases, uint32_t hash)
{
	return &phrases->slots[hash >> phrases->slot_shift];
}

static inline uint64_t difference(const void *left, const void *right)
{
	const uint8_t *a = left, *b = right;

	return (load64(a) ^ load64(b)) | (load64(a + 8) ^ load64(b + 8)) |
	       (load64(a + 16) ^ load64(b + 16)) | (load64(a + 24) ^ load64(b + 24));
}

_Static_assert(PHRASE_BYTES == 32 && sizeof(struct situation) == 32, "four words are compared");

static inline struct phrase *find(const struct phrases *phrases, const uint8_t *bytes,
				  const struct situation *before, uint32_t before_hash)
{
	const struct phrase_slot *slot = first_slot(phrases, hash_phrase(bytes, before_hash));

	for (const struct phrase_slot *end = slot + MAX_PROBES; slot < end && slot->number; slot++)
		if (LIKELY(!(difference(phrases->entries[slot->number].bytes, bytes) |
			     difference(&phrases->details[slot->number].before, before))))
			return &phrases->entries[slot->number];
	return NULL;
}

static inline const struct situation *situation_after(const struct phrases *phrases,
						      const struct phrase *phrase)
{
	return &phrases->details[phrase - phrases->entries].after;
}

/* A linked phrase starts in the situation that this one leaves, so only its bytes need to match. */
static inline struct phrase *successor(const struct phrases *phrases, struct phrase *phrase,
				       const uint8_t *bytes)
{
	struct phrase *latest = phrase->next[0], *next = phrase->next[1];

	if (LIKELY(latest && !difference(latest->bytes, bytes)))
		return latest;
	if (!next || difference(next->bytes, bytes))
		next = find(phrases, bytes, situation_after(phrases, phrase), phrase->after_hash);
	if (next) {
		phrase->next[0] = next;
		phrase->next[1] = latest;
	}
	return next;
}

const uint8_t *phrases_run(struct phrases *phrases, const uint8_t *at, const uint8_t *last,
			   struct progress *now)
{
	struct phrase *phrase,
		*next = find(phrases, at, &now->situation, hash_situation(&now->situation));
	uint64_t instructions = now->instructions;
	bool has_address = now->has_address;
	int64_t credit = phrases->credit;

	if (!next)
		return at;
	do {
		phrase = next;
		at += phrase->size;
		instructions += phrase->instructions;
		has_address |= phrase->has_address;
		phrase->hits++;
		credit++;
	} while (at <= last && (next = successor(phrases, phrase, at)));
	*now = (struct progress){ *situation_after(phrases, phrase), instructions, has_address };
	phrases->credit = credit;
	return at;
}

static void charge_for_miss(struct phrases *phrases)
{
	if (phrases->credit > MAX_CREDIT) {
		phrases->credit = MAX_CREDIT;
		phrases->next_rest = FIRST_REST;
	}
	phrases->credit -= MISS_COST;
	if (phrases->credit >= 0)
		return;
	phrases->credit = FRESH_CREDIT;
	phrases->rest = phrases->next_rest;
	phrases->next_rest = min_size(MAX_REST, 2 * phrases->rest);
}

bool phrases_miss(struct phrases *phrases, const uint8_t *bytes, const struct situation *before)
{
	uint32_t hash = hash_phrase(bytes, hash_situation(before));
	struct phrase_slot *slot = first_slot(phrases, hash);
	uint16_t earlier = slot->sighted;

	charge_for_miss(phrases);
	slot->sighted = (uint16_t)hash;
	return slot->sighted == earlier;
}

void phrases_add(struct phrases *phrases, const struct phrase *phrase,
		 const struct phrase_detail *detail)
{
	struct phrase_slot *slot =
		first_slot(phrases, hash_phrase(phrase->bytes, hash_situation(&detail->before)));

	if (phrases->count == phrases->capacity) {
		phrases_flush(phrases);
		phrases_clear(phrases);
	}
	/* If all its places are taken, it takes the last. The loser's hits wait for a flush. */
	for (unsigned probes = 1; probes < MAX_PROBES && slot->number; probes++)
		slot++;
	slot->number = (uint16_t)phrases->count;
	phrases->details[phrases->count] = *detail;
	phrases->entries[phrases->count] = *phrase;
	phrases->entries[phrases->count++].after_hash = hash_situation(&detail->after);
}
