/* The fast engine's walk and caches alone, over a loop of one block or one call. */
#include "tests/support/tables.h"

#include "decode/fast/run_cache.h"
#include "decode/fast/sequence_cache.h"
#include "decode/stack/call_tree.h"

enum { THREE_TAKEN = 0xf }; /* a string of atoms */

struct loop {
	struct flow flow;
	struct branch_target target;
	struct step_queue queue;
	struct walk walk;
	struct path_node *node;
};

/* The walk has just taken the loop's branch. */
static struct loop *make_loop(struct tables *tables)
{
	static struct loop loop;
	struct block block = tables_block(tables, "spin", 0);

	block.kind = BRANCH_JUMP;
	block.is_conditional = block.has_target = true;
	loop = (struct loop){ .flow.counters = &tables->counters,
			      .walk = { &loop.flow, &loop.target, &loop.queue } };
	loop.flow.at.node = counters_add(&tables->counters, &loop.flow.at, &block, false);
	loop.flow.at.taken = true;
	path_graph_link(&tables->counters.graph, &loop.flow.at, loop.flow.at.node);
	loop.node = path_node_at(&tables->counters.graph, loop.flow.at.node);
	return &loop;
}

/* Walks three laps in the address space with this tag, caches them, and returns their key. */
static struct run_key cache_laps(struct loop *loop, struct memo *runs, uint32_t tag)
{
	struct run_key key = { .atoms = 1, .tag = tag, .cursor = cursor_pack(&loop->flow.at) };
	struct walk_mark from = walk_mark(&loop->walk);

	assert_int_equal(walk_atoms(&loop->walk, THREE_TAKEN), NO_ATOMS);
	assert_non_null(run_cache_add(runs, &key, &loop->walk, from, 0));
	flow_take_tallies(&loop->flow);
	return key;
}

static void a_cursor_unpacks_to_what_was_packed(void **state)
{
	(void)state;
	for (unsigned bits = 0; bits < 4; bits++) {
		struct cursor at = { (1 << PATH_NODE_BITS) - 1, bits & 1, bits & 2 };
		struct cursor unpacked = cursor_unpack(cursor_pack(&at));

		assert_int_equal(unpacked.node, at.node);
		assert_int_equal(unpacked.taken, at.taken);
		assert_int_equal(unpacked.is_counted, at.is_counted);
	}
}

static void hits_reach_the_counters_at_a_flush_and_only_once(void **state)
{
	struct loop *loop = make_loop(*state);
	struct memo runs;

	assert_int_equal(run_cache_init(&runs, MIB, loop->flow.counters), 0);

	struct run_key key = cache_laps(loop, &runs, 1);
	struct effect *effect = run_effect(run_cache_find(&runs, &key));

	assert_int_equal(effect->tally_count, 1);
	effect->hits += 10;
	assert_int_equal(effect->instructions, 3);
	assert_int_equal(loop->node->count, 0);
	memo_flush(&runs);
	memo_flush(&runs);
	assert_int_equal(loop->node->count, 33);
	key.tag = 2;
	assert_null(run_cache_find(&runs, &key));
	memo_fini(&runs);
}

static void no_hit_is_lost_when_the_cache_fills(void **state)
{
	enum { RUNS = 50000 };
	struct loop *loop = make_loop(*state);
	struct memo runs;

	assert_int_equal(run_cache_init(&runs, 0, loop->flow.counters), 0);
	for (uint32_t tag = 1; tag <= RUNS; tag++) {
		struct run_key key = cache_laps(loop, &runs, tag);
		struct cached_run *run = run_cache_find(&runs, &key);

		assert(run);
		run_effect(run)->hits++;
	}
	memo_flush(&runs);
	assert_int_equal(loop->node->count, 2 * 3 * RUNS);
	memo_fini(&runs);
}

/* Walks three laps, and caches them as a sequence of one byte. */
static void cache_sequence(struct loop *loop, struct sequence_cache *sequences,
			   const uint8_t *trace, const struct sequence_state *before)
{
	struct sequence_draft draft;

	assert_int_equal(sequence_cache_init(sequences, MIB, loop->flow.counters, NULL), 0);
	assert_false(sequence_cache_miss(sequences, trace, before));
	assert_true(sequence_cache_miss(sequences, trace, before));
	sequence_draft_begin(&draft, &loop->walk, before);
	assert_int_equal(walk_atoms(&loop->walk, THREE_TAKEN), NO_ATOMS);
	count_log(loop->flow.counters);
	assert_true(sequence_draft_extend(&draft, &loop->walk, before, 1));
	sequence_cache_add(sequences, &loop->walk, trace, &draft);
}

static void a_sequence_counts_its_paths_for_each_hit(void **state)
{
	static const uint8_t trace[10 + SEQUENCE_BYTES];
	struct loop *loop = make_loop(*state);
	struct sequence_state now = { .cursor = cursor_pack(&loop->flow.at), .tag = 2 };
	struct sequence_cache sequences;
	bool has_address = false;

	cache_sequence(loop, &sequences, trace, &now);
	assert_ptr_equal(
		sequence_cache_run(&sequences, &loop->walk, trace, trace + 9, &now, &has_address),
		trace + 10);
	assert_int_equal(loop->walk.instructions, 33);
	memo_flush(&sequences.memo);
	assert_int_equal(loop->node->count, 33);
	sequence_cache_fini(&sequences);
}

static void a_sequence_is_not_taken_for_one_that_only_hashes_alike(void **state)
{
	static const uint8_t trace[2 * SEQUENCE_BYTES];
	struct loop *loop = make_loop(*state);
	struct sequence_state same = { cursor_pack(&loop->flow.at), 2, { 1 << 13, 0 } };
	struct sequence_state other = { same.cursor, same.tag, { 0, 1 } };
	struct sequence_cache sequences;
	bool has_address = false;

	cache_sequence(loop, &sequences, trace, &same);
	assert_ptr_equal(
		sequence_cache_run(&sequences, &loop->walk, trace, trace, &other, &has_address),
		trace);
	assert_ptr_equal(
		sequence_cache_run(&sequences, &loop->walk, trace, trace, &same, &has_address),
		trace + 1);
	sequence_cache_fini(&sequences);
}

/* Two nodes, and the steps of a sequence of 20 instructions that calls one from the other. */
struct round_trip {
	struct call_nodes *nodes;
	uint32_t caller, callee;
	struct call_step steps[2];
};

static struct round_trip make_round_trip(struct tables *tables)
{
	struct call_tree *tree = &tables->stacks.tree;
	struct round_trip trip = { .nodes = &tree->nodes };

	trip.steps[0] = tables_step(tables, BRANCH_CALL, "work", 0);
	trip.steps[0].offset = 3;
	trip.steps[1] = tables_step(tables, BRANCH_RETURN, "main", 1);
	trip.steps[1].offset = 15;
	trip.caller = call_tree_float(
		tree, call_nodes_root(trip.nodes, &(struct owner){ APP_PID, APP_PID, 0 }),
		trip.steps[1].function);
	trip.callee = call_tree_follow(tree, trip.caller, trip.steps[0], 0).node;
	return trip;
}

static void no_hit_is_lost_when_a_sequence_shortcut_is_displaced_or_flushed(void **state)
{
	struct round_trip trip = make_round_trip(*state);
	const struct call_node *rows = trip.nodes->rows;
	struct sequence_shortcuts shortcuts;

	assert_int_equal(sequence_shortcuts_init(&shortcuts, 0, trip.nodes), 0); /* one entry */
	/* No call from the callee is known. */
	assert_false(sequence_shortcuts_learn(&shortcuts, trip.callee, 1, trip.steps, 2, 20));
	for (uint16_t sequence = 1; sequence <= 2; sequence++) {
		assert_true(sequence_shortcuts_learn(&shortcuts, trip.caller, sequence, trip.steps,
						     2, 20));
		sequence_shortcuts_place(&shortcuts, trip.caller, sequence)->hits += 50;
	}
	sequence_shortcuts_flush(&shortcuts);
	sequence_shortcuts_flush(&shortcuts);
	assert_int_equal(rows[trip.caller].self, 100 * (3 + 5));
	assert_int_equal(rows[trip.callee].self, 100 * 12);
	assert_int_equal(rows[trip.callee].calls, 1 + 100);
	sequence_shortcuts_fini(&shortcuts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cursor_unpacks_to_what_was_packed),
		WITH_TABLES(hits_reach_the_counters_at_a_flush_and_only_once),
		WITH_TABLES(no_hit_is_lost_when_the_cache_fills),
		WITH_TABLES(a_sequence_counts_its_paths_for_each_hit),
		WITH_TABLES(no_hit_is_lost_when_a_sequence_shortcut_is_displaced_or_flushed),
		WITH_TABLES(a_sequence_is_not_taken_for_one_that_only_hashes_alike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
