#include "decode/budget.h"

#include "decode/base/bytes.h"

struct budget budget_divide(size_t bytes)
{
	size_t percent = bytes / 100;

	return (struct budget){
		.sequences = 8 * percent,
		.runs = 22 * percent,
		.counters = 40 * percent,
		.tasks = 10 * percent,
		.stack_samples = 3 * percent,
		.call_log = 13 * percent,
		.switches_per_cpu = percent / 4,
		.images = { .images = 3 * percent,
			    .symbols = 11 * percent,
			    .code = min_size(MIB, 2 * percent) },
	};
}
