#include "decode/budget.h"

#include "decode/base/bytes.h"

struct budget budget_divide(size_t bytes)
{
	size_t percent = bytes / 100;

	return (struct budget){
		.sequences = 14 * percent,
		.runs = 15 * percent,
		.counters = 46 * percent,
		.tasks = 7 * percent,
		.switches_per_cpu = percent / 4,
		.images = { .images = 3 * percent,
			    .symbols = 11 * percent,
			    .code = min_size(MIB, 2 * percent) },
	};
}
