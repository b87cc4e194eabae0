/*
 * One CPU's flow of execution. An engine says what the trace means, in the calls below; the flow
 * knows which thread that is, finds the code and keeps the counts. Because both engines speak only
 * through it, they give the same profile.
 *
 * An edge is counted when its target arrives, and any break in between drops it.
 */
#ifndef DECODE_FLOW_FLOW_H
#define DECODE_FLOW_FLOW_H

#include "decode/count/call_tree.h"
#include "decode/flow/workspace.h"
#include "decode/task/switches.h"

/* Sees every block in order, which turns the fast engine's caches off. */
struct flow_observer {
	/* `block` has run at `pc`. It is empty if an exception came first. */
	void (*ran)(struct flow_observer *observer, struct flow *flow, const struct block *block,
		    uint64_t pc);
	/* The flow broke off. Also called when it was already paused. */
	void (*paused)(struct flow_observer *observer, struct flow *flow, enum pause why);
	/* All blocks so far ran before flow->time. */
	void (*timed)(struct flow_observer *observer, struct flow *flow);
};

/* A context packet. IDs that it does not carry keep their values. */
struct trace_context {
	uint32_t context_id, vmid;
	bool has_context_id, has_vmid;
	bool is_nonsecure;
	int level; /* exception level, or -1 if the protocol does not say */
};

/* Instructions that an engine has already delimited. */
struct range {
	uint64_t start, end;
	uint32_t instructions;
	enum branch_kind kind; /* of the last */
	uint8_t last_size;
	bool is_conditional, is_taken, is_a64, is_thumb;
};

/* What the chunk being decoded says about all of its trace. */
struct chunk_facts {
	uint64_t number, begin_time, end_time;
	int32_t cpu, pid, tid;
	bool is_timed;
	bool has_all_cpus; /* as far as is known, there is no other sink */
};

struct flow {
	struct cursor at;
	uint64_t next_pc; /* where execution goes on, if the code alone tells */
	bool knows_next;
	uint64_t bias;         /* of the last block */
	uint64_t instructions; /* not yet credited to the thread */
	struct workspace *workspace;
	struct address_space space;

	int32_t cpu, pid, tid;
	struct task *thread, *process; /* NULL if sideband has not named them */
	struct parked_stack nameless_stack;
	struct trace_context context;
	bool is_ignored;
	bool is_thread_guessed;
	bool is_replaying; /* replaying trace that was already counted: only contexts matter */
	enum engine_kind engine;

	struct chunk_facts chunk;
	uint64_t time; /* of the last timestamp: perf's clock if `has_perf_time`, else ticks */
	bool has_time, has_perf_time;
	bool is_time_fresh; /* it came after the flow last paused or changed context */
	struct tracer tracer;
	struct switches switches;
	void *observer_state;
	uint64_t call_site; /* an observer that wants call sites keeps this at the last instruction
			     */
	struct flow *next;
};

void flow_init(struct flow *flow, struct workspace *workspace, const struct tracer *tracer,
	       size_t switch_bytes);
void flow_fini(struct flow *flow);

/* Bracket the CPU's trace in one chunk. Nothing carries over from one chunk to the next. */
void flow_begin(struct flow *flow, const struct chunk_facts *chunk);
void flow_end(struct flow *flow);

/* Credits the instructions so far to the process, the CPU and the engine. */
void flow_settle(struct flow *flow);

void flow_gap(struct flow *flow);
void flow_trace_on(struct flow *flow);
void flow_context(struct flow *flow, const struct trace_context *context);
void flow_timestamp(struct flow *flow, uint64_t ticks);

/* The instructions before `return_address` must have been reported. It is NULL if unknown. */
void flow_exception(struct flow *flow, const uint64_t *return_address);

/* The trace says that the last instruction returned from an exception. */
void flow_exception_return(struct flow *flow, bool is_a64);

/* Counts a place where the trace cannot have come from this image's code. */
void flow_disagree(struct flow *flow, uint32_t image);

/* The same, for the block that ran last. */
void flow_disagree_here(struct flow *flow);

/* Counts a jump to code that cannot be read, and waits for an address that can. */
void flow_undecodable(struct flow *flow, uint64_t pc);

/*
 * Finds the code at `pc` and makes room for one block, which may renumber all rows. Returns NULL,
 * having counted the loss, if there is none.
 */
const struct region *flow_locate(struct flow *flow, uint64_t pc);

/* Counts a block as run. Returns false if that involved more than a cached segment can repeat. */
bool flow_execute(struct flow *flow, uint32_t block, uint64_t pc, bool taken);

/* Whether the flow is paused, and a timestamp has said when it will go on. */
static inline bool flow_knows_when(const struct flow *flow)
{
	return !flow->at.block && flow->is_time_fresh;
}

/* Sets next_pc from the cursor and the bias. */
static inline void flow_predict(struct flow *flow, const struct block *block)
{
	bool taken = flow->at.taken;

	flow->knows_next = !taken || (block->flags & BLOCK_HAS_TARGET);
	flow->next_pc = flow->bias + block->start + (uint64_t)(taken ? block->target : block->size);
}

/* Counts a range as run, in as many blocks as it has functions (decode/flow/range.c). */
void flow_execute_range(struct flow *flow, const struct range *range);

/* The size of the block's instruction at `address`, which varies only in Thumb code. */
unsigned block_instruction_size(struct images *images, const struct block *block, uint64_t address);

#endif
