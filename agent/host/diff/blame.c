#include "agent/host/diff/blame.h"

#include <math.h>
#include <stdio.h>

typedef double growth_measure(const struct change *change);

/* The innermost frame of the user's own, or NULL. */
static const uint64_t *nearest_own_frame(const struct names *names, const struct sum *call)
{
	for (size_t i = call->depth; i--;)
		if (names_is_own(names, call->frames[i]))
			return &call->frames[i];
	return NULL;
}

/*
 * Sums the growth of the paths that end in `leaf`, by caller. That of whole stacks with no frame of
 * the user's own, as in the loader, goes to `*elsewhere`. Returns -1 if memory is short.
 */
static int sum_by_caller(struct top_k *callers, double *elsewhere, const struct names *names,
			 const struct change *whole, uint64_t leaf, growth_measure *measure)
{
	for (size_t i = 0; i < whole->call_count; i++) {
		const struct sum *call = &whole->calls[i].sum;

		if (call->frames[call->depth - 1] != leaf)
			continue;

		const uint64_t *caller = nearest_own_frame(names, call);
		double *growth = caller ? top_k_add_exactly(callers, caller, sizeof(*caller),
							    sizeof(*growth), 0)
					: elsewhere;

		if (!growth)
			return -1;
		if (caller || !call_is_rootless(names, call))
			*growth += measure(&whole->calls[i]);
	}
	return 0;
}

static struct blame blame_function(const struct comparison *comparison, const struct change *whole,
				   const struct change *function, growth_measure *measure)
{
	const struct names *names = &comparison->function_names;
	uint64_t leaf = names_frame_of_text(function->sum.name);
	struct blame blame = { .function = function->sum.name };
	struct top_k callers;
	/* A caller with a sliver of the growth is not its cause; the stacks of the rest are
	 * unknown. */
	double most = measure(function) / 100, elsewhere = 0;

	if (names_is_own(names, leaf))
		return blame;
	if (!top_k_init(&callers, 0) &&
	    !sum_by_caller(&callers, &elsewhere, names, whole, leaf, measure)) {
		most = elsewhere > most ? elsewhere : most;
		top_k_for_each(row, &callers) {
			double growth = *(const double *)top_k_value(row);

			if (growth > most) {
				most = growth;
				blame.caller = names_text(names, row->data[0]);
			}
		}
	}
	top_k_fini(&callers);
	return blame;
}

/* Whether a function that only the new run has costs about what a vanished function did. */
static bool is_renamed(const struct change *whole, const struct change *function)
{
	double cost = change_growth(function);

	for (size_t i = 0; !function->sum.is_in[BASE] && i < whole->function_count; i++)
		if (!whole->functions[i].sum.is_in[NEW] &&
		    fabs(cost + change_growth(&whole->functions[i])) <= cost / 10)
			return true;
	return false;
}

struct blame blame_growth(const struct comparison *comparison, const struct change *whole)
{
	const struct change *worst = NULL;

	for (size_t i = 0; i < whole->function_count; i++)
		if (change_growth(&whole->functions[i]) > (worst ? change_growth(worst) : 0) &&
		    !is_renamed(whole, &whole->functions[i]))
			worst = &whole->functions[i];
	return worst ? blame_function(comparison, whole, worst, change_growth)
		     : (struct blame){ 0 };
}

struct blame blame_shift(const struct comparison *comparison, const struct change *function)
{
	return blame_function(comparison, &comparison->common, function, change_of_share);
}

const char *blame_text(char text[BLAME_SIZE], struct blame blame)
{
	snprintf(text, BLAME_SIZE, "%.300s%s%.300s", blame.function ? blame.function : "",
		 blame.caller ? ", under " : "", blame.caller ? blame.caller : "");
	return text;
}
