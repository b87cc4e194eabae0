/* The one way to follow threads through their calls and their time away, in the trace's order. */
#ifndef DECODE_STACK_LISTENER_H
#define DECODE_STACK_LISTENER_H

#include "decode/stack/call_nodes.h"
#include "decode/task/thread_stacks.h"
#include "decode/task/trace_time.h"

struct cpu_stack;

enum stack_change {
	STACK_STEPPED,     /* the thread has gone from node `from` to the CPU's node */
	STACK_STOPPED,     /* it has stopped in `from`, and its stack is parked */
	STACK_LOST,        /* it was in `from` when a gap began */
	STACK_RESUMED,     /* it goes on in the CPU's node, from `from`, which is 0 if unknown */
	STACK_EXCEPTION,   /* it has taken an exception in user code, running or not */
	STACK_UNREADABLE,  /* it has branched to code that cannot be read, and is about to stop */
	STACK_CORRECTED,   /* a timestamp has shown the error in the readings since a break */
	STACK_RENUMBERING, /* the listener must pass on each node that it holds; there is no CPU */
};

struct stack_notice {
	enum stack_change change;
	uint32_t from;
	struct cpu_stack *cpu;
	bool is_entry; /* STACK_STEPPED and STACK_RESUMED: to the start of a call */
	union {
		struct {
			const struct parked_stack *parked; /* as it was; all zero without `from` */
			const struct trace_time *time;
			uint64_t pc;
		} resumed;
		struct {
			uint64_t pc; /* its return address, or 0 */
			enum exception_kind kind;
			bool ends_process; /* it is the system call that does so */
		} exception;
		bool returns_from_exception; /* STACK_STOPPED */
		uint64_t unreadable_pc;
		int64_t error_ns; /* to add to the readings */
		const struct node_pass *pass;
	};
};

/* Which steps a listener hears of. It hears of all other changes in any case. */
enum steps_wanted {
	STEPS_NONE,
	STEPS_WATCHED, /* at least those that enter or leave a function with ROLE_WATCHED */
	STEPS_ALL,
};

struct stack_listener {
	/* May read the stacks and the time, and must not feed them any step. */
	void (*hear)(struct stack_listener *listener, const struct stack_notice *notice);
	enum steps_wanted steps;
};

#endif
