#include "agent/view/incident.h"

#include <stdlib.h>

const char branch_names[BRANCH_KINDS][20] = {
	[BRANCH_NONE] = "exception",
	[BRANCH_BARRIER] = "barrier",
	[BRANCH_JUMP] = "jump",
	[BRANCH_CALL] = "call",
	[BRANCH_INDIRECT_JUMP] = "indirect jump",
	[BRANCH_INDIRECT_CALL] = "indirect call",
	[BRANCH_RETURN] = "return",
	[BRANCH_EXCEPTION_RETURN] = "exception return",
};

static int compare_ids(const void *left, const void *right)
{
	return compare64(((const struct ranked_function *)left)->id,
			 ((const struct ranked_function *)right)->id);
}

static int compare_excess(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;
	double more_a = (double)a->own->instructions - a->usual,
	       more_b = (double)b->own->instructions - b->usual;

	return more_a != more_b ? (more_a < more_b) - (more_a > more_b) : compare_ids(a, b);
}

/*
 * Sums what ran under the slow function in the whole profile, and divides by its outermost calls.
 */
static void find_usual(struct ranking *ranking, const struct profile *profile, uint64_t slow)
{
	uint64_t calls = 0;

	qsort(ranking->functions, ranking->count, sizeof(*ranking->functions), compare_ids);
	top_k_for_each(row, &profile->tables[PROFILE_CALLS]) {
		const uint64_t *frames = call_key_of(row)->frames;
		size_t last = call_depth(row) - 1, at = 0;

		while (at <= last && frames[at] != slow)
			at++;

		struct ranked_function *function =
			at > last ? NULL
				  : bsearch(&(struct ranked_function){ .id = frames[last] },
					    ranking->functions, ranking->count, sizeof(*function),
					    compare_ids);

		calls += at == last ? call_info_of(row)->calls : 0;
		if (function)
			function->usual += (double)entry_cost(row).instructions;
	}
	ranking->knows_usual = calls;
	for (size_t i = 0; i < ranking->count; i++)
		ranking->functions[i].usual =
			calls ? ranking->functions[i].usual / (double)calls : 0;
}

static bool is_beyond_usual(const struct ranked_function *function)
{
	return (double)function->own->instructions >= 2 * function->usual;
}

/* The functions must be in order of id. */
static const struct named_function *find_unusual_call(const struct ranking *ranking,
						      const struct incident_row *incident)
{
	uint64_t running =
		incident->duration_ns - min64(incident->duration_ns, incident_away_ns(incident));
	uint64_t kept = 0;

	/* The timeline of a truncated call has only some of that time. */
	for (size_t i = 0; incident->is_truncated && i < incident->span_count; i++)
		if (incident->spans[i].tid == incident->tid)
			kept = max64(kept, incident->spans[i].end_ns - incident->spans[i].begin_ns);
	running = kept ? min64(running, kept) : running;
	for (const struct incident_span *span = incident->spans;
	     span < incident->spans + incident->span_count; span++) {
		const struct named_function *callee = &incident->functions[span->function].function;
		const struct ranked_function *function =
			bsearch(&(struct ranked_function){ .id = named_function_id(callee) },
				ranking->functions, ranking->count, sizeof(*function), compare_ids);

		if (function && !span->away && span->tid == incident->tid &&
		    span->function != incident->stack[incident->depth - 1] &&
		    span->end_ns - span->begin_ns > running / 2 && is_beyond_usual(function))
			return callee;
	}
	return NULL;
}

int incident_rank(struct ranking *ranking, const struct profile *profile,
		  const struct incident_row *incident, struct error *error)
{
	*ranking = (struct ranking){ .functions = calloc(incident->function_count + 1,
							 sizeof(*ranking->functions)) };
	if (!ranking->functions)
		return fail(error, "out of memory");
	for (const struct incident_function *at = incident->functions;
	     at < incident->functions + incident->function_count; at++)
		if (at->instructions)
			ranking->functions[ranking->count++] =
				(struct ranked_function){ at, named_function_id(&at->function), 0 };
	if (incident->kind == INCIDENT_SLOW_CALL && incident->depth &&
	    (profile->detail & DETAIL_PATHS))
		find_usual(
			ranking, profile,
			named_function_id(&incident->functions[incident->stack[incident->depth - 1]]
						   .function));
	if (ranking->knows_usual && incident_away_ns(incident) < incident->duration_ns / 4 * 3)
		ranking->unusual_call = find_unusual_call(ranking, incident);
	qsort(ranking->functions, ranking->count, sizeof(*ranking->functions), compare_excess);
	return 0;
}

bool incident_is_unusual(const struct incident_row *incident, const struct ranking *ranking,
			 const struct ranked_function *function)
{
	enum { SMALLEST_SHARE = 10 };

	return ranking->knows_usual && is_beyond_usual(function) &&
	       function->own->instructions >= incident->instructions / SMALLEST_SHARE;
}

const char *incident_label(char text[LABEL_SIZE], const struct incident_row *incident,
			   uint16_t function)
{
	return named_function_label(text, LABEL_SIZE, &incident->functions[function].function);
}

const struct incident_thread *incident_waker(const struct incident_row *incident)
{
	for (size_t i = 0; i < incident->thread_count; i++)
		if (incident->threads[i].roles & THREAD_WAKER)
			return &incident->threads[i];
	return NULL;
}

uint64_t incident_away_ns(const struct incident_row *incident)
{
	uint64_t ns = 0;

	for (size_t kind = 0; kind < AWAY_KINDS; kind++)
		ns += kind == AWAY_NOT ? 0 : incident->away_ns[kind];
	return ns;
}
