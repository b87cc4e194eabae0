/* What ran while it was traced. It comes from the machine, and owes nothing to any decoder. */
#ifndef TESTS_GENERATOR_TRUTH_H
#define TESTS_GENERATOR_TRUTH_H

#include "tests/generator/call_stack.h"

/* The tables are complete after gen_truth_finish(). Addresses are the files' own. */
struct gen_truth {
	uint64_t instructions;
	struct gen_counts cpus, processes;  /* by "0" and "719" */
	struct gen_counts functions;        /* by "/bin/app main" */
	struct gen_counts executed;         /* by "/bin/app 0x1a40" */
	struct gen_counts edges;            /* by "/bin/app 0x1a54 /bin/app 0x1b00" */
	struct gen_counts boundary_edges;   /* taken just before a gap: a decoder may omit them */
	struct gen_counts decisions, taken; /* of conditional branches, by "/bin/app 0x1a54" */
	struct gen_counts block_paths;      /* by "/bin/app 0x1a40-0x1a58 0x1b00-0x1b08" */
	struct gen_call_paths call_paths;

	struct gen_counts ranges, branches, walks; /* the same while running, by pointers */
};

/*
 * The instructions from `first` to `last`, inclusive and in one function, ran. They extend `path`,
 * a CPU's block path so far, if they lie further on in its function; otherwise they start the next.
 */
void gen_truth_add_range(struct gen_truth *truth, struct gen_bytes *path,
			 const struct gen_instruction *first, const struct gen_instruction *last);

/* Counts the block path and empties it. */
void gen_truth_end_path(struct gen_truth *truth, struct gen_bytes *path);

/* A branch was taken. With `at_boundary` a decoder need not see its edge. */
void gen_truth_add_edge(struct gen_truth *truth, const struct gen_instruction *from,
			const struct gen_instruction *to, bool at_boundary);

/* Fills the tables by name from those kept while running. */
void gen_truth_finish(struct gen_truth *truth);

/* Writes a JSON object with "instructions" and an object for each table. */
void gen_truth_save(struct gen_truth *truth, const char *path);

/* Those tables and their names, counting from 0; NULL after the last. */
struct gen_counts *gen_truth_table(struct gen_truth *truth, size_t number, const char **name);

/* Frees all tables. */
void gen_truth_fini(struct gen_truth *truth);

/* The next instruction in memory. */
static inline const struct gen_instruction *gen_following(const struct gen_instruction *instruction)
{
	return instruction + instruction->size / 2;
}

#endif
