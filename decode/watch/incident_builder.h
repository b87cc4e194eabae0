/* An incident in the making, for the files that make its parts. */
#ifndef DECODE_WATCH_INCIDENT_BUILDER_H
#define DECODE_WATCH_INCIDENT_BUILDER_H

#include "decode/watch/incident_source.h"

enum {
	MAX_FUNCTIONS = 4096,
	MAX_TRACKS = 16,
	MAX_TURNS = 64,
	LEVELS = 512,
	FIRST_LEVEL = LEVELS / 2
};

struct open_span {
	uint64_t begin_ns;
	uint16_t function; /* 0 until the log has named it */
	bool began_earlier;
	uint32_t order;
};

struct builder {
	struct incident_row *row;
	const struct incident_source *source;
	uint64_t first, end;
	int32_t tids[MAX_TRACKS]; /* whose calls are in the timeline */
	unsigned track_count;
	uint64_t longest_away_at, longest_away_ns, running_ns; /* of the row's thread */

	struct incident_thread threads[INCIDENT_MAX_THREADS];
	struct incident_span turns[MAX_TURNS]; /* of those that had the CPU, on the trace's clock */
	unsigned turn_count;
	uint64_t clock_offset; /* perf's clock less the trace's */

	/* The log is read twice: to add it up and choose the spans, and then to keep those. */
	bool is_keeping;
	struct histogram lengths;
	uint64_t least_length;

	/* One thread's calls. Its log starts at FIRST_LEVEL, and may go up or down from there. */
	int32_t tid;
	struct open_span open[LEVELS];
	int level, lowest;
	uint64_t began_ns;
	uint32_t began_order, next_order;
	uint64_t left_out_ns; /* of the source's `own_ns`, so far */
	bool has_call_start;  /* so what is at FIRST_LEVEL or above is outside the call */

	uint16_t stack[CALL_MAX_DEPTH];
	struct incident_branch branches[INCIDENT_MAX_BRANCHES];
	struct incident_function functions[MAX_FUNCTIONS];
	struct incident_span *spans;
	size_t span_room;
	uint16_t indexes[1 << FUNCTION_BITS]; /* by functions' numbers; 0 for a function with no
						 index yet */
};

/* The index of a function among the row's. Index 0 is unreadable code, and any beyond the limit. */
uint16_t builder_index(struct builder *builder, uint32_t function);

/* A thread's stack: from the trace, or from the source's stacks if those tell more. */
void builder_find_stack(const struct builder *builder, int32_t tid, uint32_t node,
			struct call_stack *stack);

/* Writes up to `room` indexes, outermost first, and returns how many. It leaves out the middle. */
uint32_t builder_put_stack(struct builder *builder, const struct call_stack *stack,
			   uint16_t *indexes, uint32_t room);

/* Adds the stack of the row's thread. */
void builder_add_stack(struct builder *builder);

/* Adds up the calls of the row's thread, and chooses the time that the row is of. */
void builder_add_up(struct builder *builder);

/* Adds the threads of the row's process, or those that ran while its thread waited. */
void builder_add_threads(struct builder *builder);

/* Adds the timeline, after both of those. */
void builder_add_spans(struct builder *builder);

#endif
