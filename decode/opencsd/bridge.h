/*
 * One CPU's OpenCSD decode tree, joined to its flow: it reads code through the flow, and what it
 * finds comes back as elements. Each CPU has a tree of its own, fed bare bytes, because older
 * releases share one code cache among a tree's CPUs.
 *
 * The elements queue in a fixed ring. When that is full OpenCSD is told to wait, the ring is
 * emptied, and OpenCSD is flushed; nothing is dropped or repeated.
 */
#ifndef DECODE_OPENCSD_BRIDGE_H
#define DECODE_OPENCSD_BRIDGE_H

#include "decode/flow/range.h"
#include "decode/opencsd/decode_tree.h"
#include "ringbuf/packet_ring.h"

/*
 * Some packets say where the next range must end. OpenCSD reads on until it gets there, so if it
 * never does, its range takes in the rest of the image.
 */
enum goal_kind { GOAL_NONE, GOAL_END, GOAL_LAST_INSTRUCTION };

struct bridge;

/* Gets each element, in order. */
typedef void element_taker(struct bridge *bridge, const ocsd_generic_trace_elem *element);

/* Sees each packet before it is decoded, as the library's type for the protocol. */
typedef void packet_watcher(struct bridge *bridge, uint32_t index, const void *packet);

struct bridge {
	dcd_tree_handle_t tree;
	struct flow *flow;
	element_taker *take;
	packet_watcher *watch; /* may be NULL */
	struct packet_ring ring;
	uint32_t index;      /* of the next byte, counted from the last reset */
	uint32_t refreshes;  /* of the code cache, since the tree was made */
	uint32_t cached_tag; /* of the mappings that OpenCSD's code cache was filled from */
	uint64_t ranges;     /* that have been queued, ever */
	uint32_t range_index, ranges_at_index; /* the packet of the last, and how many it gave */
	ocsd_datapath_resp_t response;         /* the last; WAIT if elements are still to come */

	/* The owner sets these. A range that misses the goal becomes an ADDR_UNKNOWN element. */
	enum goal_kind goal_kind;
	uint64_t goal;
	bool respells_branches; /* the code is A64, and the library lacks some of its branches */
};

/*
 * The bridge must not move, and `flow` must outlive it. Returns -1, with a warning if the library
 * refuses the flow's tracer. It needs bridge_fini() either way.
 */
int bridge_init(struct bridge *bridge, struct flow *flow, size_t ring_packets, element_taker *take,
		packet_watcher *watch);

/* Frees the tree and the ring. */
void bridge_fini(struct bridge *bridge);

/* Makes OpenCSD forget everything. The next byte must be the first of a sync packet. */
void bridge_reset(struct bridge *bridge);

/*
 * Gives OpenCSD up to `size` bytes or, if it was left waiting, lets it go on. Returns how many it
 * took. Call bridge_drain() next.
 */
size_t bridge_feed(struct bridge *bridge, const uint8_t *bytes, size_t size);

/*
 * Takes the elements, and flushes OpenCSD for as long as it waits. With `is_merging` it leaves it
 * waiting once flow_knows_when(). Returns false if OpenCSD has failed, and needs a reset.
 */
bool bridge_drain(struct bridge *bridge, bool is_merging);

/* Says that no more trace follows, and takes the elements that were held back. */
void bridge_finish(struct bridge *bridge);

/* Describes an INSTR_RANGE element for flow_execute_range(). */
struct range bridge_range(const ocsd_generic_trace_elem *element);

#endif
