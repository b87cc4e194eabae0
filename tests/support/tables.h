/* A decoder's tables filled in by hand, for testing the modules that use them with no trace. */
#ifndef TESTS_SUPPORT_TABLES_H
#define TESTS_SUPPORT_TABLES_H

#include "tests/support/scenario.h"

#undef fail /* cmocka's; the product has its own */
#include "decode/count/counters.h"
#include "decode/stack/stacks.h"

#define TABLES_STACKS_BUDGET (&(struct stacks_budget){ 256 * KIB, 16 * KIB, 16 * KIB, 16 * KIB })

#define WITH_TABLES(test) cmocka_unit_test_setup_teardown(test, tables_setup, tables_teardown)

/* The test's state. Images are looked for under sysroot/, in a temporary folder. */
struct tables {
	void *scenario;
	struct row_consumer discard;
	struct diagnostics diagnostics;
	struct images images;
	struct tasks tasks;
	struct timing_settings timing;
	struct functions functions;
	struct counters counters;
	struct stacks stacks;
	uint32_t image; /* of the functions below; it has no file */
};

/* The stacks keep call paths, with room for about 4,000 nodes. */
int tables_setup(void **state);
int tables_teardown(void **state);

/*
 * The block number `index` of the function with this name, which is made if it is new. Each block
 * has `index` + 1 instructions, and no branch.
 */
struct block tables_block(struct tables *tables, const char *function, unsigned index);

/* The start of that block, which runs at its address in the image. */
struct code_point tables_point(struct tables *tables, const char *function, unsigned index);

/* The step that a branch to that block makes. */
struct call_step tables_step(struct tables *tables, enum branch_kind kind, const char *function,
			     unsigned index);

/* A function's name, or "[unknown]" for number 0. */
const char *tables_name(const struct tables *tables, uint32_t function);

/* Returns a node's stack as names joined with ';', outermost first, until the next call. */
const char *tables_stack(const struct tables *tables, uint32_t number);

#endif
