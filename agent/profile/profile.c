#include "agent/profile/profile.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/output/digits.h"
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
			protect(functions, call_key_of(row)->frames[i], row->weight);
}

/* Returns the row's value, which starts with its cost. */
static void *add_cost(struct profile *profile, enum profile_table table, const void *key,
		      size_t key_size, size_t value_size, struct cost cost)
{
	struct top_k *rows = &profile->tables[table];
	uint64_t weight = cost_in(cost, profile->metric);
	bool grows = (profile->detail & DETAIL_EVERY_CALL) &&
		     (table == PROFILE_FUNCTIONS || table == PROFILE_CALLS);
	struct weighed_cost *sum =
		grows ? top_k_add_exactly(rows, key, key_size, value_size, weight) : NULL;

	/* A table that cannot grow for want of memory folds like any other. */
	if (!sum)
		sum = top_k_value(top_k_add(rows, key, key_size, value_size, weight));
	weighed_cost_add(sum, cost, profile->estimator.stretch);
	return sum;
}

/* Returns the row's value, which starts with its weighed count. */
static void *add_count(struct profile *profile, enum profile_table table, const void *key,
		       size_t key_size, size_t value_size, uint64_t count)
{
	struct weighed_count *sum =
		top_k_value(top_k_add(&profile->tables[table], key, key_size, value_size, count));

	weighed_count_add(sum, count, profile->estimator.stretch);
	return sum;
}

static void put_image(struct profile *profile, const struct image_row *image)
{
	size_t size = strnlen(image->path, NAME_MAX_BYTES - 1);
	struct top_k_row *row =
		top_k_add(&profile->tables[PROFILE_IMAGES], &image->id, sizeof(image->id),
			  sizeof(struct image_info) + size + 1, 0);
	struct image_info *info = top_k_value(row);

	/* The image's weight is yet to come, with its functions. */
	top_k_protect(row, UINT64_MAX);
	info->build_id = image->build_id;
	info->undecoded += image->undecoded;
	if (!info->path[0])
		memcpy(info->path, image->path,
		       min_size(size, row->value_size - sizeof(*info) - 1));
}

static void add_function(struct profile *profile, const struct function_ref *ref, uint64_t end,
			 const char *name, struct cost cost)
{
	bool is_unnamed = !*name;
	char address[24];

	if (is_unnamed) {
		hexadecimal_put(address, ref->start);
		address[hexadecimal_size(ref->start)] = '\0';
		name = address;
	}

	size_t size = strnlen(name, NAME_MAX_BYTES - 1);
	struct function_info *info = add_cost(profile, PROFILE_FUNCTIONS, &ref->id, sizeof(ref->id),
					      sizeof(*info) + size + 1, cost);

	if (!info->name[0]) {
		info->image = ref->image_id;
		info->start = ref->start;
		info->end = end;
		info->is_unnamed = is_unnamed;
		memcpy(info->name, name, size);
	}
	if (top_k_find(&profile->tables[PROFILE_IMAGES], &ref->image_id, sizeof(ref->image_id)))
		add_cost(profile, PROFILE_IMAGES, &ref->image_id, sizeof(ref->image_id), 0, cost);
}

/* A function's row has no owner, so in a narrow scope its cost comes from its call paths. */
static void put_function(struct profile *profile, const struct function_row *function)
{
	struct cost cost = cost_of(function->instructions, function->cycles);

	add_function(profile, &function->ref, function->end, function->name,
		     owner_is_narrow(profile->scope) ? (struct cost){ 0 } : cost);
}

static void put_block(struct profile *profile, const struct block_row *block)
{
	struct block_key key = { block->function.image_id, block->start, block->end,
				 block->function.id };
	struct block_info *info = add_count(profile, PROFILE_BLOCKS, &key, sizeof(key),
					    sizeof(*info), block->count * block->instructions);

	info->count += block->count;
	info->taken += block->taken;
	info->cycles += block->cycles;
	info->kind = (uint8_t)max64(info->kind, block->kind);
	info->last_size = block->last_size;
	info->is_conditional |= block->is_conditional;
}

static void put_edge(struct profile *profile, const struct edge_row *edge)
{
	struct edge_key key = { edge->from_function.image_id, edge->from,
				edge->to_function.image_id, edge->to };
	struct edge_info *info =
		add_count(profile, PROFILE_EDGES, &key, sizeof(key), sizeof(*info), edge->count);

	info->kind = edge->kind;
	info->from_function = edge->from_function.id;
	info->to_function = edge->to_function.id;
}

static void add_call(struct profile *profile, const void *key, size_t size, struct call_info part)
{
	struct call_info *info =
		add_cost(profile, PROFILE_CALLS, key, size, sizeof(*info), part.cost);

	info->calls += part.calls;
}

/* Whether the row has no unknown frame. It must see every call row. */
static bool is_whole_stack(struct profile *profile, const struct call_row *call)
{
	uint32_t known = (uint32_t)min64(call->shared, profile->known_frames);

	while (known < call->depth && call->frames[known].id != FUNCTION_UNKNOWN)
		known++;
	profile->known_frames = known;
	return known == call->depth;
}

static void put_call(struct profile *profile, const struct call_row *call)
{
	enum { HEAD_WORDS = sizeof(struct call_key) / sizeof(uint64_t) };
	struct call_key head = { .owner = { call->pid, call->tid, call->cpu } };
	struct call_info info = { .cost = cost_of(call->self, call->cycles), .calls = call->calls };
	const struct function_ref *innermost = &call->frames[call->depth - 1];
	uint64_t key[HEAD_WORDS + CALL_MAX_DEPTH];
	bool is_whole = is_whole_stack(profile, call);

	if (!owner_is_within(head.owner, profile->scope))
		return;
	profile->in_calls += call->self;
	if (is_whole)
		weighed_cost_add(&profile->in_whole_stacks, info.cost, profile->estimator.stretch);
	if (!(profile->detail & DETAIL_THREADS))
		head.owner.pid = head.owner.tid = OWNER_ANY;
	if (!(profile->detail & DETAIL_CPUS))
		head.owner.cpu = OWNER_ANY;
	memcpy(key, &head, sizeof(head));
	if (profile->detail & DETAIL_PATHS) {
		for (size_t i = 0; i < call->depth; i++)
			key[HEAD_WORDS + i] = call->frames[i].id;
		add_call(profile, key, (HEAD_WORDS + call->depth) * sizeof(*key), info);
	}
	if (owner_is_narrow(profile->scope) && innermost->id >= FUNCTION_FIRST_REAL)
		add_function(profile, innermost, 0, "", info.cost);
}

static void put_path(struct profile *profile, const struct path_row *path)
{
	uint64_t key[2 + 2 * PATH_MAX_BLOCKS];
	size_t size = path->length * sizeof(struct span);

	key[0] = path->function.image_id;
	key[1] = path->function.id;
	memcpy(key + 2, path->blocks, size);

	struct path_info *info =
		add_count(profile, PROFILE_PATHS, key, sizeof(struct path_key) + size,
			  sizeof(*info), path->count * path->instructions);

	info->count += path->count;
}

static void add_owner(struct profile *profile, enum profile_table table, struct owner owner,
		      const char *comm, struct cost cost)
{
	struct owner_info *info =
		add_cost(profile, table, &owner, sizeof(owner), sizeof(*info), cost);

	if (*comm)
		snprintf(info->comm, COMM_SIZE, "%.*s", COMM_SIZE - 1, comm);
}

static void put_owner(struct profile *profile, const struct owner_row *row)
{
	struct owner owner = { row->pid, row->tid, row->cpu };
	struct cost cost = cost_of(row->instructions, row->cycles);

	estimator_count(&profile->estimator, cost.instructions,
			owner_is_within(owner, profile->scope));
	if (!owner_is_within(owner, profile->scope)) {
		profile->out_of_scope += cost.instructions;
		return;
	}
	weighed_cost_add(&profile->weighed, cost, profile->estimator.stretch);
	add_owner(profile, PROFILE_CPUS, (struct owner){ OWNER_ANY, OWNER_ANY, row->cpu }, "",
		  cost);
	add_owner(profile, PROFILE_PROCESSES, (struct owner){ row->pid, OWNER_ANY, OWNER_ANY },
		  row->comm, cost);
	if (row->tid != NO_TASK)
		add_owner(profile, PROFILE_THREADS, (struct owner){ row->pid, row->tid, OWNER_ANY },
			  row->thread_comm, cost);
	if (profile->detail & DETAIL_CPUS)
		add_owner(profile, PROFILE_OWNERS, owner, "", cost);
}

static void add_text(struct profile *profile, enum profile_table table, const char *text,
		     struct cost cost)
{
	char key[NAME_MAX_BYTES];

	snprintf(key, sizeof(key), "%s", text);
	add_cost(profile, table, key, strlen(key) + 1, sizeof(struct weighed_cost), cost);
}

static void put_window(struct profile *profile, const struct window_row *window)
{
	uint64_t test = hash_bytes(0, window->mark, strlen(window->mark));

	if (test != profile->test)
		estimator_change_test(&profile->estimator);
	profile->test = test;
	if (*window->mark && !owner_is_narrow(profile->scope))
		add_text(profile, PROFILE_MARKS, window->mark,
			 cost_of(window->instructions, window->cycles));
	if (!window->is_live)
		return;
	profile->live_ns += window->duration_ns;
	profile->traced_ns += window->traced_ns;
	profile->agent_cpu_ns += window->agent_cpu_ns;
}

static void settle_table(struct profile *profile, enum profile_table table,
			 const struct stretch_end *end)
{
	top_k_for_each(row, &profile->tables[table]) {
		struct function_info *function = top_k_value(row);

		if (table == PROFILE_FUNCTIONS)
			share_history_settle(&function->history, &function->weighed.recent, end);
		if (table_has_costs(table))
			weighed_cost_settle(top_k_value(row), end);
		else if (table_has_counts(table))
			weighed_count_settle(top_k_value(row), end);
	}
}

static void put_totals(struct profile *profile, const struct totals *totals)
{
	struct stretch_end end;

	totals_add(&profile->totals, totals);
	for (size_t i = 0; i < profile->timings.latency_count; i++)
		profile->timings.latencies[i]->may_lack_entries =
			!totals_are_complete(&profile->totals);
	if (!estimator_take_totals(&profile->estimator, totals, &end))
		return;
	weighed_cost_settle(&profile->weighed, &end);
	weighed_cost_settle(&profile->in_whole_stacks, &end);
	for (enum profile_table table = 0; table < PROFILE_TABLES; table++)
		settle_table(profile, table, &end);
	for (size_t i = 0; i < profile->timings.latency_count; i++)
		weighed_count_settle(&profile->timings.latencies[i]->entries, &end);
	if (profile->detail & DETAIL_TESTS)
		by_test_settle(&profile->by_test, &end);
}

static void put_away(struct profile *profile, const struct away_row *away)
{
	uint64_t key[] = { named_function_id(&away->function), away->kind };
	char name[NAME_MAX_BYTES];
	size_t size = strlen(named_function_label(name, sizeof(name), &away->function)) + 1;
	struct away_info *info = top_k_value(top_k_add(
		&profile->tables[PROFILE_AWAY], key, sizeof(key), sizeof(*info) + size, away->ns));

	if (!info->function[0])
		memcpy(info->function, name, size);
	info->kind = away->kind;
	info->count += away->count;
}

static bool is_in_scope(const struct profile *profile, const struct incident_row *incident)
{
	return owner_is_within((struct owner){ incident->pid, incident->tid, incident->cpu },
			       profile->scope);
}

static void put_incident(struct profile *profile, const struct incident_row *incident)
{
	struct incident_row brief = *incident;

	brief.span_count = 0;
	if (!is_in_scope(profile, incident))
		return;
	if (profile->detail & DETAIL_INCIDENTS)
		timings_add_incident(&profile->timings, incident, incident->limit);
	else if (profile->detail & DETAIL_WORST_INCIDENT)
		timings_add_incident(&profile->timings, &brief, 1);
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct profile *profile = CONTAINER_OF(consumer, struct profile, consumer);
	unsigned detail = owner_is_narrow(profile->scope) ? 0 : profile->detail;
	bool has_blocks = detail & DETAIL_BLOCKS, has_paths = detail & DETAIL_PATHS;

	if (UNLIKELY(profile->detail & DETAIL_TESTS))
		by_test_add(&profile->by_test, row, profile->estimator.stretch);
	if (row->type == ROW_BLOCK && has_blocks)
		put_block(profile, &row->block);
	else if (row->type == ROW_EDGE && has_blocks)
		put_edge(profile, &row->edge);
	else if (row->type == ROW_CALL)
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
		put_totals(profile, row->totals);
	else if (row->type == ROW_WARNING)
		add_text(profile, PROFILE_WARNINGS, row->warning.text, cost_of(1, 1));
	else if (row->type == ROW_WINDOW)
		put_window(profile, &row->window);
	else if (row->type == ROW_LATENCY && (detail & DETAIL_LATENCY))
		timings_add_latency(&profile->timings, row->latency, profile->estimator.stretch);
	else if (row->type == ROW_AWAY && (detail & DETAIL_LATENCY))
		put_away(profile, row->away);
	else if (row->type == ROW_INCIDENT)
		put_incident(profile, row->incident);
	else if (row->type == ROW_TIMELINE && is_in_scope(profile, row->incident))
		timings_set_timeline(&profile->timings, row->incident);
}

int profile_init(struct profile *profile, size_t bytes, unsigned detail, struct error *error)
{
	unsigned blocks = detail & DETAIL_BLOCKS ? 40 : 0, paths = detail & DETAIL_PATHS ? 12 : 0;
	unsigned calls = detail & DETAIL_THREADS     ? 48
			 : paths                     ? 16
			 : detail & DETAIL_HOT_CALLS ? 8
						     : 0;
	const unsigned shares[PROFILE_TABLES] = {
		[PROFILE_CPUS] = 1,
		[PROFILE_PROCESSES] = 3,
		[PROFILE_THREADS] = 3,
		[PROFILE_OWNERS] = detail & DETAIL_CPUS ? 3 : 0,
		[PROFILE_IMAGES] = 3,
		[PROFILE_FUNCTIONS] = 24,
		[PROFILE_MARKS] = 3,
		[PROFILE_WARNINGS] = 1,
		[PROFILE_AWAY] = detail & DETAIL_LATENCY ? 1 : 0,
		[PROFILE_BLOCKS] = blocks,
		[PROFILE_EDGES] = blocks,
		[PROFILE_CALLS] = calls + (paths ? 3 * blocks : 0),
		[PROFILE_PATHS] = paths + (paths ? blocks : 0),
	};
	unsigned sum = 0;

	*profile = (struct profile){ .consumer.put = put, .detail = detail, .scope = EVERY_OWNER };
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		sum += shares[i];

	bool has_failed = (detail & DETAIL_TESTS) && by_test_init(&profile->by_test);

	for (size_t i = 0; i < PROFILE_TABLES && !has_failed; i++)
		has_failed = top_k_init(&profile->tables[i], bytes / sum * shares[i]);
	if (has_failed) {
		profile_fini(profile);
		return fail_as(error, ERROR_NO_MEMORY, "cannot reserve %zu KiB for the profile",
			       bytes / KIB);
	}
	profile->tables[PROFILE_FUNCTIONS].before_fold = protect_callers;
	return 0;
}

void profile_fini(struct profile *profile)
{
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		top_k_fini(&profile->tables[i]);
	by_test_fini(&profile->by_test);
	timings_clear(&profile->timings);
}

void profile_clear(struct profile *profile)
{
	profile->weighed = profile->in_whole_stacks = (struct weighed_cost){ 0 };
	profile->estimator = (struct estimator){ 0 };
	profile->out_of_scope = profile->in_calls = 0;
	profile->live_ns = profile->traced_ns = profile->agent_cpu_ns = 0;
	profile->totals = (struct totals){ 0 };
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		top_k_clear(&profile->tables[i]);
	timings_clear(&profile->timings);
}

void profile_copy(struct profile *to, const struct profile *from)
{
	struct profile own = *to;

	*to = *from;
	for (size_t i = 0; i < PROFILE_TABLES; i++) {
		to->tables[i] = own.tables[i];
		top_k_copy(&to->tables[i], &from->tables[i]);
	}
}

/* `sum` may have folded away a caller that costs nothing itself. */
static void keep_name(struct profile *sum, const struct profile *part, uint64_t id)
{
	if (top_k_find(&sum->tables[PROFILE_FUNCTIONS], &id, sizeof(id)))
		return;

	const struct function_info *info = profile_function(part, id);
	struct function_ref ref = { .id = id, .image_id = info->image, .start = info->start };

	if (info->image)
		add_function(sum, &ref, info->end, info->is_unnamed ? "" : info->name,
			     (struct cost){ 0 });
}

void profile_add_hot_calls(struct profile *sum, const struct profile *part)
{
	enum { SMALLEST_SHARE = 1000 };

	top_k_for_each(row, &part->tables[PROFILE_CALLS]) {
		const struct call_key *key = call_key_of(row);

		if (row->weight <= profile_weight(part) / SMALLEST_SHARE)
			continue;
		add_call(sum, key, row->key_size, *call_info_of(row));
		for (size_t i = 0; i < call_depth(row); i++)
			keep_name(sum, part, key->frames[i]);
	}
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

const char *profile_comm(const struct profile *profile, int32_t pid, int32_t tid)
{
	struct owner key = { pid, tid, OWNER_ANY };
	const struct top_k_row *row =
		top_k_find(&profile->tables[tid == OWNER_ANY ? PROFILE_PROCESSES : PROFILE_THREADS],
			   &key, sizeof(key));

	return row ? owner_info_of(row)->comm : "";
}
