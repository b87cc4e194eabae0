/* The path graph and the counters alone, fed with blocks, and the rows that follow from them. */
#include "tests/support/tables.h"

#include "decode/count/emit.h"
#include "decode/count/tally.h"
#include "decode/model/derive.h"
#include "tests/generator/base.h"

enum { BLOCKS = 9 };

/* Rows added up by the blocks' numbers, which their sizes tell. */
struct sums {
	struct row_consumer consumer;
	const struct block *blocks;
	uint64_t runs[BLOCKS], taken[BLOCKS], edges[BLOCKS][BLOCKS];
	uint64_t in_functions, in_paths;
};

static unsigned number_at(const struct sums *sums, uint64_t address)
{
	unsigned number = 0;

	while (number < BLOCKS && address - sums->blocks[number].start >= sums->blocks[number].size)
		number++;
	assert_in_range(number, 0, BLOCKS - 1);
	return number;
}

static void add_row(struct row_consumer *consumer, const struct row *row)
{
	struct sums *sums = CONTAINER_OF(consumer, struct sums, consumer);

	if (row->type == ROW_BLOCK) {
		sums->runs[number_at(sums, row->block.start)] += row->block.count;
		sums->taken[number_at(sums, row->block.start)] += row->block.taken;
	} else if (row->type == ROW_EDGE) {
		sums->edges[number_at(sums, row->edge.from)][number_at(sums, row->edge.to)] +=
			row->edge.count;
	} else if (row->type == ROW_PATH) {
		sums->in_paths += row->path.count * row->path.instructions;
	} else if (row->type == ROW_FUNCTION) {
		sums->in_functions += row->function.instructions;
	}
}

/* Adjoining blocks in one function, which end in jumps both ways and in indirect branches. */
static void make_code(struct tables *tables, struct gen_random *random, struct block *blocks,
		      unsigned *targets)
{
	for (unsigned i = 0; i < BLOCKS; i++) {
		blocks[i] = tables_block(tables, "maze", i);
		if (i)
			blocks[i].start = blocks[i - 1].start + blocks[i - 1].size;
		targets[i] = gen_random_below(random, BLOCKS);
	}
	for (unsigned i = 0; i < BLOCKS; i++) {
		blocks[i].kind = i % 4 ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
		blocks[i].is_conditional = i + 1 < BLOCKS;
		blocks[i].has_target = blocks[i].kind == BRANCH_JUMP;
		blocks[i].target = (int32_t)(blocks[targets[i]].start - blocks[i].start);
	}
}

static void run_block(struct counters *counters, struct cursor *at, struct block *block, bool taken)
{
	uint32_t node = path_graph_find(&counters->graph, at, block);

	if (!node)
		node = counters_add(counters, at, block, true);
	assert_int_equal(path_graph_find(&counters->graph, at, block), node);
	path_graph_link(&counters->graph, at, node);
	tally_move(counters, at, node);
	count_log(counters);
	counters->log.count = counters->log.counted = 0;
	*at = (struct cursor){ .node = node, .taken = taken };
}

static void flush(struct counters *counters, struct deriver *deriver)
{
	functions_begin_batch(counters->functions);
	emit_counts(counters);
	deriver_flush(deriver);
}

static void check_walk(struct tables *tables, struct gen_random *random)
{
	enum { STEPS = 3000, BREAK_ONE_IN = 40, FLUSH_ONE_IN = 500 };
	struct counters *counters = &tables->counters;
	struct block blocks[BLOCKS];
	struct sums got = { .consumer.put = add_row, .blocks = blocks }, want = got;
	struct deriver deriver;
	struct cursor at = { 0 };
	unsigned targets[BLOCKS];

	make_code(tables, random, blocks, targets);
	deriver_init(&deriver, &got.consumer, true);
	tables->diagnostics.counts = &deriver.consumer;
	for (unsigned step = 1, now = 0; step <= STEPS; step++) {
		bool taken = !blocks[now].is_conditional || gen_random_below(random, 2);
		bool breaks = step == STEPS || !gen_random_below(random, BREAK_ONE_IN);
		unsigned next =
			blocks[now].has_target ? targets[now] : gen_random_below(random, BLOCKS);

		run_block(counters, &at, &blocks[now], taken);
		want.runs[now]++;
		want.taken[now] += taken;
		want.edges[now][next] += taken && !breaks;
		want.in_functions = want.in_paths += blocks[now].instructions;
		if (breaks) {
			tally_path_end(counters, &at);
			count_log(counters);
			at = (struct cursor){ 0 };
		}
		if (step == STEPS || !gen_random_below(random, FLUSH_ONE_IN))
			flush(counters, &deriver);
		now = taken ? next : now + 1;
	}
	assert_memory_equal(&got, &want, sizeof(got));
	tables->diagnostics.counts = &tables->discard;
	path_graph_clear(&counters->graph);
}

static void blocks_and_edges_follow_from_the_paths_of_any_walk(void **state)
{
	struct gen_random random = { 1 };

	for (int round = 0; round < 50; round++)
		check_walk(*state, &random);
}

static void no_count_is_lost_when_the_extras_or_the_sorting_room_run_out(void **state)
{
	struct counters *counters = &((struct tables *)*state)->counters;
	struct gen_random random = { 2 };

	counters->extras.capacity = 6;
	counters->order_size = 3;
	for (int round = 0; round < 20; round++)
		check_walk(*state, &random);
}

static void a_node_gives_back_the_block_that_it_was_made_of(void **state)
{
	struct tables *tables = *state;
	struct block block = tables_block(tables, "thumb", 0);

	block.form = BLOCK_STATED;
	block.kind = BRANCH_CALL;
	block.is_thumb = block.has_target = true;
	block.target = -(1 << 27);
	block.instructions = UINT8_MAX;
	block.size = AARCH32_BLOCK_MAX_BYTES;
	block.last_size = 2;

	struct block kept = path_graph_block(
		&tables->counters.graph,
		counters_add(&tables->counters, &(struct cursor){ 0 }, &block, false));

	assert_memory_equal(&kept, &block, offsetof(struct block, is_thumb) + sizeof(bool));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLES(blocks_and_edges_follow_from_the_paths_of_any_walk),
		WITH_TABLES(no_count_is_lost_when_the_extras_or_the_sorting_room_run_out),
		WITH_TABLES(a_node_gives_back_the_block_that_it_was_made_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
