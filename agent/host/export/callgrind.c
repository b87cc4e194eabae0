/* Callgrind's format: a cost for each instruction and line, and what each function's calls cost. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/host/code/executed.h"
#include "agent/host/export/export.h"
#include "agent/view/call_graph.h"
#include "agent/view/diagnosis.h"
#include "agent/view/table_cells.h"

struct arc {
	uint64_t caller, callee; /* the key */
	uint64_t calls;
	struct cost inclusive;
	uint64_t site, site_count; /* the caller's branch that led there most often */
};

enum { ARC_KEY = offsetof(struct arc, calls) };

struct callgrind {
	struct export *export;
	uint64_t names;
	char file[NAME_MAX_BYTES]; /* that the lines which follow are in */
};

/* Each name gets a new number, so that one which starts with "(1)" is not taken for a number. */
static void write_name(struct callgrind *callgrind, const char *field, const char *name)
{
	FILE *to = callgrind->export->to;

	name += strspn(name, " ");
	fprintf(to, "%s=(%" PRIu64 ") ", field, ++callgrind->names);
	table_put_name(to, *name ? name : "???", 0);
	fputc('\n', to);
}

/* Returns the line that declares it. */
static unsigned write_function(struct callgrind *callgrind, uint64_t id, bool is_callee)
{
	const struct profile *profile = callgrind->export->profile;
	const struct function_info *function = profile_function(profile, id);
	char path[NAME_MAX_BYTES];
	unsigned line = export_declaration(callgrind->export, function, path);

	write_name(callgrind, is_callee ? "cob" : "ob",
		   profile_image(profile, function->image)->path);
	write_name(callgrind, is_callee ? "cfi" : "fl", path);
	write_name(callgrind, is_callee ? "cfn" : "fn", function->name);
	if (!is_callee)
		memcpy(callgrind->file, path, strlen(path) + 1);
	return line;
}

/* Code that was inlined from another file goes to the line that calls it in the function's own. */
static unsigned line_of(const struct callgrind *callgrind, uint64_t image, uint64_t address)
{
	struct source_frame frames[SOURCE_MAX_FRAMES];
	size_t count =
		debug_info_frames(export_debug_info(callgrind->export, image), address, frames);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(frames[i].file, callgrind->file))
			return frames[i].line;
	return 0;
}

/* Ends a line with a number for each event. */
static void write_cost(const struct callgrind *callgrind, struct cost cost)
{
	fprintf(callgrind->export->to, " %" PRIu64, cost.instructions);
	if (callgrind->export->profile->cost.cycles)
		fprintf(callgrind->export->to, " %" PRIu64, cost.cycles);
	fputc('\n', callgrind->export->to);
}

/* Cycles are known only by function, so each function's are put at its first instruction. */
static uint64_t write_cycles(struct callgrind *callgrind)
{
	uint64_t written = 0;

	top_k_for_each(row, &callgrind->export->profile->tables[PROFILE_FUNCTIONS]) {
		const struct function_info *function = function_info_of(row);

		if (!function->cost.cycles)
			continue;

		unsigned line = write_function(callgrind, entry_id(row), false);

		fprintf(callgrind->export->to, "0x%" PRIx64 " %u", function->start, line);
		write_cost(callgrind, (struct cost){ .cycles = function->cost.cycles });
		written += function->cost.cycles;
	}
	return written;
}

static int write_costs(struct callgrind *callgrind, struct error *error)
{
	const struct profile *profile = callgrind->export->profile;
	struct cost left = profile->cost;
	struct table executed;

	if (executed_build(&executed, profile, &callgrind->export->binaries, error))
		return -1;
	for (uint32_t i = 1; i < executed.count; i++) {
		const struct executed *at = executed_at(&executed, i);

		if (at->function != executed_at(&executed, i - 1)->function)
			write_function(callgrind, at->function, false);
		fprintf(callgrind->export->to, "0x%" PRIx64 " %u %" PRIu64 "\n", at->address,
			line_of(callgrind, at->image, at->address), at->count);
		left.instructions -= min64(left.instructions, at->count);
	}
	table_fini(&executed);
	left.cycles -= min64(left.cycles, write_cycles(callgrind));
	if (left.instructions || left.cycles) {
		write_name(callgrind, "ob", "");
		write_name(callgrind, "fl", "");
		write_name(callgrind, "fn", UNATTRIBUTED);
		fputs("0 0", callgrind->export->to);
		write_cost(callgrind, left);
	}
	return 0;
}

static bool is_recursive(const struct call_graph *graph, const struct graph_node *node)
{
	for (uint32_t at = node->parent; at; at = graph_node_at(graph, at)->parent)
		if (graph_node_at(graph, at)->function == node->function)
			return true;
	return false;
}

/* Readers add up the calls into a function, so a recursion's cost goes to its first call alone. */
static void gather_arcs(struct table *arcs, const struct call_graph *graph,
			const struct profile *profile)
{
	for (uint32_t i = 0; i + 1 < graph->nodes.count; i++) {
		const struct graph_node *node = graph->by_weight[i];
		struct arc key = { .caller = graph_node_at(graph, node->parent)->function,
				   .callee = node->function };

		if (!node->parent)
			continue;

		struct arc *arc = table_row(arcs, table_find_or_add(arcs, &key, ARC_KEY));

		arc->calls += node->calls;
		if (!is_recursive(graph, node))
			cost_add(&arc->inclusive, node->inclusive);
	}
	top_k_for_each(row, &profile->tables[PROFILE_EDGES]) {
		const struct edge_info *edge = edge_info_of(row);
		uint64_t from = edge_key_of(row)->from;
		struct arc key = { .caller = edge->from_function, .callee = edge->to_function };
		struct arc *arc = table_row(arcs, table_find(arcs, &key, ARC_KEY));
		bool is_call = branch_is_call(edge->kind) ||
			       (key.caller != key.callee && edge->kind != BRANCH_RETURN);

		if (is_call && (row->weight > arc->site_count ||
				(row->weight == arc->site_count && from < arc->site))) {
			arc->site = from;
			arc->site_count = row->weight;
		}
	}
}

static void write_arc(struct callgrind *callgrind, const struct arc *arc)
{
	const struct profile *profile = callgrind->export->profile;
	const struct function_info *caller = profile_function(profile, arc->caller);
	uint64_t site = arc->site_count ? arc->site : caller->start;

	write_function(callgrind, arc->caller, false);

	unsigned line = write_function(callgrind, arc->callee, true);

	/* With no calls, as when it began before the trace, the cost would be the caller's own. */
	fprintf(callgrind->export->to, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u",
		max64(arc->calls, 1), profile_function(profile, arc->callee)->start, line, site,
		line_of(callgrind, caller->image, site));
	write_cost(callgrind, arc->inclusive);
}

static int write_calls(struct callgrind *callgrind, struct error *error)
{
	struct call_graph graph;
	struct table arcs;

	if (call_graph_build(&graph, callgrind->export->profile, error))
		return -1;

	int result = table_init(&arcs, graph.nodes.count, sizeof(struct arc), ARC_KEY);

	if (!result)
		gather_arcs(&arcs, &graph, callgrind->export->profile);
	for (uint32_t i = 1; i < arcs.count; i++)
		write_arc(callgrind, table_row(&arcs, i));
	table_fini(&arcs);
	call_graph_fini(&graph);
	return result ? fail(error, "out of memory") : 0;
}

int callgrind_write(struct export *export, struct error *error)
{
	struct callgrind callgrind = { .export = export };
	struct error reason;

	fputs("# callgrind format\nversion: 1\ncreator: coretap " CORETAP_VERSION "\n", export->to);
	if (diagnosis_check_complete(export->profile, &reason))
		fprintf(export->to, "desc: Incomplete: %s\n", reason.text);
	fprintf(export->to, "positions: instr line\nevents: Ir%s\nsummary:",
		export->profile->cost.cycles ? " Cycles" : "");
	write_cost(&callgrind, export->profile->cost);
	fputc('\n', export->to);
	return write_costs(&callgrind, error) || write_calls(&callgrind, error) ? -1 : 0;
}
