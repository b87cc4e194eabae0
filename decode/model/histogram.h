/*
 * A distribution in fixed memory. Small values have a bucket each. From there on each doubling has
 * 16, so a quantile is within about 3% of the truth. The count, sum, least and greatest are exact.
 */
#ifndef DECODE_MODEL_HISTOGRAM_H
#define DECODE_MODEL_HISTOGRAM_H

#include <stdint.h>

/* The numbering of buckets is part of the recording format. The last takes all beyond 2^44. */
enum { HISTOGRAM_STEPS = 16, HISTOGRAM_BUCKETS = 41 * HISTOGRAM_STEPS };

/* All zero, it is empty. */
struct histogram {
	uint64_t count, sum, min, max;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* Counts one value. */
void histogram_add(struct histogram *histogram, uint64_t value);

/* Adds all of `part` to `sum`. */
void histogram_merge(struct histogram *sum, const struct histogram *part);

/* The least value of a bucket. HISTOGRAM_BUCKETS gives the end of the last. */
uint64_t histogram_bucket_start(unsigned bucket);

/* The value that `permille` thousandths of those counted do not exceed; 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, unsigned permille);

#endif
