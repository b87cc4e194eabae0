#include "decode/model/timing.h"

#include <stdlib.h>
#include <string.h>

static uint64_t *mildest_of(const struct worst *worst)
{
	uint64_t *mildest = worst->severities;

	for (unsigned i = 1; i < worst->count; i++)
		if (worst->severities[i] < *mildest)
			mildest = &worst->severities[i];
	return mildest;
}

uint64_t worst_floor(const struct worst *worst)
{
	return worst->count < worst->limit ? 0 : *mildest_of(worst);
}

void worst_add(struct worst *worst, uint64_t severity)
{
	*(worst->count < worst->limit ? &worst->severities[worst->count++] : mildest_of(worst)) =
		severity;
}

/* Copies bytes to `*end`, and moves that on past them. */
static void *append(char **end, const void *bytes, size_t size)
{
	void *copy = size ? memcpy(*end, bytes, size) : *end;

	*end += size;
	return copy;
}

static const char *append_text(char **end, const char *text)
{
	return append(end, text, strlen(text) + 1);
}

/* One block has the row and all that it points to, the most strictly aligned first. */
struct incident_row *incident_copy(const struct incident_row *row)
{
	size_t functions = row->function_count * sizeof(*row->functions),
	       spans = row->span_count * sizeof(*row->spans),
	       threads = row->thread_count * sizeof(*row->threads),
	       branches = row->branch_count * sizeof(*row->branches),
	       stack = row->depth * sizeof(*row->stack);
	size_t texts = strlen(row->trigger) + strlen(row->comm) + 2;

	for (size_t i = 0; i < row->function_count; i++)
		texts += strlen(row->functions[i].function.name) +
			 strlen(row->functions[i].function.image) + 2;

	char *end = malloc(sizeof(*row) + functions + spans + threads + branches + stack + texts);

	if (!end)
		return NULL;

	struct incident_row *copy = append(&end, row, sizeof(*row));
	struct incident_function *named = append(&end, row->functions, functions);

	copy->functions = named;
	copy->spans = append(&end, row->spans, spans);
	copy->threads = append(&end, row->threads, threads);
	copy->branches = append(&end, row->branches, branches);
	copy->stack = append(&end, row->stack, stack);
	copy->trigger = append_text(&end, row->trigger);
	copy->comm = append_text(&end, row->comm);
	for (size_t i = 0; i < row->function_count; i++) {
		named[i].function.name = append_text(&end, named[i].function.name);
		named[i].function.image = append_text(&end, named[i].function.image);
	}
	return copy;
}
