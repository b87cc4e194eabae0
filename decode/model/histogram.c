#include "decode/model/histogram.h"

#include "decode/base/bytes.h"

enum { STEP_BITS = 4 };

_Static_assert(1 << STEP_BITS == HISTOGRAM_STEPS, "a bucket is a value's top bits");

static unsigned bucket_of(uint64_t value)
{
	if (value < HISTOGRAM_STEPS)
		return (unsigned)value;

	unsigned shift = 63 - STEP_BITS - (unsigned)__builtin_clzll(value);

	return (unsigned)min64(shift * HISTOGRAM_STEPS + (value >> shift), HISTOGRAM_BUCKETS - 1);
}

uint64_t histogram_bucket_start(unsigned bucket)
{
	if (bucket < HISTOGRAM_STEPS)
		return bucket;
	return (uint64_t)(HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS)
	       << (bucket / HISTOGRAM_STEPS - 1);
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram->min = histogram->count++ ? min64(histogram->min, value) : value;
	histogram->max = max64(histogram->max, value);
	histogram->sum += value;
	histogram->buckets[bucket_of(value)]++;
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	if (!part->count)
		return;
	sum->min = sum->count ? min64(sum->min, part->min) : part->min;
	sum->max = max64(sum->max, part->max);
	sum->count += part->count;
	sum->sum += part->sum;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
}

uint64_t histogram_quantile(const struct histogram *histogram, unsigned permille)
{
	uint64_t rank = (histogram->count * permille + 999) / 1000, below = 0;
	unsigned bucket = 0;

	if (rank >= histogram->count)
		return histogram->max;
	while (bucket < HISTOGRAM_BUCKETS - 1 && (below += histogram->buckets[bucket]) < rank)
		bucket++;

	uint64_t middle =
		(histogram_bucket_start(bucket) + histogram_bucket_start(bucket + 1) - 1) / 2;

	return max64(histogram->min, min64(middle, histogram->max));
}
