#include "agent/host/serve/function_series.h"

#include <stdlib.h>

#include "decode/base/utf8.h"

enum { HOT_SHARE = 100, HEAT_WINDOWS = 8 };

struct retired_series {
	uint64_t id;         /* a hash of the image and the name */
	uint64_t generation; /* at which it was retired; 0 for a free place */
	struct cost cost;
};

int function_series_init(struct function_series *all, size_t capacity)
{
	*all = (struct function_series){
		.items = calloc(capacity + 1, sizeof(*all->items)),
		.capacity = capacity,
		.remembered = calloc(SERIES_MAX_REMEMBERED, sizeof(*all->remembered)),
	};
	return all->items && all->remembered ? 0 : -1;
}

void function_series_fini(struct function_series *all)
{
	free(all->items);
	free(all->remembered);
}

static int compare_series(const void *left, const void *right)
{
	const struct series *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->image, b->image);
}

/* Fills `key` as an empty series of the function. Returns the series that exists, or NULL. */
static struct series *find(const struct function_series *all, const struct profile *window,
			   const struct top_k_row *row, struct series *key)
{
	const struct function_info *function = function_info_of(row);

	*key = (struct series){ 0 };
	utf8_printable(key->name, sizeof(key->name), function->name);
	utf8_printable(key->image, sizeof(key->image),
		       profile_image(window, function->image)->path);
	return bsearch(key, all->items, all->count, sizeof(*key), compare_series);
}

static uint64_t id_of(const struct series *series)
{
	return hash_bytes(hash_bytes(0, series->image, strlen(series->image)), series->name,
			  strlen(series->name));
}

static void retire(struct function_series *all, struct series *series)
{
	struct retired_series *oldest = all->remembered;

	for (size_t i = 1; i < SERIES_MAX_REMEMBERED && oldest->generation; i++)
		if (all->remembered[i].generation < oldest->generation)
			oldest = &all->remembered[i];
	*oldest = (struct retired_series){ id_of(series), ++all->generation, series->cost };
	cost_add(&all->retired, series->cost);
	*series = all->items[--all->count];
}

/* Returns the count that the series had when it was retired, or zero. */
static struct cost recall(struct function_series *all, const struct series *series)
{
	uint64_t id = id_of(series);

	for (size_t i = 0; all->generation && i < SERIES_MAX_REMEMBERED; i++) {
		struct retired_series *at = &all->remembered[i];

		if (!at->generation || at->id != id)
			continue;
		at->generation = 0;
		all->generation++;
		cost_take(&all->retired, at->cost);
		return at->cost;
	}
	return (struct cost){ 0 };
}

/* There is always a series that is not hot, when a hot function lacks one and there is no room. */
static struct series *coldest(const struct function_series *all)
{
	struct series *found = all->items;

	for (struct series *at = all->items; at < all->items + all->count; at++)
		if (found->is_hot || (!at->is_hot && at->heat < found->heat))
			found = at;
	return found;
}

/* Gives a series to each of the hottest rows that lacks one and has earned one. */
static void admit(struct function_series *all, const struct profile *window,
		  const struct top_k_row *const *rows, size_t count)
{
	struct series key;

	for (size_t i = 0; i < count; i++) {
		struct series *series = find(all, window, rows[i], &key);

		if (series)
			series->is_hot = true;
	}
	for (size_t i = 0; i < count; i++) {
		bool may_displace = 2 * i < all->capacity ||
				    rows[i]->weight >= window->cost.instructions / HOT_SHARE;

		if (find(all, window, rows[i], &key) ||
		    (all->count == all->capacity && !may_displace))
			continue;
		key.cost = recall(all, &key);
		key.is_hot = true;
		if (all->count == all->capacity)
			retire(all, coldest(all));
		all->items[all->count++] = key;
		qsort(all->items, all->count, sizeof(key), compare_series);
	}
}

void function_series_add(struct function_series *all, const struct profile *window)
{
	struct cost left = window->cost;
	struct series key;
	size_t count;
	const struct top_k_row **rows = profile_heaviest(window, PROFILE_FUNCTIONS, 0, &count);

	while (count && !rows[count - 1]->weight)
		count--;
	for (struct series *at = all->items; count && at < all->items + all->count; at++) {
		at->heat -= (at->heat + HEAT_WINDOWS - 1) / HEAT_WINDOWS;
		at->is_hot = false;
	}
	admit(all, window, rows, min_size(count, all->capacity));
	for (size_t i = 0; i < count; i++) {
		struct series *series = find(all, window, rows[i], &key);

		if (!series)
			continue;
		cost_add(&series->cost, entry_cost(rows[i]));
		cost_take(&left, entry_cost(rows[i]));
		series->heat += cost_estimate(entry_cost(rows[i]), METRIC_INSTRUCTIONS);
	}
	cost_add(&all->other, left);
	free(rows);
}
