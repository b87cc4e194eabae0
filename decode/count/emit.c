#include "decode/count/emit.h"

struct batch {
	struct counters *counters;
	struct row_consumer *consumer;
	uint32_t index_base;
};

static void declare_image(const struct batch *batch, uint32_t number)
{
	struct image *image = &batch->counters->images->slots[number];
	struct row row = { .type = ROW_IMAGE };

	if (image->is_declared)
		return;
	row.image = (struct image_row){ .id = image_id_of(image->path, &image->build_id),
					.index = batch->index_base + number,
					.path = image->path,
					.build_id = image->build_id,
					.undecoded = image->undecoded };
	image->is_declared = true;
	image->undecoded = 0;
	batch->consumer->put(batch->consumer, &row);
}

static void declare_function(const struct batch *batch, struct function *function, uint32_t number)
{
	struct row row = { .type = ROW_FUNCTION };

	declare_image(batch, function->image);
	function->ref.index = batch->index_base + number;
	function->is_declared = true;
	row.function = (struct function_row){ .ref = function->ref,
					      .image_index = batch->index_base + function->image,

					      .end = function->end,
					      .name = batch->counters->names + function->name,
					      .instructions = function->instructions };
	function->instructions = 0;
	batch->consumer->put(batch->consumer, &row);
}

static struct function_ref refer_to(const struct batch *batch, uint32_t number)
{
	struct function *function = function_at(batch->counters, number);

	if (number < FUNCTION_FIRST_REAL)
		return (struct function_ref){ .id = number, .index = number };
	if (!function->is_declared)
		declare_function(batch, function, number);
	return function->ref;
}

/* Declaring all that ran up front keeps rows of one type together, which is shorter on the wire. */
static void declare_active(const struct batch *batch)
{
	const struct counters *counters = batch->counters;
	struct images *images = counters->images;

	for (uint32_t i = 1; i < images->end; i++) {
		images->slots[i].is_declared = false;
		if (images->slots[i].undecoded)
			declare_image(batch, i);
	}
	for (uint32_t i = 1; i < counters->blocks.count; i++) {
		const struct block *block = block_at(counters, i);

		function_at(counters, block->function)->instructions +=
			(uint64_t)block->runs * block->instructions;
	}
	for (uint32_t i = FUNCTION_FIRST_REAL; i < counters->functions.count; i++) {
		function_at(counters, i)->is_declared = false;
		if (function_at(counters, i)->instructions)
			refer_to(batch, i);
	}
}

static void emit_block(const struct batch *batch, struct block *block)
{
	struct row row = { .type = ROW_BLOCK };

	if (block->runs && block->size) {
		row.block =
			(struct block_row){ .function = refer_to(batch, block->function),
					    .start = block->start,
					    .end = block->start + block->size,
					    .count = block->runs,
					    .taken = block->taken,
					    .instructions = block->instructions,
					    .last_size = block->last_size,
					    .kind = block->kind,
					    .is_conditional = block->flags & BLOCK_CONDITIONAL };
		batch->consumer->put(batch->consumer, &row);
	}
	block->runs = block->taken = 0;
}

static void emit_edge(const struct batch *batch, uint32_t from_number, uint32_t to_number,
		      uint32_t *count)
{
	const struct block *from = block_at(batch->counters, from_number);
	const struct block *to = block_at(batch->counters, to_number);
	struct row row = { .type = ROW_EDGE };

	if (!*count)
		return;
	row.edge = (struct edge_row){ .from = block_last_address(from),
				      .to = to->start,
				      .count = *count,
				      .kind = from->kind };
	row.edge.from_function = refer_to(batch, from->function);
	row.edge.to_function = refer_to(batch, to->function);
	*count = 0;
	batch->consumer->put(batch->consumer, &row);
}

static void emit_path(const struct batch *batch, struct path_node *last)
{
	const struct counters *counters = batch->counters;
	struct span spans[PATH_MAX_BLOCKS];
	struct row row = { .type = ROW_PATH };

	if (!last->count)
		return;
	row.path = (struct path_row){
		.function = refer_to(batch, block_at(counters, last->block)->function),
		.blocks = spans,
		.length = last->length,
		.count = last->count,
	};
	for (const struct path_node *node = last; node->length;
	     node = path_at(counters, node->parent)) {
		const struct block *block = block_at(counters, node->block);

		spans[node->length - 1] = (struct span){ block->start, block->start + block->size };
		row.path.instructions += block->instructions;
	}
	last->count = 0;
	batch->consumer->put(batch->consumer, &row);
}

static void emit_call(const struct batch *batch, struct call_node *innermost)
{
	const struct counters *counters = batch->counters;
	struct function_ref frames[CALL_MAX_DEPTH];
	const struct call_node *node = innermost;
	struct row row = { .type = ROW_CALL };

	if (!innermost->self && !innermost->calls)
		return;
	row.call = (struct call_row){ .frames = frames,
				      .depth = (uint32_t)min64(innermost->depth, CALL_MAX_DEPTH),
				      .self = innermost->self,
				      .calls = innermost->calls };
	for (uint32_t at = row.call.depth; at--;) {
		if (innermost->depth > CALL_MAX_DEPTH && at == CALL_MAX_DEPTH / 2) {
			frames[at] = refer_to(batch, FUNCTION_ELIDED);
			node = call_node_at(counters, node->elision_anchor);
		} else {
			frames[at] = refer_to(batch, node->function);
			node = call_node_at(counters, node->parent);
		}
	}
	row.call.pid = (int32_t)node->function;
	row.call.tid = NO_TASK;
	row.call.cpu = node->cpu;
	innermost->self = innermost->calls = 0;
	batch->consumer->put(batch->consumer, &row);
}

void emit_counts(struct counters *counters, struct row_consumer *consumer, uint32_t index_base)
{
	struct batch batch = { counters, consumer, index_base };

	declare_active(&batch);
	for (uint32_t i = 1; i < counters->blocks.count; i++)
		emit_block(&batch, block_at(counters, i));
	for (uint32_t i = 1; i < counters->blocks.count; i++)
		emit_edge(&batch, i, block_at(counters, i)->next[1],
			  &block_at(counters, i)->followed);
	for (uint32_t i = 1; i < counters->edges.count; i++) {
		struct edge *edge = edge_at(counters, i);

		emit_edge(&batch, edge->from, edge->to, &edge->count);
	}
	for (uint32_t i = 1; i < counters->paths.count; i++)
		emit_path(&batch, path_at(counters, i));
	for (uint32_t i = 1; i < counters->call_nodes.count; i++)
		emit_call(&batch, call_node_at(counters, i));
}
