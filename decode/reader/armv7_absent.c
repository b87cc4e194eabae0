/* Stands in for armv7_reader.c in a build without it: ETMv3 and PTM go to OpenCSD. */
#include "decode/reader/armv7_reader.h"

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
