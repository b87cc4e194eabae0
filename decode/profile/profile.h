/*
 * Rows summed up, in fixed memory. The instruction total and the loss are always exact; each table
 * keeps its heaviest rows and states its own error bound (decode/base/top_k.h).
 */
#ifndef DECODE_PROFILE_PROFILE_H
#define DECODE_PROFILE_PROFILE_H

#include "decode/base/top_k.h"
#include "decode/model/row.h"

/* Each table, with its key, its value and its weight. */
enum profile_table {
	PROFILE_CPUS,      /* int32_t; none; instructions */
	PROFILE_PROCESSES, /* int32_t; the command's name; instructions */
	PROFILE_IMAGES,    /* its id; struct image_info; instructions */
	PROFILE_FUNCTIONS, /* its id; struct function_info; its own instructions */
	PROFILE_MARKS,     /* the label, terminated; none; instructions */
	PROFILE_WARNINGS,  /* the text, terminated; none; times */
	PROFILE_BLOCKS,    /* struct block_key; struct block_info; instructions */
	PROFILE_EDGES,     /* struct edge_key; struct edge_info; times taken */
	PROFILE_CALLS,     /* function ids, outermost first; uint64_t calls; its own instructions */
	PROFILE_PATHS,     /* struct path_key; uint64_t times run; instructions */
	PROFILE_TABLES
};

/* The tables that may be left out. */
enum profile_detail { DETAIL_BLOCKS = 1, DETAIL_PATHS = 2, DETAIL_ALL = 3 };

struct image_info {
	struct build_id build_id;
	uint64_t undecoded;
	char path[];
};

struct function_info {
	uint64_t image, start, end;
	char name[]; /* its address, if it has no symbol */
};

struct block_key {
	uint64_t image, start, end, function;
};

struct block_info {
	uint64_t count, taken;
	uint8_t kind, last_size; /* enum branch_kind */
	bool is_conditional;
};

struct edge_key {
	uint64_t from_image, from, to_image, to;
};

struct edge_info {
	uint64_t from_function, to_function;
	enum branch_kind kind;
};

struct path_key {
	uint64_t image, function;
	struct span blocks[];
};

struct profile {
	struct row_consumer consumer;
	uint64_t instructions;
	struct totals totals;
	uint64_t live_ns, traced_ns, agent_cpu_ns; /* summed over live windows */
	enum profile_detail detail;
	struct top_k tables[PROFILE_TABLES];
};

int profile_init(struct profile *profile, size_t bytes, enum profile_detail detail,
		 struct error *error);
void profile_fini(struct profile *profile);
void profile_clear(struct profile *profile);

/* These never return NULL: one that was folded away, or is a stand-in, has a name in brackets. */
const struct image_info *profile_image(const struct profile *profile, uint64_t id);
const struct function_info *profile_function(const struct profile *profile, uint64_t id);

/* The totals, with the rows that this profile has folded added to the loss. */
struct totals profile_totals(const struct profile *profile);

/* Returns an array to free() of at most `limit` rows (0 for all), heaviest first; NULL if memory is
 * short. */
const struct top_k_row **profile_heaviest(const struct profile *profile, enum profile_table table,
					  uint64_t limit, size_t *count);

static inline size_t call_depth(const struct top_k_row *row)
{
	return row->key_size / sizeof(uint64_t);
}

static inline size_t path_length(const struct top_k_row *row)
{
	return (row->key_size - sizeof(struct path_key)) / sizeof(struct span);
}

#endif
