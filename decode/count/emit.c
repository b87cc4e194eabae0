#include "decode/count/emit.h"

static void send(const struct counters *counters, const struct row *row)
{
	diagnostics_send(counters->functions->images->diagnostics, row);
}

static struct function *function_of(const struct counters *counters, uint32_t node)
{
	return function_at(counters->functions, path_node_at(&counters->graph, node)->function);
}

static void add_path_to_function(const struct counters *counters, uint32_t last, uint64_t count)
{
	function_of(counters, last)->instructions +=
		count * path_graph_instructions(&counters->graph, last);
}

static void add_up_extras(const struct counters *counters)
{
	for (uint32_t i = 1; i < counters->extras.count; i++) {
		const struct extra *extra = table_row(&counters->extras, i);

		if (extra->what == EXTRA_CYCLES) {
			function_of(counters, extra->node)->cycles += extra->count;
		} else if (extra->what >= EXTRA_PATH) {
			add_path_to_function(counters, extra->node, extra->count);
		} else {
			function_of(counters, extra->node)->has_edge = true;
			function_of(counters, extra->what)->has_edge = true;
		}
	}
}

/* Declaring all that ran up front keeps rows of one type together, which is shorter on the wire. */
static void declare_active(const struct counters *counters)
{
	struct functions *functions = counters->functions;

	for (uint32_t i = 1; i < functions->images->end; i++)
		if (functions->images->slots[i].undecoded)
			functions_declare_image(functions, i);
	for (uint32_t i = FUNCTION_FIRST_REAL; i < functions->table.count; i++) {
		struct function *function = function_at(functions, i);

		if (function->instructions || function->cycles || function->has_edge)
			functions_refer(functions, i);
		function->has_edge = false;
	}
}

/* Sends the path that ends with node `last`. `path` has its count, and any exit and number. */
static void send_path(const struct counters *counters, uint32_t last, bool is_taken,
		      struct full_path_row *path)
{
	const struct path_graph *graph = &counters->graph;
	const struct path_node *node = path_node_at(graph, last);
	struct path_block blocks[PATH_MAX_BLOCKS], *block = blocks + PATH_MAX_BLOCKS;
	struct row row;

	path->function = functions_refer(counters->functions, node->function);
	for (; node != graph->nodes; node = path_node_at(graph, node->parent)) {
		uint64_t start = path_node_start(graph, node);

		*--block =
			(struct path_block){ .span = { start, start + path_node_size(node) },
					     .instructions = (uint16_t)path_node_instructions(node),
					     .kind = node->kind,
					     .last_size = path_node_last_size(node),
					     .is_conditional = node->is_conditional,
					     .is_taken = is_taken };
		path->instructions += block->instructions;
		is_taken = node->follows_taken;
	}
	path->blocks = block;
	path->length = (uint32_t)(blocks + PATH_MAX_BLOCKS - block);
	path->generation = graph->generation;
	row.type = ROW_FULL_PATH;
	row.full_path = path;
	send(counters, &row);
}

static void send_linked_path(const struct counters *counters, uint32_t last)
{
	const struct path_graph *graph = &counters->graph;
	struct path_node *node = path_node_at(graph, last);
	const struct path_node *exit = path_node_at(graph, path_node_next(node, true));
	struct full_path_row path = { .count = node->count, .number = last };

	node->count = 0;
	counters->counted[last / 64] &= ~(UINT64_C(1) << last % 64);
	if (exit != graph->nodes) {
		path.has_exit = true;
		path.exit_function = functions_refer(counters->functions, exit->function);
		path.exit = path_node_start(graph, exit);
	}
	send_path(counters, last, true, &path);
}

static void send_edge(const struct counters *counters, const struct extra *edge)
{
	const struct path_graph *graph = &counters->graph;
	const struct path_node *from = path_node_at(graph, edge->node);
	const struct path_node *to = path_node_at(graph, edge->what);
	struct row row;

	row.type = ROW_EDGE;
	row.edge.from_function = functions_refer(counters->functions, from->function);
	row.edge.to_function = functions_refer(counters->functions, to->function);
	row.edge.from =
		path_node_start(graph, from) + path_node_size(from) - path_node_last_size(from);
	row.edge.to = path_node_start(graph, to);
	row.edge.count = edge->count;
	row.edge.kind = from->kind;
	send(counters, &row);
}

static void send_cycles(const struct counters *counters, const struct extra *cycles)
{
	struct block block = path_graph_block(&counters->graph, cycles->node);
	struct row row = { .type = ROW_BLOCK };

	row.block = (struct block_row){ .function = functions_refer(counters->functions,
								    block.function),
					.start = block.start,
					.end = block.start + block.size,
					.cycles = cycles->count,
					.instructions = block.instructions,
					.last_size = block.last_size,
					.kind = block.kind,
					.is_conditional = block.is_conditional };
	send(counters, &row);
}

static COLD void send_extras(struct counters *counters)
{
	const struct extra *first = table_row(&counters->extras, 1);
	const struct extra *end = table_row(&counters->extras, counters->extras.count);

	/* An exception can come before a block's first instruction, which leaves it empty. */
	for (const struct extra *extra = first; extra < end; extra++)
		if ((extra->what == EXTRA_PATH || extra->what == EXTRA_TAKEN_PATH) &&
		    path_node_at(&counters->graph, extra->node)->length)
			send_path(counters, extra->node, extra->what == EXTRA_TAKEN_PATH,
				  &(struct full_path_row){ .count = extra->count });
	for (const struct extra *extra = first; extra < end; extra++)
		if (extra->what == EXTRA_CYCLES &&
		    path_node_at(&counters->graph, extra->node)->length)
			send_cycles(counters, extra);
	for (const struct extra *extra = first; extra < end; extra++)
		if (extra->what < EXTRA_PATH)
			send_edge(counters, extra);
	table_clear(&counters->extras);
}

/* The first node after `number` that has a count, or 0. */
static inline uint32_t next_counted(const struct counters *counters, uint32_t number)
{
	uint32_t word = number / 64;
	uint64_t bits = counters->counted[word] & (UINT64_MAX - 1) << number % 64;

	while (!bits && ++word <= counters->graph.count / 64)
		bits = counters->counted[word];
	return bits ? word * 64 + (uint32_t)__builtin_ctzll(bits) : 0;
}

/* Gives each function its instructions, and the number of its paths that have a count. */
static void add_up_paths(const struct counters *counters)
{
	const struct path_graph *graph = &counters->graph;

	for (uint32_t i = 0; (i = next_counted(counters, i));) {
		const struct path_node *node = path_node_at(graph, i);

		add_path_to_function(counters, i, node->count);
		function_of(counters, i)->paths++;
		function_of(counters, path_node_next(node, true))->has_edge = true;
	}
}

/*
 * Lists the nodes with a count by their functions, as many as fit, and returns how many. The
 * functions are left with the numbers of those that did not fit.
 */
static uint32_t sort_paths(const struct counters *counters)
{
	const struct functions *functions = counters->functions;
	uint32_t listed = 0;

	for (uint32_t i = FUNCTION_FIRST_REAL; i < functions->table.count; i++) {
		struct function *function = function_at(functions, i);
		uint32_t fitting = (uint32_t)min64(function->paths, counters->order_size - listed);

		function->next_path = listed;
		function->paths -= fitting;
		listed += fitting;
	}
	for (uint32_t i = 0; listed && (i = next_counted(counters, i));)
		if (function_of(counters, i)->next_path < listed)
			counters->order[function_of(counters, i)->next_path++] = i;
	return listed;
}

void emit_counts(struct counters *counters)
{
	enum { AHEAD = 8 };

	add_up_paths(counters);
	add_up_extras(counters);
	declare_active(counters);
	for (uint32_t listed; (listed = sort_paths(counters));)
		for (uint32_t i = 0; i < listed; i++) {
			/* Nodes of one function lie far apart. */
			if (i + AHEAD < listed)
				__builtin_prefetch(
					path_node_at(&counters->graph, counters->order[i + AHEAD]));
			send_linked_path(counters, counters->order[i]);
		}
	send_extras(counters);
}

void emit_extras(struct counters *counters)
{
	if (counters->functions->before_change)
		counters->functions->before_change(counters->functions);
	functions_begin_batch(counters->functions);
	add_up_extras(counters);
	declare_active(counters);
	send_extras(counters);
}
