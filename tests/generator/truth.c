#include "tests/generator/truth.h"

#include <inttypes.h>
#include <string.h>

struct pair {
	const struct gen_instruction *from, *to;
	uintptr_t at_boundary; /* as wide as the others, so that the key has no padding */
};

void gen_truth_add_range(struct gen_truth *truth, const struct gen_instruction *first,
			 const struct gen_instruction *last)
{
	const struct pair key = { first, last, false };

	gen_counts_entry(&truth->ranges, &key, sizeof(key))->value++;
}

void gen_truth_add_edge(struct gen_truth *truth, const struct gen_instruction *from,
			const struct gen_instruction *to, bool at_boundary)
{
	const struct pair key = { from, to, at_boundary };

	if (!from->image->unreadable && !to->image->unreadable)
		gen_counts_entry(&truth->branches, &key, sizeof(key))->value++;
}

static struct pair pair_of(const struct gen_count *entry)
{
	struct pair pair;

	memcpy(&pair, entry->key, sizeof(pair));
	return pair;
}

static void expand_range(struct gen_truth *truth, struct pair range, uint64_t count)
{
	const char *path = range.from->image->path;

	for (const struct gen_instruction *at = range.from; at <= range.to;
	     at = gen_following(at)) {
		truth->instructions += count;
		gen_counts_add_new(&truth->executed, gen_format("%s 0x%" PRIx64, path, at->address),
				   count);
		if (at->function)
			gen_counts_add_new(&truth->functions,
					   gen_format("%s %s", path, at->function->name), count);
	}
}

static void name_edge(struct gen_truth *truth, struct pair edge, uint64_t count)
{
	gen_counts_add_new(edge.at_boundary ? &truth->boundary_edges : &truth->edges,
			   gen_format("%s 0x%" PRIx64 " %s 0x%" PRIx64, edge.from->image->path,
				      edge.from->address, edge.to->image->path, edge.to->address),
			   count);
}

void gen_truth_finish(struct gen_truth *truth)
{
	for (const struct gen_count *entry = truth->ranges.first; entry; entry = entry->next)
		expand_range(truth, pair_of(entry), entry->value);
	for (const struct gen_count *entry = truth->branches.first; entry; entry = entry->next)
		name_edge(truth, pair_of(entry), entry->value);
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

void gen_truth_save(const struct gen_truth *truth, const char *path)
{
	struct gen_bytes out = { 0 };

	gen_put_text(&out, "{\"instructions\": %" PRIu64, truth->instructions);
	put_table(&out, "cpus", &truth->cpus);
	put_table(&out, "processes", &truth->processes);
	put_table(&out, "functions", &truth->functions);
	put_table(&out, "executed", &truth->executed);
	put_table(&out, "edges", &truth->edges);
	put_table(&out, "boundary_edges", &truth->boundary_edges);
	put_table(&out, "call_path_self", &truth->call_paths.self);
	put_table(&out, "call_path_calls", &truth->call_paths.calls);
	gen_put_text(&out, "}\n");
	gen_save(&out, "%s", path);
	gen_bytes_fini(&out);
}

void gen_truth_fini(struct gen_truth *truth)
{
	struct gen_counts *tables[] = { &truth->cpus,
					&truth->processes,
					&truth->functions,
					&truth->executed,
					&truth->edges,
					&truth->boundary_edges,
					&truth->call_paths.self,
					&truth->call_paths.calls,
					&truth->ranges,
					&truth->branches };

	for (size_t i = 0; i < GEN_LENGTH(tables); i++)
		gen_counts_fini(tables[i]);
}
