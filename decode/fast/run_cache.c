#include "decode/fast/run_cache.h"

#include <stdlib.h>

#include "decode/count/step.h"
#include "decode/etm4/atoms.h"

/* It starts small, so that a short run touches little memory. */
enum { CACHE_LINE = 64, FIRST_ENTRIES = 1 << 12, MAX_ENTRIES = 1 << 17 };

static size_t entry_count(const struct segments *segments)
{
	return segments->offset_mask / sizeof(struct segment) + 1;
}

int segments_init(struct segments *segments, size_t bytes, struct counters *counters)
{
	size_t most = MAX_ENTRIES;

	while (most > FIRST_ENTRIES && (sizeof(struct segment) + sizeof(uint32_t)) * most > bytes)
		most /= 2;
	*segments = (struct segments){ .entries = aligned_alloc(CACHE_LINE,
								most * sizeof(struct segment)),
				       .first_blocks = calloc(most, sizeof(uint32_t)),
				       .offset_mask = (FIRST_ENTRIES - 1) * sizeof(struct segment),
				       .max_entries = most,
				       .counters = counters };
	if (!segments->entries || !segments->first_blocks)
		return -1;
	segments_clear(segments);
	return 0;
}

void segments_fini(struct segments *segments)
{
	free(segments->entries);
	free(segments->first_blocks);
}

/* Counts `hits` runs of a segment into the tables, and returns where they end. */
static struct cursor expand(struct counters *counters, uint64_t state, uint32_t packets,
			    uint32_t number, uint32_t hits)
{
	struct cursor at = segment_cursor(counters, state);

	for (; packets; packets >>= 8) {
		for (uint32_t atoms = atoms_of((uint8_t)packets); atoms > 1;) {
			const struct block *block = block_at(counters, number);
			bool taken = (atoms & 1) && block->kind >= BRANCH_JUMP;

			step(counters, &at, number, taken, hits);
			atoms >>= block->kind != BRANCH_NONE;
			number = block->next[taken];
		}
	}
	return at;
}

void segments_expand(struct segments *segments, struct segment *entry, uint32_t hits)
{
	expand(segments->counters, entry->state, entry->atoms,
	       segments_first_block(segments, entry), hits);
	entry->hits = 0;
}

void segments_flush(struct segments *segments)
{
	for (size_t i = 0, count = entry_count(segments); i < count; i++)
		if (segments->entries[i].hits)
			segments_expand(segments, &segments->entries[i], segments->entries[i].hits);
}

void segments_clear(struct segments *segments)
{
	memset(segments->entries, 0, entry_count(segments) * sizeof(struct segment));
	segments->inserted = 0;
}

/* A key's second place is the other half of its cache line. */
static void swap_with_neighbour(struct segments *segments, struct segment *home)
{
	size_t here = (size_t)(home - segments->entries), there = here ^ 1;
	struct segment entry = *home;
	uint32_t first_block = segments->first_blocks[here];

	*home = segments->entries[there];
	segments->entries[there] = entry;
	segments->first_blocks[here] = segments->first_blocks[there];
	segments->first_blocks[there] = first_block;
}

static struct segment *neighbour_of(const struct segments *segments, const struct segment *home)
{
	return &segments->entries[(home - segments->entries) ^ 1];
}

bool segments_promote(struct segments *segments, struct segment *home,
		      const struct segment_key *key)
{
	if (!segment_matches(neighbour_of(segments, home), key))
		return false;
	swap_with_neighbour(segments, home);
	return true;
}

uint64_t segments_credit(struct segments *segments, const struct segment_key *key,
			 uint32_t first_block, uint32_t hits)
{
	struct segment *entry = segments_home(segments, key);

	if (!segment_matches(entry, key))
		entry = neighbour_of(segments, entry);
	if (!segment_matches(entry, key)) {
		struct cursor at =
			expand(segments->counters, key->state, key->atoms, first_block, hits);

		return segment_state(&at, segment_tag(key->state));
	}
	hits += entry->hits;
	entry->hits = (uint16_t)hits;
	if (hits > UINT16_MAX)
		segments_expand(segments, entry, hits);
	return entry->next_state;
}

/* Doubles the table in place. Each entry stays, or moves up by the old size. */
static void grow(struct segments *segments)
{
	size_t count = entry_count(segments);

	memset(segments->entries + count, 0, count * sizeof(struct segment));
	segments->offset_mask = (2 * count - 1) * sizeof(struct segment);
	for (size_t i = 0; i < count; i++) {
		struct segment *entry = &segments->entries[i];
		struct segment_key key = { entry->address, entry->state, entry->atoms };

		if (!entry->atoms || segments_home(segments, &key) < segments->entries + count)
			continue;
		entry[count] = *entry;
		segments->first_blocks[i + count] = segments->first_blocks[i];
		*entry = (struct segment){ 0 };
	}
}

void segments_insert(struct segments *segments, struct segment *home, const struct segment *entry,
		     uint32_t first_block)
{
	/* Of the two in the line, the one with more hits stays. */
	if (home->atoms && home->hits >= neighbour_of(segments, home)->hits)
		swap_with_neighbour(segments, home);
	if (home->hits)
		segments_expand(segments, home, home->hits);
	*home = *entry;
	segments->first_blocks[home - segments->entries] = first_block;
	if (++segments->inserted > entry_count(segments) / 2 &&
	    entry_count(segments) < segments->max_entries)
		grow(segments);
}
