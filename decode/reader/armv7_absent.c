/* Stands in for armv7_reader.c in a build without it: ETMv3 and PTM go to OpenCSD. */
#include "decode/reader/armv7_reader.h"

#include "decode/armv7/packet.h"

/* NOLINTNEXTLINE(readability-non-const-parameter) */
bool armv7_last_timestamp(const struct tracer *tracer, const uint8_t *at, const uint8_t *end,
			  uint64_t *ticks)
{
	(void)tracer, (void)at, (void)end, (void)ticks;
	return false;
}

struct armv7_reader *armv7_reader_new(struct flow *flow)
{
	(void)flow;
	return NULL;
}

void armv7_reader_start(struct armv7_reader *reader)
{
	(void)reader;
}

enum read_stop armv7_reader_decode(struct armv7_reader *reader, struct trace_bytes *input,
				   bool is_merging)
{
	(void)reader, (void)input, (void)is_merging;
	return READ_NEEDS_BYTES;
}

void armv7_reader_finish(struct armv7_reader *reader, const struct trace_bytes *input)
{
	(void)reader, (void)input;
}
