#include "agent/host/serve/agent_counters.h"

#include <stdlib.h>

#include "decode/base/clock.h"
#include "decode/base/utf8.h"

enum { SMALLEST_SHARE = 100 };

int agent_counters_init(struct agent_counters *counters, size_t max_functions)
{
	*counters = (struct agent_counters){ .max_functions = max_functions };
	counters->functions = calloc(max_functions + 1, sizeof(*counters->functions));
	return counters->functions ? 0 : -1;
}

void agent_counters_fini(struct agent_counters *counters)
{
	free(counters->functions);
}

static int compare_counters(const void *left, const void *right)
{
	const struct function_counter *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->image, b->image);
}

static struct function_counter *find_room(struct agent_counters *counters, uint64_t now)
{
	if (counters->function_count < counters->max_functions)
		return &counters->functions[counters->function_count++];
	for (size_t i = 0; i < counters->function_count; i++)
		if (now - counters->functions[i].grown_at > FUNCTION_IDLE_SECONDS * NS_PER_SECOND)
			return &counters->functions[i];
	return NULL;
}

/* Returns whether the function has a counter. They are kept sorted. */
static bool add_function(struct agent_counters *counters, const struct profile *part,
			 const struct function_info *function, uint64_t now)
{
	struct function_counter key = { .cost = function->cost, .grown_at = now };

	utf8_printable(key.name, sizeof(key.name), function->name);
	utf8_printable(key.image, sizeof(key.image), profile_image(part, function->image)->path);

	struct function_counter *counter = bsearch(
		&key, counters->functions, counters->function_count, sizeof(key), compare_counters);

	if (counter) {
		cost_add(&counter->cost, function->cost);
		counter->grown_at = now;
		return true;
	}
	if (function->cost.instructions < part->cost.instructions / SMALLEST_SHARE)
		return false;
	counter = find_room(counters, now);
	if (!counter)
		return false;
	*counter = key;
	qsort(counters->functions, counters->function_count, sizeof(key), compare_counters);
	return true;
}

static void add_functions(struct agent_counters *counters, const struct profile *part)
{
	uint64_t now = monotonic_ns();
	struct cost left = part->cost;
	size_t count;
	const struct top_k_row **rows = profile_heaviest(part, PROFILE_FUNCTIONS, 0, &count);

	for (size_t i = 0; i < count && rows[i]->weight; i++)
		if (add_function(counters, part, function_info_of(rows[i]), now))
			cost_take(&left, entry_cost(rows[i]));
	cost_add(&counters->other_functions, left);
	free(rows);
}

void agent_counters_add(struct agent_counters *counters, const struct profile *part,
			const struct window_row *window)
{
	struct totals totals = part->totals;
	struct ratio coverage = profile_coverage(part);

	/* When `serve` happened to start says nothing about the window. */
	totals.coverage.shortfalls &= ~(unsigned)SHORTFALL_LATE_START;
	totals_add(&counters->totals, &totals);
	if (!window)
		return;
	cost_add(&counters->cost, part->cost);
	counters->windows++;
	counters->incomplete_windows += !totals_are_complete(&totals);
	counters->live_ns += part->live_ns;
	counters->traced_ns += part->traced_ns;
	counters->agent_cpu_ns += part->agent_cpu_ns;
	counters->last_coverage = coverage.whole ? coverage : counters->last_coverage;
	counters->last_window_ms = max64(counters->last_window_ms, window->end_time_ms);
	add_functions(counters, part);
}
