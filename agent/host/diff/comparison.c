#include "agent/host/diff/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/report/filter.h"
#include "agent/view/diagnosis.h"
#include "agent/view/table.h"
#include "decode/base/bytes.h"
#include "decode/image/mangled_name.h"

/* A run counts as whole while it lacks less than this much of its time, and of its bytes. */
#define TOLERATED_PERCENT 1.0

/* A row's key is the test and the function, each terminated. */
struct pair {
	uint64_t counts[SIDES];
	bool is_in[SIDES];
};

static size_t write_key(char *key, const char *test, const char *function)
{
	return (size_t)(stpcpy(stpcpy(key, test) + 1, function) + 1 - key);
}

static void add(struct comparison *comparison, enum change_table table, const char *test,
		const char *function, uint64_t instructions)
{
	char key[MARK_MAX_BYTES + 1 + NAME_MAX_BYTES];
	struct pair *pair =
		top_k_value(top_k_add(&comparison->tables[table], key,
				      write_key(key, test, function), sizeof(*pair), instructions));

	pair->counts[comparison->side] += instructions;
	pair->is_in[comparison->side] = true;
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

static void add_function(struct comparison *comparison, const struct function_row *function)
{
	const struct profile *profile = &comparison->runs[comparison->side].profile;
	char name[NAME_MAX_BYTES];

	if (*function->name)
		snprintf(name, sizeof(name), "%s", function->name);
	else
		snprintf(name, sizeof(name), "[unnamed in %.900s]",
			 basename(profile_image(profile, function->ref.image_id)->path));
	strip_suffixes(name);
	add(comparison, CHANGES_FUNCTIONS, "", name, function->instructions);
	if (*comparison->mark)
		add(comparison, CHANGES_TEST_FUNCTIONS, comparison->mark, name,
		    function->instructions);
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct comparison *comparison = CONTAINER_OF(consumer, struct comparison, consumer);

	if (row->type == ROW_FUNCTION && row->function.instructions) {
		add_function(comparison, &row->function);
	} else if (row->type == ROW_WINDOW) {
		snprintf(comparison->mark, sizeof(comparison->mark), "%s", row->window.mark);
		if (*comparison->mark)
			add(comparison, CHANGES_TESTS, comparison->mark, "",
			    row->window.instructions);
	} else if (row->type == ROW_WARNING && row->warning.code == ERROR_CUT_OFF) {
		comparison->is_cut_off[comparison->side] = true;
	}
}

/*
 * Code with no image is left out of both runs alike, and a few bytes before a sync packet are
 * usual. Neither is a reason to distrust the counts; trace that was dropped is.
 */
static void judge_loss(const struct totals *totals, struct error *reason)
{
	static const enum loss_cause of_bytes[] = { LOSS_MISSING_BYTES, LOSS_UNCLAIMED_BYTES,
						    LOSS_UNSYNCED_BYTES };
	static const enum loss_cause of_stretches[] = { LOSS_OVERFLOWS,       LOSS_TRUNCATED,
							LOSS_COLLISIONS,      LOSS_PARTIAL,
							LOSS_WRAPS,           LOSS_FAILED_STARTS,
							LOSS_BAD_PACKETS,     LOSS_SIDEBAND_RECORDS,
							LOSS_DAMAGED_RECORDS, LOSS_MISSED_WINDOWS };
	enum loss_cause worst = LOSS_CAUSES;

	for (size_t i = 0; i < COUNT_OF(of_bytes); i++)
		if (percent_of(totals->loss[of_bytes[i]], totals->trace_bytes) > TOLERATED_PERCENT)
			worst = of_bytes[i];
	for (size_t i = COUNT_OF(of_stretches); i--;)
		if (totals->loss[of_stretches[i]])
			worst = of_stretches[i];
	if (worst != LOSS_CAUSES)
		error_set(reason, "%s: %" PRIu64, loss_descriptions[worst].meaning,
			  totals->loss[worst]);
}

static int read_run(struct comparison *comparison, const char *name, const char *mark,
		    const struct input_settings *settings, struct error *error)
{
	struct collector *run = &comparison->runs[comparison->side];
	struct error *partial = &comparison->partial[comparison->side];
	const struct profile *profile = &run->profile;
	struct filter filter = { .mark = mark };

	if (collector_init(run, input_spare_memory(settings) / 8, 0, error))
		return -1;
	run->observer = &comparison->consumer;
	comparison->mark[0] = '\0';
	if (input_read(name, settings, filter_start(&filter, &run->consumer), error))
		return -1;
	if (filter_check(&filter, profile, error) || diagnosis_check(profile, error))
		return fail_within(error, "%s", name);
	diagnosis_warn_of_loss(profile);

	double coverage = percent_of(profile->traced_ns, profile->live_ns);

	if (profile->live_ns && coverage < 100 - TOLERATED_PERCENT)
		error_set(partial, "tracing covered %.1f%% of the time", coverage);
	else if (comparison->is_cut_off[comparison->side])
		error_set(partial, "it was cut off");
	else
		judge_loss(&profile->totals, partial);
	comparison->total.counts[comparison->side] = profile->cost.instructions;
	return 0;
}

static struct change change_in(const struct comparison *comparison, const struct top_k_row *row)
{
	const struct pair *pair = top_k_value(row);
	const char *test = top_k_key(row), *function = test + strlen(test) + 1;
	char key[MARK_MAX_BYTES + 2];
	const struct top_k_row *whole = *function ? top_k_find(&comparison->tables[CHANGES_TESTS],
							       key, write_key(key, test, ""))
						  : NULL;
	const uint64_t *totals = whole ? ((const struct pair *)top_k_value(whole))->counts
				       : comparison->total.counts;

	return (struct change){ .test = test,
				.function = function,
				.counts = { pair->counts[BASE], pair->counts[NEW] },
				.is_in = { pair->is_in[BASE], pair->is_in[NEW] },
				.base_share = percent_of(pair->counts[BASE], totals[BASE]),
				.new_share = percent_of(pair->counts[NEW], totals[NEW]) };
}

static int compare_changes(const void *left, const void *right, void *comparison)
{
	const struct change *a = left, *b = right;
	double size_a = fabs(change_size(comparison, a)), size_b = fabs(change_size(comparison, b));
	int order = (size_a < size_b) - (size_a > size_b);

	order = order ? order : strcmp(a->test, b->test);
	return order ? order : strcmp(a->function, b->function);
}

static int list_changes(struct comparison *comparison, enum change_table table, struct error *error)
{
	const struct top_k *top_k = &comparison->tables[table];
	struct changes *changes = &comparison->changes[table];

	if (top_k->folded_rows)
		log_message("warning: a table was full, so a count may be short by up to %" PRIu64
			    "; raise --memory",
			    top_k->error_bound);
	changes->items = calloc((size_t)top_k->count + 1, sizeof(struct change));
	if (!changes->items)
		return fail(error, "out of memory");
	top_k_for_each(row, top_k)
		changes->items[changes->count++] = change_in(comparison, row);
	qsort_r(changes->items, changes->count, sizeof(struct change), compare_changes, comparison);
	return 0;
}

int comparison_make(struct comparison *comparison, char *const names[SIDES], const char *mark,
		    const struct input_settings *settings, struct error *error)
{
	*comparison = (struct comparison){ .consumer.put = put,
					   .total = { "", "", { 0 }, { true, true }, 100, 100 } };
	for (size_t i = 0; i < CHANGE_TABLES; i++)
		if (top_k_init(&comparison->tables[i], input_spare_memory(settings) / 4))
			return fail(error, "out of memory; lower --memory");
	for (comparison->side = BASE; comparison->side < SIDES; comparison->side++)
		if (read_run(comparison, names[comparison->side], mark, settings, error))
			return -1;
	for (enum change_table table = 0; table < CHANGE_TABLES; table++)
		if (list_changes(comparison, table, error))
			return -1;
	return 0;
}

void comparison_fini(struct comparison *comparison)
{
	for (size_t i = 0; i < CHANGE_TABLES; i++) {
		free(comparison->changes[i].items);
		top_k_fini(&comparison->tables[i]);
	}
	for (size_t side = 0; side < SIDES; side++)
		profile_fini(&comparison->runs[side].profile);
}
