#include "decode/image/symbols.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

enum { FIRST_ALLOCATION = 1024, MAX_SIZE = (1 << 29) - 1, SMALL_FUNCTION = 8 };

void symbols_init(struct symbols *symbols, uint64_t base, size_t limit)
{
	*symbols =
		(struct symbols){ .base = base, .limit = (uint32_t)min64(limit, UINT32_MAX / 2) };
}

void symbols_fini(struct symbols *symbols)
{
	free(symbols->entries);
	*symbols = (struct symbols){ 0 };
}

static bool grow(struct symbols *symbols)
{
	size_t wanted =
		min_size(symbols->limit, max64(FIRST_ALLOCATION, symbols->allocated * 2ULL));
	struct symbol *entries = NULL;

	if (wanted > symbols->allocated)
		entries = reallocarray(symbols->entries, wanted, sizeof(*entries));
	if (!entries)
		return false;
	symbols->entries = entries;
	symbols->allocated = (uint32_t)wanted;
	return true;
}

static void drop_smallest(struct symbols *symbols)
{
	uint32_t kept = 0;

	symbols->least += symbols->least / 4 + SMALL_FUNCTION;
	for (uint32_t i = 0; i < symbols->count; i++) {
		if (symbols->entries[i].size >= symbols->least)
			symbols->entries[kept++] = symbols->entries[i];
		else
			symbols->dropped += symbols->entries[i].origin != SYMBOL_UNNAMED;
	}
	symbols->count = kept;
}

void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, enum symbol_origin origin,
		 uint32_t name)
{
	if (start - symbols->base > UINT32_MAX)
		return;
	while (symbols->count && symbols->count == symbols->allocated && size >= symbols->least &&
	       !grow(symbols))
		drop_smallest(symbols);
	if (size < symbols->least || (!symbols->allocated && !grow(symbols))) {
		symbols->dropped += origin != SYMBOL_UNNAMED;
		return;
	}
	symbols->entries[symbols->count++] =
		(struct symbol){ .start = (uint32_t)(start - symbols->base),
				 .size = (uint32_t)min64(size, MAX_SIZE) & MAX_SIZE,
				 .origin = origin & 7,
				 .name = name };
}

static bool comes_before(const struct symbol *a, const struct symbol *b)
{
	if (a->start != b->start)
		return a->start < b->start;
	return a->origin != b->origin ? a->origin < b->origin : a->name < b->name;
}

/* Sorts by address alone, a byte at a time. Returns false if the copy would take much memory. */
static bool sort_by_start(struct symbol *entries, uint32_t count)
{
	enum { MAX_COPIED = 16384 };
	struct symbol *copy = count && count <= MAX_COPIED ? malloc(count * sizeof(*copy)) : NULL;

	for (unsigned shift = 0; copy && shift < 32; shift += 8) {
		struct symbol *from = shift % 16 ? copy : entries,
			      *to = shift % 16 ? entries : copy;
		uint32_t places[257] = { 0 };

		for (uint32_t i = 0; i < count; i++)
			places[(from[i].start >> shift & 0xff) + 1]++;
		for (unsigned byte = 1; byte < 256; byte++)
			places[byte] += places[byte - 1];
		for (uint32_t i = 0; i < count; i++)
			to[places[from[i].start >> shift & 0xff]++] = from[i];
	}

	bool is_sorted = copy;

	free(copy);
	return is_sorted;
}

/* Shell's sort, which needs no memory, and only its last pass if just ties are left. */
static void sort_entries(struct symbol *entries, uint32_t count)
{
	uint32_t gap = sort_by_start(entries, count) ? 1 : count;

	do {
		gap = gap < 8 ? 1 : (gap / 3) | 1;
		for (uint32_t i = gap; i < count; i++) {
			struct symbol moving = entries[i];
			uint32_t at = i;

			for (; at >= gap && comes_before(&moving, &entries[at - gap]); at -= gap)
				entries[at] = entries[at - gap];
			entries[at] = moving;
		}
	} while (gap > 1);
}

void symbols_sort(struct symbols *symbols)
{
	struct symbol *entries = symbols->entries;
	uint32_t kept = 0;

	sort_entries(entries, symbols->count);
	for (uint32_t i = 0; i < symbols->count; i++) {
		const struct symbol *last = kept ? &entries[kept - 1] : NULL;

		/* A label or an unwind entry inside a function does not split it. */
		if (last && (entries[i].start == last->start ||
			     (entries[i].origin >= SYMBOL_LABEL &&
			      entries[i].start - last->start < last->size)))
			continue;
		entries[kept++] = entries[i];
	}
	symbols->count = kept;
}

struct symbol_match symbols_find(const struct symbols *symbols, uint64_t address)
{
	struct symbol_match match = { .start = address < symbols->base ? 0 : symbols->base,
				      .end = address < symbols->base ? symbols->base : UINT64_MAX };
	uint32_t after = 0;

	if (address < symbols->base)
		return match;
	for (uint32_t left = symbols->count; left;) {
		uint32_t half = left / 2;
		bool is_before = symbols->entries[after + half].start <= address - symbols->base;

		after += is_before ? half + 1 : 0;
		left = is_before ? left - half - 1 : half;
	}
	if (after < symbols->count)
		match.end = symbols->base + symbols->entries[after].start;
	if (!after)
		return match;

	const struct symbol *symbol = &symbols->entries[after - 1];

	match.start = symbols->base + symbol->start;
	if (symbol->size && address - match.start >= symbol->size) {
		match.start += symbol->size;
		return match;
	}
	if (symbol->size)
		match.end = min64(match.end, match.start + symbol->size);
	match.symbol = symbol;
	return match;
}
