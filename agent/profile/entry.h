/*
 * What the rows of a profile's tables hold. Each function here takes a row of the table that its
 * comment names, and returns part of it; a pointer lasts until the profile next changes.
 */
#ifndef AGENT_PROFILE_ENTRY_H
#define AGENT_PROFILE_ENTRY_H

#include "agent/profile/estimator.h"
#include "decode/base/top_k.h"

struct owner_info {
	WEIGHED_COST;
	char comm[COMM_SIZE]; /* "" if unknown, and for a CPU */
};

struct image_info {
	WEIGHED_COST;
	struct build_id build_id;
	uint64_t undecoded; /* jumps into it that could not be followed */
	char path[];
};

struct function_info {
	WEIGHED_COST; /* its own */
	struct share_history history;
	uint64_t image, start, end;
	bool is_unnamed; /* it has no symbol, so the name is its address */
	char name[];
};

struct block_key {
	uint64_t image, start, end, function;
};

struct block_info {
	struct weighed_count weighed;
	uint8_t kind, last_size; /* enum branch_kind; bytes in the last instruction */
	bool is_conditional;
	uint64_t count, taken, cycles;
};

struct edge_key {
	uint64_t from_image, from, to_image, to;
};

struct edge_info {
	struct weighed_count weighed;
	enum branch_kind kind;
	uint64_t from_function, to_function;
};

struct call_key {
	struct owner owner; /* with OWNER_ANY for what the profile's detail leaves out */
	uint32_t zero;      /* in place of padding */
	uint64_t frames[];  /* function ids, outermost first */
};

struct call_info {
	WEIGHED_COST; /* of the innermost frame alone */
	uint64_t calls;
};

struct path_key {
	uint64_t image, function;
	struct span blocks[];
};

struct path_info {
	struct weighed_count weighed;
	uint64_t count;
};

struct away_info {
	uint64_t count;
	enum away_kind kind;
	char function[]; /* its name, or else its image and address */
};

_Static_assert(sizeof(struct call_key) == sizeof(struct owner) + sizeof(uint32_t),
	       "a key has no padding");

/* CPUs, processes, threads, owners, images, functions, marks, calls, and the sums by test. */
static inline struct cost entry_cost(const struct top_k_row *row)
{
	return *(const struct cost *)top_k_value(row);
}

/* CPUs, processes, threads and owners: who it is. */
static inline struct owner entry_owner(const struct top_k_row *row)
{
	return *(const struct owner *)top_k_key(row);
}

/* Images and functions: the id. */
static inline uint64_t entry_id(const struct top_k_row *row)
{
	return row->data[0];
}

/* Marks and warnings: the label or the sentence. */
static inline const char *entry_text(const struct top_k_row *row)
{
	return top_k_key(row);
}

/* Calls: how many frames it has. */
static inline size_t call_depth(const struct top_k_row *row)
{
	return (row->key_size - sizeof(struct call_key)) / sizeof(uint64_t);
}

/* Paths: how many blocks it has. */
static inline size_t path_length(const struct top_k_row *row)
{
	return (row->key_size - sizeof(struct path_key)) / sizeof(struct span);
}

/* Paths: how often it ran. */
static inline uint64_t path_count(const struct top_k_row *row)
{
	return ((const struct path_info *)top_k_value(row))->count;
}

/* Defines NAME_of(row), which gives the `struct NAME` in a row of the table of that name. */
#define ENTRY_PART(name, part)                                                  \
	static inline const struct name *name##_of(const struct top_k_row *row) \
	{                                                                       \
		return part(row);                                               \
	}

ENTRY_PART(owner_info, top_k_value)
ENTRY_PART(image_info, top_k_value)
ENTRY_PART(function_info, top_k_value)
ENTRY_PART(block_key, top_k_key)
ENTRY_PART(block_info, top_k_value)
ENTRY_PART(edge_key, top_k_key)
ENTRY_PART(edge_info, top_k_value)
ENTRY_PART(call_key, top_k_key)
ENTRY_PART(call_info, top_k_value)
ENTRY_PART(path_key, top_k_key)
ENTRY_PART(away_info, top_k_value)

#endif
