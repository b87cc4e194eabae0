#include "tests/support/tables.h"

#include <stdio.h>
#include <stdlib.h>

enum { FUNCTION_BYTES = 0x1000, BLOCK_SPACING = 0x40 };

static void discard(struct row_consumer *consumer, const struct row *row)
{
	(void)consumer;
	(void)row;
}

int tables_setup(void **state)
{
	struct tables *tables = calloc(1, sizeof(*tables));

	assert_non_null(tables);
	*state = tables;
	tables->discard.put = discard;
	tables->diagnostics.consumer = tables->diagnostics.counts = &tables->discard;
	if (scenario_setup(&tables->scenario) ||
	    images_init(&tables->images, &(struct images_budget){ 64 * KIB, 64 * KIB, 64 * KIB },
			&(struct image_search){ .sysroot = "sysroot" }, &tables->diagnostics) ||
	    tasks_init(&tables->tasks, 64 * KIB, &tables->images) ||
	    functions_init(&tables->functions, &(struct functions_budget){ 72 * KIB, 52 * KIB },
			   &tables->timing, &tables->images) ||
	    counters_init(&tables->counters, &(struct counters_budget){ 360 * KIB, 80 * KIB }, true,
			  &tables->functions) ||
	    stacks_init(&tables->stacks, TABLES_STACKS_BUDGET, true, &tables->functions,
			&tables->tasks))
		return -1;
	tables->image = images_intern(&tables->images, &(struct mapping_event){ .path = "/made" });
	return 0;
}

int tables_teardown(void **state)
{
	struct tables *tables = *state;

	stacks_fini(&tables->stacks);
	counters_fini(&tables->counters);
	functions_fini(&tables->functions);
	tasks_fini(&tables->tasks);
	images_fini(&tables->images);
	scenario_teardown(&tables->scenario);
	free(tables);
	return 0;
}

static uint32_t function_named(struct tables *tables, const char *name)
{
	struct functions *functions = &tables->functions;
	uint32_t number = FUNCTION_FIRST_REAL;

	for (; number < functions->table.count; number++)
		if (!strcmp(functions->names + function_at(functions, number)->name, name))
			return number;

	struct function key = { .start = hash_bytes(0, name, strlen(name)) % MIB * FUNCTION_BYTES,
				.image = tables->image };
	struct function *function = function_at(functions, table_add(&functions->table, &key));

	function->end = function->start + FUNCTION_BYTES;
	function->roles = (uint16_t)(strchr(name, '@') ? ROLE_STUB : function_roles(name));
	function->sets_jump = function_sets_jump(name);
	function->name = (uint32_t)functions->names_used;
	functions->names_used += (size_t)sprintf(functions->names + function->name, "%s", name) + 1;
	return number;
}

struct block tables_block(struct tables *tables, const char *function, unsigned index)
{
	struct block block = { .image = tables->image,
			       .function = function_named(tables, function),
			       .instructions = (uint16_t)(index + 1),
			       .size = (uint16_t)(4 * (index + 1)),
			       .last_size = 4 };

	block.start =
		function_at(&tables->functions, block.function)->start + index * BLOCK_SPACING;
	return block;
}

struct code_point tables_point(struct tables *tables, const char *function, unsigned index)
{
	struct block block = tables_block(tables, function, index);

	return (struct code_point){ block.start, block.start, block.function };
}

struct call_step tables_step(struct tables *tables, enum branch_kind kind, const char *function,
			     unsigned index)
{
	struct code_point to = tables_point(tables, function, index);

	return call_step_to(&tables->functions, kind, to.function, to.address);
}

const char *tables_name(const struct tables *tables, uint32_t function)
{
	return function ? tables->functions.names + function_at(&tables->functions, function)->name
			: "[unknown]";
}

const char *tables_stack(const struct tables *tables, uint32_t number)
{
	static char text[1024];
	const struct call_tree *tree = &tables->stacks.tree;
	const struct call_node *node = call_node_at(tree, number);

	text[0] = '\0';
	if (node->kind == NODE_ROOT)
		return text;

	size_t used = strlen(tables_stack(tables, call_nodes_caller(&tree->nodes, number)));

	snprintf(text + used, sizeof(text) - used, "%s%s", used ? ";" : "",
		 tables_name(tables, node->function));
	return text;
}
