#include "decode/budget.h"

#include "decode/base/bytes.h"

struct budget budget_divide(size_t bytes, bool has_log)
{
	size_t percent = bytes / 100;
	size_t tasks = 10 * percent / 8;

	return (struct budget){
		/* A call log bypasses the sequence cache, and so the sequences' shortcuts. */
		.caches = { .runs = 10 * percent, .sequences = (has_log ? 0 : 8) * percent },
		.functions = { .rows = 8 * percent, .names = 4 * percent },
		.counters = { .paths = (has_log ? 52 : 56) * percent, .extras = 7 * percent },
		.stacks = { .nodes = 20 * percent,
			    .sequences = (has_log ? 0 : 3) * percent,
			    .periods = tasks,
			    .samples = 2 * percent },
		.tasks = 7 * tasks,
		.call_log = (has_log ? 13 : 0) * percent,
		.switches_per_cpu = percent / 4,
		.images = { .images = 3 * percent,
			    .symbols = 11 * percent,
			    .code = min_size(4 * MIB, 5 * percent) },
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
