#include "decode/budget.h"

#include "decode/base/bytes.h"

struct budget budget_divide(size_t bytes, bool has_triggers)
{
	size_t percent = bytes / 100;

	return (struct budget){
		/* Triggers bypass the sequence cache, and so the routes. */
		.caches = { .runs = (has_triggers ? 13 : 10) * percent,
			    .sequences = (has_triggers ? 1 : 6) * percent,
			    .routes = (has_triggers ? 0 : 3) * percent },
		.counters = (has_triggers ? 42 : 50) * percent,
		.tasks = 10 * percent,
		.stack_samples = 2 * percent,
		.call_log = (has_triggers ? 13 : 0) * percent,
		.switches_per_cpu = percent / 4,
		.images = { .images = 3 * percent,
			    .symbols = 11 * percent,
			    .code = min_size(4 * MIB, 5 * percent) },
	};
}
