/*
 * What the decoder finds, as a stream of rows. Rows add up: the same block may come many times, and
 * a consumer sums them. A profile, a recording and a client are all consumers, and a recording is
 * read back as the same rows.
 *
 * Rows come in batches. In each, an image is declared before its functions, and a function before
 * the rows that refer to it. Addresses are the ELF file's own. Pointers last for the call only.
 */
#ifndef DECODE_MODEL_ROW_H
#define DECODE_MODEL_ROW_H

#include "decode/model/cost.h"
#include "decode/model/timing.h"

enum {
	NAME_MAX_BYTES = 1000, /* longer paths and symbols are cut, terminator included */
	PATH_MAX_BLOCKS = 64,  /* a longer block path is counted as several */
	CALL_MAX_DEPTH = 128,  /* a deeper call path has FUNCTION_ELIDED for its middle */
};

/* Stand-ins within call paths. They are never declared, and their id equals their index. */
enum { FUNCTION_UNKNOWN, FUNCTION_ELIDED, FUNCTION_FIRST_REAL };

_Static_assert(FUNCTION_UNKNOWN == 0 && FUNCTION_FIRST_REAL == 2, "recordings hold these numbers");

/* How a block ends. The numbers are part of the recording format. */
enum branch_kind {
	BRANCH_NONE,    /* runs into the next block, or was interrupted */
	BRANCH_BARRIER, /* no branch, but the tracer reports it like one: ISB, WFI */
	BRANCH_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_JUMP,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_EXCEPTION_RETURN,
	BRANCH_KINDS
};

_Static_assert(BRANCH_CALL == 3 && BRANCH_EXCEPTION_RETURN == 7, "recordings hold these numbers");
_Static_assert(BRANCH_JUMP == 2 && BRANCH_INDIRECT_JUMP == 4, "the predicates rely on the order");

/* Whether the code alone says where it goes. */
static inline bool branch_is_direct(enum branch_kind kind)
{
	return kind == BRANCH_JUMP || kind == BRANCH_CALL;
}

/* Whether only the trace can say where it goes. */
static inline bool branch_is_indirect(enum branch_kind kind)
{
	return kind >= BRANCH_INDIRECT_JUMP;
}

/* Whether the kind is a real branch, which can go elsewhere than to the next instruction. */
static inline bool branch_can_be_taken(enum branch_kind kind)
{
	return kind >= BRANCH_JUMP;
}

/* Whether the branch sets the link register. */
static inline bool branch_is_call(enum branch_kind kind)
{
	return kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
}

/*
 * `id` is the same in every batch and every run. `index` is short, for the wire, and means this
 * function only until another is declared with it.
 */
struct function_ref {
	uint64_t id, image_id;
	uint64_t start;
	uint32_t index;
};

struct image_row {
	uint64_t id;
	uint32_t index;
	const char *path;
	struct build_id build_id;
	uint64_t undecoded; /* jumps into it that could not be followed */
};

struct function_row {
	struct function_ref ref;
	uint32_t image_index;
	uint64_t end;
	const char *name;              /* "" if no symbol covers it */
	uint64_t instructions, cycles; /* its own, in this batch */
};

struct block_row {
	struct function_ref function;
	uint64_t start, end;
	uint64_t count, taken;
	uint32_t instructions; /* in one run */
	uint8_t last_size;     /* bytes in its last instruction */
	enum branch_kind kind;
	bool is_conditional;
	uint64_t cycles; /* over all `count` runs */
};

struct edge_row {
	struct function_ref from_function, to_function;
	uint64_t from, to, count;
	enum branch_kind kind;
};

struct call_row {
	int32_t pid, tid, cpu;             /* NO_TASK or NO_CPU if unknown */
	const struct function_ref *frames; /* outermost first */
	uint32_t depth;
	uint32_t shared;      /* at least so many frames begin the last call row too */
	uint64_t self, calls; /* instructions in, and entries to, the innermost frame */
	uint64_t cycles;      /* in the innermost frame */
};

struct span {
	uint64_t start, end;
};

struct path_row {
	struct function_ref function;
	const struct span *blocks;
	uint32_t length;
	uint32_t instructions; /* in one run */
	uint64_t count;
};

struct path_block {
	struct span span;
	uint16_t instructions;
	uint8_t kind;      /* enum branch_kind */
	uint8_t last_size; /* bytes in its last instruction */
	bool is_conditional, is_taken;
};

/*
 * A block path with all that its block rows, its edge rows and its path row follow from
 * (decode/model/derive.h). Each taken branch in it is an edge to the next block, and the last
 * block's is one to the exit, if there is one. Other edges come as edge rows, and blocks' cycles as
 * block rows with no count.
 *
 * Within a batch, one function's full paths come together.
 */
struct full_path_row {
	struct function_ref function;
	const struct path_block *blocks;
	uint32_t length;
	uint32_t instructions; /* in one run */
	uint64_t count;
	bool has_exit;
	struct function_ref exit_function;
	uint64_t exit;
	/*
	 * Unless `number` is 0, rows with the same two numbers differ only in their counts. The
	 * numbers of a generation are dense, and below FULL_PATH_NUMBERS. A function keeps its
	 * index throughout a generation, and a generation that has ended never comes back.
	 */
	uint32_t number, generation;
};

enum { FULL_PATH_NUMBERS = 1 << 21 };

/* Every instruction is in exactly one of these rows, which makes them the totals. */
struct owner_row {
	int32_t pid, tid, cpu;          /* NO_TASK or NO_CPU if unknown */
	const char *comm, *thread_comm; /* the names of the process and the thread, or "" */
	uint64_t instructions, cycles;
};

enum engine_kind { ENGINE_FAST, ENGINE_OPENCSD, ENGINE_KINDS };

struct totals {
	uint64_t trace_bytes;
	uint64_t by_engine[ENGINE_KINDS]; /* instructions */
	uint64_t loss[LOSS_CAUSES];
	struct coverage coverage;
	char opencsd[16]; /* the version that a stream's agent had; "" for this program's own */
};

/* A stretch of a session. Read from a stream, it comes before the rows that belong to it. */
struct window_row {
	uint64_t number;  /* from 1 */
	const char *mark; /* the test that was running, or "" */
	uint64_t instructions, cycles;
	uint64_t duration_ns; /* 0 in a capture without time */
	uint64_t end_time_ms; /* when the agent closed it, since 1970; 0 if unknown */
	bool is_live;
	uint64_t traced_ns, agent_cpu_ns; /* if it is */
};

enum row_type {
	ROW_IMAGE,
	ROW_FUNCTION,
	ROW_BLOCK,
	ROW_EDGE,
	ROW_CALL,
	ROW_PATH,
	ROW_FULL_PATH, /* only to a consumer that has asked, in place of what follows from it */
	ROW_OWNER,
	ROW_TOTALS,
	ROW_LATENCY,
	ROW_AWAY,
	ROW_INCIDENT,
	ROW_TIMELINE, /* in the form of an incident; only from decoder_send_timeline() */
	ROW_WARNING,
	ROW_WINDOW,
};

enum { ROW_TYPES = ROW_WINDOW + 1 };

struct row {
	enum row_type type;
	union {
		struct image_row image;
		struct function_row function;
		struct block_row block;
		struct edge_row edge;
		struct call_row call;
		struct path_row path;
		const struct full_path_row *full_path;
		struct owner_row owner;
		const struct totals *totals;
		const struct latency_row *latency;
		const struct away_row *away;
		const struct incident_row *incident;
		struct warning warning;
		struct window_row window;
	};
};

struct row_consumer {
	void (*put)(struct row_consumer *consumer, const struct row *row);
};

/* Says that the rows so far are the last of their stretch (struct coverage). */
void rows_end_stretch(struct row_consumer *consumer);

/* An id that is the same wherever and whenever the image is met. */
uint64_t image_id_of(const char *path, const struct build_id *build_id);

/* The same for a function. No function's id is that of a stand-in. */
uint64_t function_id_of(uint64_t image_id, uint64_t start);

/* Adds `part` to `sum`. */
void totals_add(struct totals *sum, const struct totals *part);

/*
 * The part of the execution that is counted, as `*covered` of what this returns: in instructions if
 * the run was audited, and otherwise in time. Returns zero if the source could not tell, or
 * was cut off before it had.
 */
uint64_t totals_coverage(const struct totals *totals, uint64_t *covered);

/* Whether nothing that ran is missing from the counts, as far as can be known. */
bool totals_are_complete(const struct totals *totals);

#endif
