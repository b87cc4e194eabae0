/* Stands in for this folder in a build without CONFIG_FAST_ENGINE: all trace goes to OpenCSD. */
#include "decode/fast/backlog.h"
#include "decode/fast/caches.h"
#include "decode/fast/fast.h"

int fast_caches_init(struct fast_caches *caches, const struct cache_budget *budget,
		     struct flow_set *set)
{
	(void)caches, (void)budget, (void)set;
	return 0;
}

void fast_caches_fini(struct fast_caches *caches)
{
	(void)caches;
}

void fast_caches_give_way(struct fast_caches *caches)
{
	(void)caches;
}

void backlog_run(struct backlog *backlog, struct walk *walk)
{
	(void)backlog, (void)walk;
}

struct engine *fast_start(struct fast_engine *fast, struct flow *flow, struct branch_target *target,
			  bool is_aarch32)
{
	(void)fast, (void)flow, (void)target, (void)is_aarch32;
	return NULL;
}

bool fast_decode_runs(struct fast_engine *fast, struct etm4_parser *parser,
		      struct trace_bytes *input)
{
	(void)fast, (void)parser, (void)input;
	return true;
}
