#include "agent/host/diff/run_sums.h"

#include <stdio.h>

#include "decode/base/bytes.h"
#include "decode/image/mangled_name.h"

/* A row's key is the test, padded with zeros to whole words, and then a name or the frames. */
struct pair {
	uint64_t counts[SIDES];
	bool is_in[SIDES];
};

enum { WORD = sizeof(uint64_t) };

static size_t padded_size(const char *test)
{
	return (strlen(test) / WORD + 1) * WORD;
}

static void add(struct run_sums *sums, enum sum_table table, const char *test, const void *rest,
		size_t rest_size, struct cost cost)
{
	char key[MARK_MAX_BYTES + WORD + CALL_MAX_DEPTH * WORD + NAME_MAX_BYTES];
	size_t size = padded_size(test);
	uint64_t count = cost_in(cost, sums->profile->metric);

	if (!count && table != SUMS_TESTS)
		return;
	store64(key + size - WORD, 0);
	memcpy(key, test, strlen(test) + 1);
	memcpy(key + size, rest, rest_size);

	struct pair *pair = top_k_value(
		top_k_add(&sums->tables[table], key, size + rest_size, sizeof(*pair), count));

	pair->counts[sums->side] += count;
	pair->is_in[sums->side] = true;
}

static void add_to_run_and_test(struct run_sums *sums, enum sum_table table, const void *rest,
				size_t rest_size, struct cost cost)
{
	add(sums, table, "", rest, rest_size, cost);
	if (*sums->mark)
		add(sums, table, sums->mark, rest, rest_size, cost);
}

struct sum sum_in(enum sum_table table, const struct top_k_row *row)
{
	const struct pair *pair = top_k_value(row);
	size_t words = padded_size(top_k_key(row)) / WORD;
	bool is_call = table == SUMS_CALLS;

	return (struct sum){ .test = top_k_key(row),
			     .name = is_call ? "" : (const char *)(row->data + words),
			     .frames = row->data + words,
			     .depth = is_call ? row->key_size / WORD - words : 0,
			     .counts = { pair->counts[BASE], pair->counts[NEW] },
			     .is_in = { pair->is_in[BASE], pair->is_in[NEW] } };
}

static void strip_suffixes(char *name)
{
	static const char *const suffixes[] = { " [clone ", ".constprop.", ".isra.", ".part.",
						".cold",    ".lto_priv.",  ".llvm.", ".__uniq." };

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		char *suffix = strstr(name + 1, suffixes[i]);

		if (suffix)
			*suffix = '\0';
	}

	/* Rust's hash changes from build to build. Older recordings have it in their names. */
	char *hash = mangled_rust_hash(name);

	if (hash)
		*hash = '\0';
}

/* Returns the hash of the name under which a function is compared, having kept that name. */
static uint64_t frame_for(struct run_sums *sums, uint64_t id, uint64_t weight)
{
	uint64_t *hash = top_k_value(top_k_add(&sums->name_ids, &id, sizeof(id), sizeof(*hash), 1));
	const struct top_k_row *known =
		*hash ? top_k_find(&sums->names, hash, sizeof(*hash)) : NULL;
	char name[NAME_MAX_BYTES];

	if (known) {
		top_k_add(&sums->names, hash, sizeof(*hash), 0, weight);
		return *hash;
	}

	const struct function_info *function = profile_function(sums->profile, id);

	if (function->is_unnamed)
		snprintf(name, sizeof(name), "[unnamed in %.900s]",
			 basename(profile_image(sums->profile, function->image)->path));
	else
		snprintf(name, sizeof(name), "%s", function->name);
	strip_suffixes(name);
	*hash = hash_bytes(1, name, strlen(name));

	struct top_k_row *row =
		top_k_add(&sums->names, hash, sizeof(*hash), strlen(name) + 1, weight);

	snprintf(top_k_value(row), row->value_size, "%s", name);
	return *hash;
}

const char *run_sums_name(const struct run_sums *sums, uint64_t frame)
{
	const struct top_k_row *row = top_k_find(&sums->names, &frame, sizeof(frame));

	return row ? top_k_value(row) : "[folded]";
}

static void put_function(struct run_sums *sums, const struct function_row *function)
{
	const char *name =
		run_sums_name(sums, frame_for(sums, function->ref.id, function->instructions));

	add_to_run_and_test(sums, SUMS_FUNCTIONS, name, strlen(name) + 1,
			    (struct cost){ function->instructions, function->cycles });
}

static void put_call(struct run_sums *sums, const struct call_row *call)
{
	uint64_t frames[CALL_MAX_DEPTH];

	for (size_t i = 0; i < call->depth; i++)
		frames[i] = frame_for(sums, call->frames[i].id, call->self);
	add_to_run_and_test(sums, SUMS_CALLS, frames, call->depth * sizeof(*frames),
			    (struct cost){ call->self, call->cycles });
}

static void put_owner(struct run_sums *sums, const struct owner_row *owner)
{
	char name[COMM_SIZE];

	snprintf(name, sizeof(name), "%s", *owner->thread_comm ? owner->thread_comm : owner->comm);
	if (owner->tid != NO_TASK && *name)
		add(sums, SUMS_THREADS, "", name, strlen(name) + 1,
		    (struct cost){ owner->instructions, owner->cycles });
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct run_sums *sums = CONTAINER_OF(consumer, struct run_sums, consumer);

	if (row->type == ROW_FUNCTION) {
		put_function(sums, &row->function);
	} else if (row->type == ROW_CALL) {
		put_call(sums, &row->call);
	} else if (row->type == ROW_OWNER) {
		put_owner(sums, &row->owner);
	} else if (row->type == ROW_WINDOW) {
		snprintf(sums->mark, sizeof(sums->mark), "%s", row->window.mark);
		if (*sums->mark)
			add(sums, SUMS_TESTS, sums->mark, "", 1,
			    (struct cost){ row->window.instructions, row->window.cycles });
	}
}

int run_sums_init(struct run_sums *sums, size_t bytes, struct error *error)
{
	static const size_t sixteenths[SUM_TABLES] = {
		[SUMS_TESTS] = 2, [SUMS_FUNCTIONS] = 6, [SUMS_THREADS] = 1, [SUMS_CALLS] = 5
	};

	*sums = (struct run_sums){ .consumer.put = put };

	bool has_failed =
		top_k_init(&sums->names, bytes / 16) || top_k_init(&sums->name_ids, bytes / 16);

	for (size_t i = 0; i < SUM_TABLES; i++)
		has_failed = has_failed || top_k_init(&sums->tables[i], bytes / 16 * sixteenths[i]);
	return has_failed ? fail_as(error, ERROR_NO_MEMORY, "out of memory") : 0;
}

void run_sums_fini(struct run_sums *sums)
{
	for (size_t i = 0; i < SUM_TABLES; i++)
		top_k_fini(&sums->tables[i]);
	top_k_fini(&sums->names);
	top_k_fini(&sums->name_ids);
}

void run_sums_start(struct run_sums *sums, enum side side, const struct profile *profile)
{
	sums->side = side;
	sums->profile = profile;
	sums->mark[0] = '\0';
	top_k_clear(&sums->name_ids);
}
