#include "decode/image/symbols.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

enum { FIRST_ALLOCATION = 1024, MAX_SIZE = (1 << 29) - 1, SMALL_FUNCTION = 8, GUIDE_SPACING = 8 };

void symbols_init(struct symbols *symbols, uint64_t base, size_t limit)
{
	*symbols =
		(struct symbols){ .base = base, .limit = (uint32_t)min64(limit, UINT32_MAX / 2) };
}

void symbols_fini(struct symbols *symbols)
{
	free(symbols->entries);
	free(symbols->guide);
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
	symbols->sorted = symbols->sought = 0;
	free(symbols->guide);
	symbols->guide = NULL;
}

/* Whether a symbol that has been sorted starts at this address. */
static bool is_sorted_start(struct symbols *symbols, uint32_t start)
{
	/* Symbols are mostly asked for in order, so the search goes on from the last. */
	if (symbols->sought && symbols->entries[symbols->sought - 1].start >= start)
		symbols->sought = 0;
	for (uint32_t step = 1; step;) {
		uint32_t at = symbols->sought + step - 1;
		bool is_before = at < symbols->sorted && symbols->entries[at].start < start;

		symbols->sought += is_before ? step : 0;
		step = is_before ? 2 * step : step / 2;
	}
	return symbols->sought < symbols->sorted &&
	       symbols->entries[symbols->sought].start == start;
}

void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, enum symbol_origin origin,
		 uint32_t name)
{
	if (start - symbols->base > UINT32_MAX ||
	    (origin == SYMBOL_UNNAMED &&
	     is_sorted_start(symbols, (uint32_t)(start - symbols->base))))
		return;
	while (symbols->count && symbols->count == symbols->allocated && size >= symbols->least &&
	       !grow(symbols)) {
		if (symbols->is_in_use)
			return;
		drop_smallest(symbols);
	}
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

static void insertion_sort(struct symbol *entries, uint32_t count)
{
	for (uint32_t i = 1; i < count; i++) {
		struct symbol moving = entries[i];
		uint32_t at = i;

		for (; at && comes_before(&moving, &entries[at - 1]); at--)
			entries[at] = entries[at - 1];
		entries[at] = moving;
	}
}

enum { MOST_DIGIT_BITS = 8, FEW = 12 };

/* Where each digit's entries go, and how many of them are yet to get there. */
struct buckets {
	uint32_t least, shift, count;
	uint32_t next[1 << MOST_DIGIT_BITS], ends[1 << MOST_DIGIT_BITS];
};

/* Spreads the addresses that there are over the digits. Returns false if there is only one. */
static bool plan_buckets(struct buckets *buckets, const struct symbol *entries, uint32_t count)
{
	uint32_t least = UINT32_MAX, most = 0;

	for (uint32_t i = 0; i < count; i++) {
		least = entries[i].start < least ? entries[i].start : least;
		most = entries[i].start > most ? entries[i].start : most;
	}
	buckets->least = least;
	buckets->shift = 0;
	while ((most - least) >> buckets->shift >= min64(count, 1 << MOST_DIGIT_BITS))
		buckets->shift++;
	buckets->count = ((most - least) >> buckets->shift) + 1;
	memset(buckets->ends, 0, buckets->count * sizeof(*buckets->ends));
	for (uint32_t i = 0; i < count; i++)
		buckets->ends[(entries[i].start - least) >> buckets->shift]++;
	for (uint32_t digit = 0, sum = 0; digit < buckets->count; digit++) {
		buckets->next[digit] = sum;
		buckets->ends[digit] = sum += buckets->ends[digit];
	}
	return least != most;
}

/*
 * Each swap puts one entry in its bucket. What comes back in its place waits for the next round, so
 * that no swap waits for the one before.
 */
static void fill_buckets(struct buckets *buckets, struct symbol *entries, uint32_t count)
{
	while (count) {
		for (uint32_t digit = 0; digit < buckets->count; digit++) {
			uint32_t at = buckets->next[digit], end = buckets->ends[digit];

			for (count -= end - at; at < end; at++) {
				struct symbol moving = entries[at];
				uint32_t place = buckets->next[(moving.start - buckets->least) >>
							       buckets->shift]++;

				entries[at] = entries[place];
				entries[place] = moving;
			}
		}
	}
}

/*
 * A radix sort by address, in place: qsort() would take a copy of the whole table. It leaves the
 * last few moves to insertion_sort(). A crowd at one address becomes copies of its best.
 */
static void sort_roughly(struct symbol *entries, uint32_t count)
{
	struct buckets buckets;

	if (!plan_buckets(&buckets, entries, count)) {
		struct symbol best = entries[0];

		for (uint32_t i = 1; i < count; i++)
			best = comes_before(&entries[i], &best) ? entries[i] : best;
		for (uint32_t i = 0; i < count; i++)
			entries[i] = best;
		return;
	}
	fill_buckets(&buckets, entries, count);
	for (uint32_t digit = 0, begin = 0; digit < buckets.count; begin = buckets.ends[digit++])
		if (buckets.ends[digit] - begin > FEW)
			sort_roughly(entries + begin, buckets.ends[digit] - begin);
}

/*
 * Unwind entries come in order, after the others have been sorted. Returns false if these did not.
 */
static bool merge_rest(struct symbols *symbols)
{
	struct symbol *entries = symbols->entries;
	uint32_t first = symbols->sorted, rest = symbols->count - first;

	for (uint32_t i = first + 1; i < symbols->count; i++)
		if (comes_before(&entries[i], &entries[i - 1]))
			return false;
	if (!first)
		return true;

	struct symbol *copy = malloc(rest * sizeof(*copy));

	if (!copy)
		return false;
	for (memcpy(copy, entries + first, rest * sizeof(*copy)); rest; rest--) {
		for (; first && comes_before(&copy[rest - 1], &entries[first - 1]); first--)
			entries[first + rest - 1] = entries[first - 1];
		entries[first + rest - 1] = copy[rest - 1];
	}
	free(copy);
	return true;
}

/* Without one, a search takes longer and finds the same. */
static void make_guide(struct symbols *symbols)
{
	uint32_t last = symbols->entries[symbols->count - 1].start;

	for (symbols->guide_shift = 0;
	     last >> symbols->guide_shift > symbols->count / GUIDE_SPACING + 1;)
		symbols->guide_shift++;
	symbols->guide_size = (last >> symbols->guide_shift) + 1;
	free(symbols->guide);
	symbols->guide = calloc(symbols->guide_size + 1, sizeof(*symbols->guide));
	if (!symbols->guide)
		return;
	for (uint32_t i = 0; i < symbols->count; i++)
		symbols->guide[(symbols->entries[i].start >> symbols->guide_shift) + 1]++;
	for (uint32_t i = 0; i < symbols->guide_size; i++)
		symbols->guide[i + 1] += symbols->guide[i];
}

void symbols_sort(struct symbols *symbols)
{
	struct symbol *entries = symbols->entries;
	uint32_t kept = 0;

	if (symbols->sorted == symbols->count)
		return;
	if (!merge_rest(symbols)) {
		sort_roughly(entries, symbols->count);
		insertion_sort(entries, symbols->count);
	}
	for (uint32_t i = 0; i < symbols->count; i++) {
		const struct symbol *last = kept ? &entries[kept - 1] : NULL;

		/* A label or an unwind entry inside a function does not split it. */
		if (last && (entries[i].start == last->start ||
			     (entries[i].origin >= SYMBOL_LABEL &&
			      entries[i].start - last->start < last->size)))
			continue;
		entries[kept++] = entries[i];
	}
	symbols->count = symbols->sorted = kept;
	symbols->sought = 0;
	make_guide(symbols);
}

struct symbol_match symbols_find(const struct symbols *symbols, uint64_t address)
{
	struct symbol_match match = { .start = address < symbols->base ? 0 : symbols->base,
				      .end = address < symbols->base ? symbols->base : UINT64_MAX };
	uint64_t part = (address - symbols->base) >> symbols->guide_shift;
	uint32_t after = 0, left = symbols->sorted;

	if (address < symbols->base)
		return match;
	if (symbols->guide && part < symbols->guide_size) {
		after = symbols->guide[part];
		left = symbols->guide[part + 1] - after;
	}
	while (left) {
		uint32_t half = left / 2;
		bool is_before = symbols->entries[after + half].start <= address - symbols->base;

		after += is_before ? half + 1 : 0;
		left = is_before ? left - half - 1 : half;
	}
	if (after < symbols->sorted)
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
