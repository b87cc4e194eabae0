#include "decode/budget.h"

#include "decode/base/bytes.h"

struct budget budget_divide(size_t bytes, bool has_log)
{
	size_t part = bytes / 200; /* half a percent */

	return (struct budget){
		/* The caches also borrow the room that the paths have not taken. */
		.counters = { .paths = (has_log ? 77 : 92) * part, .extras = 8 * part },
		/* A call log bypasses the sequence cache, and so the sequences' shortcuts. */
		.caches = { .runs = 9 * part, .sequences = (has_log ? 0 : 2) * part },
		.functions = { .rows = 13 * part, .names = 6 * part },
		.stacks = { .nodes = 18 * part,
			    .sequences = (has_log ? 0 : 5) * part,
			    .periods = 2 * part,
			    .samples = 3 * part },
		.tasks = 16 * part,
		.call_log = (has_log ? 22 : 0) * part,
		.switches_per_cpu = part / 2,
		.images = { .images = 5 * part,
			    .symbols = 18 * part,
			    .code = min_size(4 * MIB, 3 * part) },
	};
}

struct budget budget_for_clients(size_t bytes, const struct budget *whole)
{
	struct budget budget = budget_divide(bytes, false);

	budget.tasks = whole->tasks;
	budget.switches_per_cpu = whole->switches_per_cpu;
	budget.images.images = whole->images.images;
	budget.images.code += budget.images.symbols;
	budget.images.symbols = 0;
	return budget;
}
