#include "agent/profile/by_test.h"

#include <stdio.h>
#include <stdlib.h>

enum { WORD = sizeof(uint64_t), KEY_WORDS = NAME_MAX_BYTES / WORD + 1 + CALL_MAX_DEPTH };

/* A tracer holds back up to 4,095 cycles, so a window with fewer instructions may show none. */
enum { INSTRUCTIONS_SURE_OF_CYCLES = 1 << 15 };

int by_test_init(struct by_test *by_test)
{
	*by_test = (struct by_test){ .tables = calloc(TEST_TABLES + 1, sizeof(struct top_k)) };
	for (size_t i = 0; i <= TEST_TABLES; i++)
		if (!by_test->tables || top_k_init(&by_test->tables[i], 0))
			return -1;
	by_test->threads = &by_test->tables[TEST_TABLES];
	return 0;
}

void by_test_fini(struct by_test *by_test)
{
	for (size_t i = 0; by_test->tables && i <= TEST_TABLES; i++)
		top_k_fini(&by_test->tables[i]);
	free(by_test->tables);
	by_test->tables = NULL;
}

static size_t words_for(const char *text)
{
	return strlen(text) / WORD + 1;
}

/* Writes a string padded to whole words, and returns how many those are. */
static size_t put_text(uint64_t *words, const char *text)
{
	size_t count = words_for(text);

	words[count - 1] = 0;
	memcpy(words, text, strlen(text) + 1);
	return count;
}

struct test_key test_key_of(const struct top_k_row *row)
{
	size_t label = words_for(top_k_key(row));

	return (struct test_key){ top_k_key(row), row->data + label, row->key_size / WORD - label };
}

/* Returns the row's value, or NULL if memory is short. */
static void *find_or_add(struct by_test *by_test, enum test_table table, struct test_key key,
			 size_t value_size)
{
	uint64_t words[KEY_WORDS];
	size_t count = put_text(words, key.label);

	for (size_t i = 0; i < key.word_count; i++)
		words[count++] = key.words[i];

	void *value =
		top_k_add_exactly(&by_test->tables[table], words, count * WORD, value_size, 0);

	by_test->is_out_of_memory |= !value;
	return value;
}

static void add_cost(struct by_test *by_test, enum test_table table, struct test_key key,
		     struct cost cost)
{
	struct weighed_cost *sum = cost.instructions || cost.cycles
					   ? find_or_add(by_test, table, key, sizeof(*sum))
					   : NULL;

	if (sum)
		weighed_cost_add(sum, cost, by_test->stretch);
}

static void add_to_run_and_test(struct by_test *by_test, enum test_table table,
				const uint64_t *words, size_t count, struct cost cost)
{
	add_cost(by_test, table, (struct test_key){ "", words, count }, cost);
	if (*by_test->label && by_test->is_in_window)
		add_cost(by_test, table, (struct test_key){ by_test->label, words, count }, cost);
}

static void add_call(struct by_test *by_test, const struct call_row *call)
{
	uint64_t ids[CALL_MAX_DEPTH];

	for (size_t i = 0; i < call->depth; i++)
		ids[i] = call->frames[i].id;
	add_to_run_and_test(by_test, TEST_CALLS, ids, call->depth,
			    cost_of(call->self, call->cycles));
}

struct named_thread {
	WEIGHED_COST;
	char name[COMM_SIZE];
};

static void add_thread(struct by_test *by_test, const struct owner_row *owner)
{
	const char *name = *owner->thread_comm ? owner->thread_comm : owner->comm;
	const int32_t key[] = { (int32_t)by_test->session, owner->pid, owner->tid };

	if (owner->tid == NO_TASK || !*name)
		return;

	struct named_thread *thread =
		top_k_add_exactly(by_test->threads, key, sizeof(key), sizeof(*thread), 0);

	by_test->is_out_of_memory |= !thread;
	if (!thread)
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	weighed_cost_add(&thread->weighed, cost_of(owner->instructions, owner->cycles),
			 by_test->stretch);
}

void by_test_sum_threads(struct by_test *by_test)
{
	uint64_t words[COMM_SIZE / WORD];

	top_k_for_each(row, by_test->threads) {
		const struct named_thread *thread = top_k_value(row);

		add_cost(by_test, TEST_THREADS,
			 (struct test_key){ "", words, put_text(words, thread->name) },
			 thread->cost);
	}
}

static void begin_window(struct by_test *by_test, const struct window_row *window)
{
	snprintf(by_test->label, sizeof(by_test->label), "%s", window->mark);
	by_test->is_in_window = true;
	by_test->session += !by_test->session || window->number <= by_test->window_number;
	by_test->window_number = window->number;
	if (!*window->mark) {
		cost_add(&by_test->since_test, cost_of(window->instructions, window->cycles));
		return;
	}
	by_test->gap = by_test->has_seen_test ? by_test->since_test : (struct cost){ 0 };
	cost_add(&by_test->between_tests, by_test->gap);
	by_test->since_test = (struct cost){ 0 };
	by_test->has_seen_test = true;
}

static void add_window(struct test_totals *sum, const struct window_row *window)
{
	if (!window->cycles && window->instructions >= INSTRUCTIONS_SURE_OF_CYCLES)
		sum->without_cycles += window->instructions;
	if (!window->is_live)
		return;
	sum->live_ns += window->duration_ns;
	sum->traced_ns += window->traced_ns;
}

/* Takes a row of a window, of an owner or of totals. */
static void add_to_totals(struct by_test *by_test, const char *label, const struct row *row)
{
	struct test_totals *sum = find_or_add(by_test, TEST_TOTALS,
					      (struct test_key){ .label = label }, sizeof(*sum));

	if (!sum)
		return;
	if (!sum->order) {
		sum->order = by_test->tables[TEST_TOTALS].count;
		sum->gap_before = by_test->gap;
	}
	sum->sessions += sum->last_session != by_test->session;
	sum->last_session = by_test->session;
	if (row->type == ROW_WINDOW && *label)
		weighed_cost_add(&sum->weighed,
				 cost_of(row->window.instructions, row->window.cycles),
				 by_test->stretch);
	if (row->type == ROW_WINDOW)
		add_window(sum, &row->window);
	else if (row->type == ROW_OWNER)
		sum->instructions += row->owner.instructions;
	else
		totals_add(&sum->totals, row->totals);
}

void by_test_add(struct by_test *by_test, const struct row *row, uint32_t stretch)
{
	if (by_test->is_out_of_memory)
		return;
	by_test->stretch = stretch;
	switch (row->type) {
	case ROW_FUNCTION:
		add_to_run_and_test(by_test, TEST_FUNCTIONS, &row->function.ref.id, 1,
				    cost_of(row->function.instructions, row->function.cycles));
		return;
	case ROW_CALL:
		add_call(by_test, &row->call);
		return;
	case ROW_OWNER:
		add_thread(by_test, &row->owner);
		break;
	case ROW_WINDOW:
		begin_window(by_test, &row->window);
		break;
	case ROW_TOTALS:
		by_test->is_in_window = false;
		break;
	default:
		return;
	}
	add_to_totals(by_test, "", row);
	if (*by_test->label)
		add_to_totals(by_test, by_test->label, row);
}

void by_test_settle(struct by_test *by_test, const struct stretch_end *end)
{
	for (size_t table = 0; table <= TEST_TABLES; table++)
		top_k_for_each(row, &by_test->tables[table])
			weighed_cost_settle(top_k_value(row), end);
}

struct cost by_test_function(const struct by_test *by_test, const char *label, uint64_t id)
{
	uint64_t words[KEY_WORDS];
	size_t count = put_text(words, label);

	words[count++] = id;

	const struct top_k_row *row =
		top_k_find(&by_test->tables[TEST_FUNCTIONS], words, count * WORD);

	return row ? *(const struct cost *)top_k_value(row) : (struct cost){ 0 };
}

const struct test_totals *by_test_totals(const struct by_test *by_test, const char *label)
{
	static const struct test_totals nothing;
	uint64_t words[KEY_WORDS];
	const struct top_k_row *row =
		top_k_find(&by_test->tables[TEST_TOTALS], words, put_text(words, label) * WORD);

	return row ? top_k_value(row) : &nothing;
}
