#include "tests/generator/truth.h"

#include <inttypes.h>
#include <string.h>

struct pair {
	const struct gen_instruction *from, *to;
	uintptr_t at_boundary; /* as wide as the others, so that the key has no padding */
};

static struct pair pair_at(const void *bytes, size_t offset)
{
	struct pair pair;

	memcpy(&pair, (const char *)bytes + offset, sizeof(pair));
	return pair;
}

void gen_truth_end_path(struct gen_truth *truth, struct gen_bytes *path)
{
	if (path->size)
		gen_counts_entry(&truth->walks, path->data, path->size)->value++;
	path->size = 0;
}

void gen_truth_add_range(struct gen_truth *truth, struct gen_bytes *path,
			 const struct gen_instruction *first, const struct gen_instruction *last)
{
	struct pair range = { first, last, false };

	gen_counts_entry(&truth->ranges, &range, sizeof(range))->value++;
	if (path->size) {
		struct pair previous = pair_at(path->data, path->size - sizeof(range));

		if (first->image != previous.to->image ||
		    first->function != previous.to->function || first <= previous.to) {
			gen_truth_end_path(truth, path);
		} else if (first == gen_following(previous.to)) {
			range.from = previous.from;
			path->size -= sizeof(range);
		}
	}
	gen_put(path, &range, sizeof(range));
}

void gen_truth_add_edge(struct gen_truth *truth, const struct gen_instruction *from,
			const struct gen_instruction *to, bool at_boundary)
{
	const struct pair key = { from, to, at_boundary };

	if (!from->image->unreadable && !to->image->unreadable)
		gen_counts_entry(&truth->branches, &key, sizeof(key))->value++;
}

static void count_at(struct gen_counts *counts, const struct gen_instruction *at, uint64_t count)
{
	gen_counts_add_new(counts, gen_format("%s 0x%" PRIx64, at->image->path, at->address),
			   count);
}

static void expand_range(struct gen_truth *truth, struct pair range, uint64_t count)
{
	const char *path = range.from->image->path;

	for (const struct gen_instruction *at = range.from; at <= range.to;
	     at = gen_following(at)) {
		truth->instructions += count;
		count_at(&truth->executed, at, count);
		if (at->kind == GEN_CONDITIONAL)
			count_at(&truth->decisions, at, count);
		if (at->function)
			gen_counts_add_new(&truth->functions,
					   gen_format("%s %s", path, at->function->name), count);
	}
}

static void name_edge(struct gen_truth *truth, struct pair edge, uint64_t count)
{
	if (edge.from->kind == GEN_CONDITIONAL)
		count_at(&truth->taken, edge.from, count);
	gen_counts_add_new(edge.at_boundary ? &truth->boundary_edges : &truth->edges,
			   gen_format("%s 0x%" PRIx64 " %s 0x%" PRIx64, edge.from->image->path,
				      edge.from->address, edge.to->image->path, edge.to->address),
			   count);
}

static void name_path(struct gen_truth *truth, const struct gen_count *walk)
{
	struct gen_bytes key = { 0 };

	gen_put_text(&key, "%s", pair_at(walk->key, 0).from->image->path);
	for (size_t at = 0; at < walk->key_size; at += sizeof(struct pair)) {
		struct pair range = pair_at(walk->key, at);

		gen_put_text(&key, " 0x%" PRIx64 "-0x%" PRIx64, range.from->address,
			     range.to->address + range.to->size);
	}
	gen_counts_entry(&truth->block_paths, key.data, key.size)->value += walk->value;
	gen_bytes_fini(&key);
}

void gen_truth_finish(struct gen_truth *truth)
{
	for (const struct gen_count *entry = truth->ranges.first; entry; entry = entry->next)
		expand_range(truth, pair_at(entry->key, 0), entry->value);
	for (const struct gen_count *entry = truth->branches.first; entry; entry = entry->next)
		name_edge(truth, pair_at(entry->key, 0), entry->value);
	for (const struct gen_count *entry = truth->walks.first; entry; entry = entry->next)
		name_path(truth, entry);
	gen_counts_fini(&truth->walks);
	gen_counts_fini(&truth->ranges);
	gen_counts_fini(&truth->branches);
}

static void put_table(struct gen_bytes *out, const char *name, const struct gen_counts *counts)
{
	gen_put_text(out, ",\n\"%s\": {", name);
	for (const struct gen_count *entry = counts->first; entry; entry = entry->next) {
		if (strpbrk(entry->key, "\"\\"))
			gen_die("%s cannot be written as JSON without escapes", entry->key);
		gen_put_text(out, "\n  \"%s\": %" PRIu64 "%s", entry->key, entry->value,
			     entry->next ? "," : "\n");
	}
	gen_put_text(out, "}");
}

void gen_truth_save(struct gen_truth *truth, const char *path)
{
	struct gen_bytes out = { 0 };
	struct gen_counts *table;
	const char *name;

	gen_put_text(&out, "{\"instructions\": %" PRIu64, truth->instructions);
	for (size_t i = 0; (table = gen_truth_table(truth, i, &name)); i++)
		put_table(&out, name, table);
	gen_put_text(&out, "}\n");
	gen_save(&out, "%s", path);
	gen_bytes_fini(&out);
}

struct gen_counts *gen_truth_table(struct gen_truth *truth, size_t number, const char **name)
{
	const struct {
		const char *name;
		struct gen_counts *counts;
	} tables[] = {
		{ "cpus", &truth->cpus },
		{ "processes", &truth->processes },
		{ "functions", &truth->functions },
		{ "executed", &truth->executed },
		{ "edges", &truth->edges },
		{ "boundary_edges", &truth->boundary_edges },
		{ "decisions", &truth->decisions },
		{ "taken", &truth->taken },
		{ "block_paths", &truth->block_paths },
		{ "call_path_self", &truth->call_paths.self },
		{ "call_path_calls", &truth->call_paths.calls },
	};

	if (number >= GEN_LENGTH(tables))
		return NULL;
	*name = tables[number].name;
	return tables[number].counts;
}

void gen_truth_fini(struct gen_truth *truth)
{
	struct gen_counts *table;
	const char *name;

	for (size_t i = 0; (table = gen_truth_table(truth, i, &name)); i++)
		gen_counts_fini(table);
	gen_counts_fini(&truth->ranges);
	gen_counts_fini(&truth->branches);
	gen_counts_fini(&truth->walks);
}
