/*
 * The counts since the last flush. Only block paths are counted, each as it ends, because blocks
 * and nearly all edges follow from them (decode/model/derive.h). A path that ends in the usual way
 * is counted in its last node. All else is an "extra", in a table that sends its rows when it
 * fills.
 *
 * When the graph or the table of functions runs short, `needs_compaction` is set while there is
 * still room for one more block to run. The owner must then flush and compact
 * (decode/flow/flow_set.h).
 */
#ifndef DECODE_COUNT_COUNTERS_H
#define DECODE_COUNT_COUNTERS_H

#include "decode/count/path_graph.h"

/* What an extra counts for its node. Any smaller number is the node that an edge leads to. */
enum extra_kind {
	EXTRA_PATH = 1 << PATH_NODE_BITS, /* a path whose last branch was not taken */
	EXTRA_TAKEN_PATH,                 /* a path whose last branch did not follow its link */
	EXTRA_CYCLES,
};

struct extra {
	uint32_t node, what; /* the key */
	uint64_t count;
};

#define EXTRA_KEY offsetof(struct extra, count)

enum { TALLY_LOG_SIZE = 2048 };

/* The latest tallies (decode/count/tally.h), for a cache to repeat. Whoever counts must empty it
 * before it fills. */
struct tally_log {
	uint32_t count;
	uint32_t counted; /* the first so many are in the counters or in a cache's hits */
	uint32_t tallies[TALLY_LOG_SIZE];
};

struct counters {
	struct path_graph graph;
	struct table extras;
	uint64_t *counted; /* a bit for each node that has a count */
	uint32_t *order;   /* for a flush to sort nodes in */
	uint32_t order_size;
	bool wants_paths; /* call paths */
	bool needs_compaction;
	struct functions *functions;
	struct tally_log log;
};

struct counters_budget {
	size_t paths, extras; /* bytes */
};

/*
 * Reserves the tables. `functions` must outlive them. Returns -1 if memory is short; they need
 * counters_fini() either way.
 */
int counters_init(struct counters *counters, const struct counters_budget *budget, bool wants_paths,
		  struct functions *functions);

/* Frees the tables. Also takes counters that are all zero. */
void counters_fini(struct counters *counters);

/*
 * As path_graph_add(), after code_roles_review(). It may set `needs_compaction`, which must be
 * false as a block begins.
 */
uint32_t counters_add(struct counters *counters, const struct cursor *at, struct block *block,
		      bool may_link);

/* Recomputes `needs_compaction`. */
void counters_check_room(struct counters *counters);

/*
 * The function of a block that comes after the cursor's, or 0 if its image has become unusable. It
 * may set `needs_compaction`.
 */
uint32_t counters_function(struct counters *counters, const struct cursor *at, uint32_t image,
			   uint64_t address);

#endif
