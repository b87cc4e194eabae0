#include "decode/budget.h"

#include "decode/base/bytes.h"

struct budget budget_divide(size_t bytes, bool wants_paths)
{
	size_t percent = bytes / 100;

	/* Beyond their ceilings the caches gain no hits, and cost more to touch than they save. */
	return (struct budget){
		.segments = min_size(wants_paths ? 5 * MIB : 3 * MIB / 2, 29 * percent),
		.counters = 46 * percent,
		.tasks = 7 * percent,
		.switches_per_cpu = percent / 4,
		.images = { .images = 3 * percent,
			    .symbols = 11 * percent,
			    .code = min_size(MIB, 2 * percent) },
	};
}
