#include "decode/model/derive.h"

static void send_block(const struct deriver *deriver, const struct derived_block *sum)
{
	const struct path_block *block = &sum->block;
	struct row row;

	row.type = ROW_BLOCK;
	row.block = (struct block_row){ .function = deriver->function,
					.start = block->span.start,
					.end = block->span.end,
					.count = sum->count,
					.taken = sum->taken,
					.instructions = block->instructions,
					.last_size = block->last_size,
					.kind = block->kind,
					.is_conditional = block->is_conditional };
	deriver->next->put(deriver->next, &row);
}

static void send_edge(const struct deriver *deriver, struct derived_block *sum)
{
	struct row row;

	row.type = ROW_EDGE;
	row.edge = (struct edge_row){ .from_function = deriver->function,
				      .to_function = sum->target_function,
				      .from = sum->block.span.end - sum->block.last_size,
				      .to = sum->target,
				      .count = sum->followed,
				      .kind = sum->block.kind };
	sum->followed = 0;
	deriver->next->put(deriver->next, &row);
}

void deriver_flush(struct deriver *deriver)
{
	struct derived_block *end = deriver->blocks + deriver->count;

	for (struct derived_block *sum = deriver->blocks; sum < end; sum++) {
		send_block(deriver, sum);
		deriver->slots[sum->slot] = 0;
	}
	for (struct derived_block *sum = deriver->blocks; sum < end; sum++)
		if (sum->followed)
			send_edge(deriver, sum);
	deriver->count = 0;
}

/* There must be room for one more. */
static struct derived_block *sum_for(struct deriver *deriver, const struct path_block *block)
{
	size_t slot = hash_mix(0, block->span.start) % DERIVED_SLOTS;
	struct derived_block *sum;

	for (; deriver->slots[slot]; slot = (slot + 1) % DERIVED_SLOTS) {
		sum = &deriver->blocks[deriver->slots[slot] - 1];
		if (sum->block.span.start == block->span.start &&
		    sum->block.span.end == block->span.end && sum->block.kind == block->kind &&
		    sum->block.instructions == block->instructions)
			return sum;
	}
	sum = &deriver->blocks[deriver->count++];
	sum->block = *block;
	sum->count = sum->taken = sum->followed = 0;
	sum->slot = (uint16_t)slot;
	deriver->slots[slot] = (uint8_t)deriver->count;
	return sum;
}

static void add_edge(const struct deriver *deriver, struct derived_block *sum,
		     const struct function_ref *function, uint64_t target, uint64_t count)
{
	if (sum->followed && (sum->target != target || sum->target_function.id != function->id))
		send_edge(deriver, sum);
	sum->target_function = *function;
	sum->target = target;
	sum->followed += count;
}

static void add_path(struct deriver *deriver, const struct full_path_row *path)
{
	struct span spans[PATH_MAX_BLOCKS];
	struct row row;

	if (path->function.id != deriver->function.id ||
	    path->length > DERIVED_BLOCKS - deriver->count)
		deriver_flush(deriver);
	deriver->function = path->function;
	for (uint32_t i = 0; i < path->length; i++) {
		const struct path_block *block = &path->blocks[i];
		struct derived_block *sum = sum_for(deriver, block);

		spans[i] = block->span;
		sum->count += path->count;
		if (!block->is_taken)
			continue;
		sum->taken += path->count;
		if (i + 1 < path->length)
			add_edge(deriver, sum, &path->function, block[1].span.start, path->count);
		else if (path->has_exit)
			add_edge(deriver, sum, &path->exit_function, path->exit, path->count);
	}
	if (!deriver->sends_paths)
		return;
	row.type = ROW_PATH;
	row.path = (struct path_row){ path->function, spans, path->length, path->instructions,
				      path->count };
	deriver->next->put(deriver->next, &row);
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct deriver *deriver = CONTAINER_OF(consumer, struct deriver, consumer);

	if (row->type == ROW_FULL_PATH) {
		add_path(deriver, row->full_path);
		return;
	}
	if (deriver->count)
		deriver_flush(deriver);
	deriver->next->put(deriver->next, row);
}

COLD void deriver_init(struct deriver *deriver, struct row_consumer *next, bool sends_paths)
{
	deriver->consumer.put = put;
	deriver->next = next;
	deriver->sends_paths = sends_paths;
	deriver->function = (struct function_ref){ 0 };
	deriver->count = 0;
	memset(deriver->slots, 0, sizeof(deriver->slots));
}
