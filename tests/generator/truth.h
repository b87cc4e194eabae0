/* What ran while it was traced. It comes from the machine, and owes nothing to any decoder. */
#ifndef TESTS_GENERATOR_TRUTH_H
#define TESTS_GENERATOR_TRUTH_H

#include "tests/generator/call_stack.h"

/* The tables are complete after gen_truth_finish(). Addresses are the files' own. */
struct gen_truth {
	uint64_t instructions;
	struct gen_counts cpus, processes; /* by "0" and "719" */
	struct gen_counts functions;       /* by "/bin/app main" */
	struct gen_counts executed;        /* by "/bin/app 0x1a40" */
	struct gen_counts edges;           /* by "/bin/app 0x1a54 /bin/app 0x1b00" */
	struct gen_counts boundary_edges;  /* taken just before a gap: a decoder may omit them */
	struct gen_call_paths call_paths;

	struct gen_counts ranges, branches; /* the same while running, by pointers */
};

/* The instructions from `first` to `last`, inclusive, ran. */
void gen_truth_add_range(struct gen_truth *truth, const struct gen_instruction *first,
			 const struct gen_instruction *last);
void gen_truth_add_edge(struct gen_truth *truth, const struct gen_instruction *from,
			const struct gen_instruction *to, bool at_boundary);
void gen_truth_finish(struct gen_truth *truth);

/* Writes a JSON object with "instructions" and an object for each table. */
void gen_truth_save(const struct gen_truth *truth, const char *path);

void gen_truth_fini(struct gen_truth *truth);

static inline const struct gen_instruction *gen_following(const struct gen_instruction *instruction)
{
	return instruction + instruction->size / 2;
}

#endif
