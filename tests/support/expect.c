#include "tests/support/expect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIFFERENCES_SHOWN 5

struct json_object *member(struct json_object *object, const char *path)
{
	for (const char *rest = path; *rest; rest += *rest == '.') {
		size_t length = strcspn(rest, ".");
		char *name = gen_format("%.*s", (int)length, rest);
		struct json_object *parent = object;
		bool found = json_object_object_get_ex(parent, name, &object);

		free(name);
		if (!found)
			fail_msg("no %s in %.600s", path, json_object_to_json_string(parent));
		rest += length;
	}
	return object;
}

uint64_t member_number(struct json_object *object, const char *path)
{
	struct json_object *value = member(object, path);

	if (json_object_is_type(value, json_type_string))
		return strtoull(json_object_get_string(value), NULL, 16);
	return json_object_get_uint64(value);
}

const char *member_text(struct json_object *object, const char *path)
{
	struct json_object *value = member(object, path);

	return value ? json_object_get_string(value) : "null";
}

struct json_object *find_item(struct json_object *report, const char *list, const char *key,
			      const char *value)
{
	FOR_EACH_ITEM(item, member(report, list))
		if (!strcmp(member_text(item, key), value))
			return item;
	return NULL;
}

uint64_t function_instructions(struct json_object *report, const char *name)
{
	struct json_object *function = find_item(report, "functions", "name", name);

	return function ? member_number(function, "instructions") : 0;
}

uint64_t edge_count(struct json_object *report, uint64_t from, uint64_t to)
{
	uint64_t count = 0;

	FOR_EACH_ITEM(edge, member(report, "edges")) {
		if (member_number(edge, "from") == from && member_number(edge, "to") == to)
			count += member_number(edge, "count");
	}
	return count;
}

size_t list_length(struct json_object *report, const char *list)
{
	return json_object_array_length(member(report, list));
}

void expect_no_loss(struct json_object *report)
{
	struct json_object *loss = member(report, "loss");
	struct json_object_iter cause;

	json_object_object_foreachC(loss, cause)
	{
		if (json_object_get_uint64(cause.val))
			fail_msg("loss.%s is %s", cause.key, json_object_get_string(cause.val));
	}
}

static void note_difference(unsigned *differences, const char *what, const char *key, uint64_t got,
			    uint64_t want)
{
	if (got != want && (*differences)++ < DIFFERENCES_SHOWN)
		print_error("%s %s: %" PRIu64 ", not %" PRIu64 "\n", what, key, got, want);
}

bool same_counts(const char *what, const struct gen_counts *got, const struct gen_counts *want)
{
	unsigned differences = 0;

	for (const struct gen_count *entry = want->first; entry; entry = entry->next)
		note_difference(&differences, what, entry->key, gen_counts_get(got, entry->key),
				entry->value);
	for (const struct gen_count *entry = got->first; entry; entry = entry->next)
		if (!gen_counts_get(want, entry->key))
			note_difference(&differences, what, entry->key, entry->value, 0);
	return !differences;
}

static void read_totals(struct gen_counts *counts, struct json_object *list, const char *key)
{
	FOR_EACH_ITEM(item, list)
		gen_counts_add(counts, member_text(item, key), member_number(item, "instructions"));
}

static void read_functions(struct gen_counts *counts, struct json_object *list)
{
	FOR_EACH_ITEM(item, list)
		gen_counts_add_new(
			counts,
			gen_format("%s %s", member_text(item, "image"), member_text(item, "name")),
			member_number(item, "instructions"));
}

/* A block does not say where its instructions start, since T32 has two sizes. The truth does. */
static void read_blocks(struct gen_counts *counts, struct json_object *list,
			const struct gen_truth *truth)
{
	FOR_EACH_ITEM(item, list) {
		uint64_t start = member_number(item, "start"), end = member_number(item, "end");
		unsigned skipped = 1;

		for (uint64_t address = start; address < end; address += 2) {
			char *key =
				gen_format("%s 0x%" PRIx64, member_text(item, "image"), address);

			if (skipped++ || gen_counts_get(&truth->executed, key)) {
				gen_counts_add(counts, key, member_number(item, "count"));
				skipped = 0;
			}
			free(key);
		}
	}
}

/* Leaves out the edges beyond those that are certain, as far as the truth allows them. */
static void read_edges(struct gen_counts *counts, struct json_object *list,
		       const struct gen_truth *truth)
{
	FOR_EACH_ITEM(item, list)
		gen_counts_add_new(
			counts,
			gen_format("%s 0x%" PRIx64 " %s 0x%" PRIx64,
				   member_text(item, "from_image"), member_number(item, "from"),
				   member_text(item, "to_image"), member_number(item, "to")),
			member_number(item, "count"));
	for (struct gen_count *entry = counts->first; entry; entry = entry->next) {
		uint64_t certain = gen_counts_get(&truth->edges, entry->key);

		if (entry->value > certain &&
		    entry->value <= certain + gen_counts_get(&truth->boundary_edges, entry->key))
			entry->value = certain;
	}
}

bool matches_truth(struct json_object *report, const struct gen_truth *truth)
{
	struct gen_truth got = { 0 };
	unsigned differences = 0;

	read_totals(&got.cpus, member(report, "cpus"), "cpu");
	read_totals(&got.processes, member(report, "processes"), "pid");
	read_functions(&got.functions, member(report, "functions"));
	read_blocks(&got.executed, member(report, "blocks"), truth);
	read_edges(&got.edges, member(report, "edges"), truth);

	note_difference(&differences, "all", "instructions", member_number(report, "instructions"),
			truth->instructions);
	differences += !same_counts("CPU", &got.cpus, &truth->cpus);
	differences += !same_counts("process", &got.processes, &truth->processes);
	differences += !same_counts("function", &got.functions, &truth->functions);
	differences += !same_counts("instruction", &got.executed, &truth->executed);
	differences += !same_counts("edge", &got.edges, &truth->edges);
	gen_truth_fini(&got);
	return !differences;
}

void expect_text(const char *text, const char *part)
{
	if (!strcasestr(text, part))
		fail_msg("\"%s\" is not in: %s", part, text);
}

void expect_lines_with(const char *text, const char *part, unsigned lines)
{
	unsigned count = 0;

	for (const char *at = text; (at = strcasestr(at, part)); at = strchrnul(at, '\n'))
		count++;
	if (count != lines)
		fail_msg("\"%s\" should be on %u lines of: %s", part, lines, text);
}
