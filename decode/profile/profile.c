#include "decode/profile/profile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "decode/base/bytes.h"

static void protect(const struct top_k *top_k, uint64_t id, uint64_t weight)
{
	struct top_k_row *row = top_k_find(top_k, &id, sizeof(id));

	if (row)
		top_k_protect(row, weight);
}

/* A caller such as main weighs nothing itself, but its name is needed as long as its paths stay. */
static void protect_callers(struct top_k *functions)
{
	const struct profile *profile =
		CONTAINER_OF(functions, struct profile, tables[PROFILE_FUNCTIONS]);

	top_k_for_each(row, &profile->tables[PROFILE_CALLS])
		for (size_t i = 0; i < call_depth(row); i++)
			protect(functions, row->data[i], row->weight);
}

static void put_image(struct profile *profile, const struct image_row *image)
{
	size_t size = strnlen(image->path, NAME_MAX_BYTES - 1);
	struct top_k_row *row =
		top_k_add(&profile->tables[PROFILE_IMAGES], &image->id, sizeof(image->id),
			  sizeof(struct image_info) + size + 1, 0);
	struct image_info *info = top_k_value(row);

	/* Its weight is yet to come, with its functions. */
	top_k_protect(row, UINT64_MAX);
	info->build_id = image->build_id;
	info->undecoded += image->undecoded;
	if (!info->path[0])
		memcpy(info->path, image->path,
		       min_size(size, row->value_size - sizeof(*info) - 1));
}

static void put_function(struct profile *profile, const struct function_row *function)
{
	const struct function_ref *ref = &function->ref;
	struct top_k *images = &profile->tables[PROFILE_IMAGES];
	const char *name = function->name;
	char address[24];

	if (!*name) {
		snprintf(address, sizeof(address), "0x%" PRIx64, ref->start);
		name = address;
	}

	size_t size = strnlen(name, NAME_MAX_BYTES - 1);
	struct top_k_row *row =
		top_k_add(&profile->tables[PROFILE_FUNCTIONS], &ref->id, sizeof(ref->id),
			  sizeof(struct function_info) + size + 1, function->instructions);
	struct function_info *info = top_k_value(row);

	if (!info->name[0]) {
		*info = (struct function_info){ ref->image_id, ref->start, function->end };
		memcpy(info->name, name, size);
	}
	if (top_k_find(images, &ref->image_id, sizeof(ref->image_id)))
		top_k_add(images, &ref->image_id, sizeof(ref->image_id), 0, function->instructions);
}

static void put_block(struct profile *profile, const struct block_row *block)
{
	struct block_key key = { block->function.image_id, block->start, block->end,
				 block->function.id };
	struct block_info *info =
		top_k_value(top_k_add(&profile->tables[PROFILE_BLOCKS], &key, sizeof(key),
				      sizeof(*info), block->count * block->instructions));

	info->count += block->count;
	info->taken += block->taken;
	info->kind = (uint8_t)max64(info->kind, block->kind);
	info->last_size = block->last_size;
	info->is_conditional |= block->is_conditional;
}

static void put_edge(struct profile *profile, const struct edge_row *edge)
{
	struct edge_key key = { edge->from_function.image_id, edge->from,
				edge->to_function.image_id, edge->to };
	struct edge_info *info = top_k_value(top_k_add(&profile->tables[PROFILE_EDGES], &key,
						       sizeof(key), sizeof(*info), edge->count));

	*info = (struct edge_info){ edge->from_function.id, edge->to_function.id, edge->kind };
}

static void put_call(struct profile *profile, const struct call_row *call)
{
	uint64_t key[CALL_MAX_DEPTH];

	for (size_t i = 0; i < call->depth; i++)
		key[i] = call->frames[i].id;

	uint64_t *calls =
		top_k_value(top_k_add(&profile->tables[PROFILE_CALLS], key,
				      call->depth * sizeof(*key), sizeof(*calls), call->self));

	*calls += call->calls;
}

static void put_path(struct profile *profile, const struct path_row *path)
{
	uint64_t key[2 + 2 * PATH_MAX_BLOCKS];
	size_t size = path->length * sizeof(struct span);

	key[0] = path->function.image_id;
	key[1] = path->function.id;
	memcpy(key + 2, path->blocks, size);

	uint64_t *count = top_k_value(top_k_add(&profile->tables[PROFILE_PATHS], key,
						sizeof(struct path_key) + size, sizeof(*count),
						path->count * path->instructions));

	*count += path->count;
}

static void put_owner(struct profile *profile, const struct owner_row *owner)
{
	char *comm = top_k_value(top_k_add(&profile->tables[PROFILE_PROCESSES], &owner->pid,
					   sizeof(owner->pid), COMM_SIZE, owner->instructions));

	if (*owner->comm)
		snprintf(comm, COMM_SIZE, "%.*s", COMM_SIZE - 1, owner->comm);
	top_k_add(&profile->tables[PROFILE_CPUS], &owner->cpu, sizeof(owner->cpu), 0,
		  owner->instructions);
	profile->instructions += owner->instructions;
}

static void put_text(struct top_k *top_k, const char *text, uint64_t weight)
{
	char key[NAME_MAX_BYTES];

	snprintf(key, sizeof(key), "%s", text);
	top_k_add(top_k, key, strlen(key) + 1, 0, weight);
}

static void put_window(struct profile *profile, const struct window_row *window)
{
	if (*window->mark)
		put_text(&profile->tables[PROFILE_MARKS], window->mark, window->instructions);
	if (!window->is_live)
		return;
	profile->live_ns += window->duration_ns;
	profile->traced_ns += window->traced_ns;
	profile->agent_cpu_ns += window->agent_cpu_ns;
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct profile *profile = CONTAINER_OF(consumer, struct profile, consumer);
	bool has_blocks = profile->detail & DETAIL_BLOCKS,
	     has_paths = profile->detail & DETAIL_PATHS;

	if (row->type == ROW_BLOCK && has_blocks)
		put_block(profile, &row->block);
	else if (row->type == ROW_EDGE && has_blocks)
		put_edge(profile, &row->edge);
	else if (row->type == ROW_CALL && has_paths)
		put_call(profile, &row->call);
	else if (row->type == ROW_PATH && has_paths)
		put_path(profile, &row->path);
	else if (row->type == ROW_FUNCTION)
		put_function(profile, &row->function);
	else if (row->type == ROW_IMAGE)
		put_image(profile, &row->image);
	else if (row->type == ROW_OWNER)
		put_owner(profile, &row->owner);
	else if (row->type == ROW_TOTALS)
		totals_add(&profile->totals, row->totals);
	else if (row->type == ROW_WARNING)
		put_text(&profile->tables[PROFILE_WARNINGS], row->warning.text, 1);
	else if (row->type == ROW_WINDOW)
		put_window(profile, &row->window);
}

int profile_init(struct profile *profile, size_t bytes, enum profile_detail detail,
		 struct error *error)
{
	unsigned blocks = detail & DETAIL_BLOCKS ? 40 : 0, paths = detail & DETAIL_PATHS ? 12 : 0;
	const unsigned shares[PROFILE_TABLES] = {
		[PROFILE_CPUS] = 1,
		[PROFILE_PROCESSES] = 3,
		[PROFILE_IMAGES] = 3,
		[PROFILE_FUNCTIONS] = 20,
		[PROFILE_MARKS] = 1,
		[PROFILE_WARNINGS] = 1,
		[PROFILE_BLOCKS] = blocks,
		[PROFILE_EDGES] = blocks,
		[PROFILE_CALLS] = paths + (blocks && paths ? 2 * blocks : 0),
		[PROFILE_PATHS] = paths + (paths ? blocks : 0),
	};
	unsigned sum = 0;

	*profile = (struct profile){ .consumer.put = put, .detail = detail };
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		sum += shares[i];
	for (size_t i = 0; i < PROFILE_TABLES; i++) {
		if (top_k_init(&profile->tables[i], bytes / sum * shares[i])) {
			profile_fini(profile);
			return fail_as(error, ERROR_NO_MEMORY,
				       "cannot reserve %zu KiB for the profile", bytes / KIB);
		}
	}
	profile->tables[PROFILE_FUNCTIONS].before_fold = protect_callers;
	return 0;
}

void profile_fini(struct profile *profile)
{
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		top_k_fini(&profile->tables[i]);
}

void profile_clear(struct profile *profile)
{
	profile->instructions = profile->live_ns = profile->traced_ns = profile->agent_cpu_ns = 0;
	profile->totals = (struct totals){ 0 };
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		top_k_clear(&profile->tables[i]);
}

/* Initialising a flexible array member is not C11; a union of it with its text is. */
#define STAND_IN(type, member, text)                                           \
	static const union {                                                   \
		struct {                                                       \
			char head[offsetof(type, member)], tail[sizeof(text)]; \
		} bytes;                                                       \
		type info;                                                     \
	}

const struct image_info *profile_image(const struct profile *profile, uint64_t id)
{
	STAND_IN(struct image_info, path, "[unknown]") unknown = { .bytes.tail = "[unknown]" };
	const struct top_k_row *row = top_k_find(&profile->tables[PROFILE_IMAGES], &id, sizeof(id));

	return row ? top_k_value(row) : &unknown.info;
}

const struct function_info *profile_function(const struct profile *profile, uint64_t id)
{
	STAND_IN(struct function_info, name, "[unknown]")
	stand_ins[] = {
		[FUNCTION_UNKNOWN] = { .bytes.tail = "[unknown]" },
		[FUNCTION_ELIDED] = { .bytes.tail = "[...]" },
		[FUNCTION_FIRST_REAL] = { .bytes.tail = "[folded]" },
	};
	const struct top_k_row *row =
		top_k_find(&profile->tables[PROFILE_FUNCTIONS], &id, sizeof(id));

	return row ? top_k_value(row) : &stand_ins[min64(id, FUNCTION_FIRST_REAL)].info;
}

struct totals profile_totals(const struct profile *profile)
{
	struct totals totals = profile->totals;

	for (size_t i = 0; i < PROFILE_TABLES; i++)
		totals.loss[LOSS_FOLDED_ROWS] += profile->tables[i].folded_rows;
	return totals;
}

const struct top_k_row **profile_heaviest(const struct profile *profile, enum profile_table table,
					  uint64_t limit, size_t *count)
{
	const struct top_k *top_k = &profile->tables[table];
	size_t most = min_size(top_k->count, limit ? limit : UINT64_MAX);
	const struct top_k_row **rows = calloc(most + 1, sizeof(const struct top_k_row *));

	*count = rows ? top_k_heaviest(top_k, rows, most) : 0;
	return rows;
}
