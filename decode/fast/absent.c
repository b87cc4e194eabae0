/* Stands in for this folder in a build without CONFIG_FAST_ENGINE: all trace goes to OpenCSD. */
#include "decode/fast/caches.h"
#include "decode/fast/fast.h"

int fast_caches_init(struct fast_caches *caches, size_t run_bytes, size_t sequence_bytes,
		     struct flow_set *set)
{
	(void)caches, (void)run_bytes, (void)sequence_bytes, (void)set;
	return 0;
}

void fast_caches_fini(struct fast_caches *caches)
{
	(void)caches;
}

bool fast_supports(const struct tracer *tracer)
{
	(void)tracer;
	return false;
}

void fast_start(struct fast_engine *engine, struct flow *flow)
{
	(void)engine, (void)flow;
}

enum engine_stop fast_decode(struct fast_engine *engine, struct trace_bytes *input, bool is_merging)
{
	(void)engine, (void)input, (void)is_merging;
	return ENGINE_FALLBACK;
}
