#include "decode/watch/incident.h"

#include <stdlib.h>

#include "decode/watch/incident_builder.h"

static void add_branches(struct builder *builder)
{
	const struct branch_history *history = builder->source->branches;
	struct incident_row *row = builder->row;

	row->branches = builder->branches;
	for (uint64_t i = history->count - min64(history->count, INCIDENT_MAX_BRANCHES);
	     i < history->count; i++) {
		struct incident_branch branch = history->ring[i % INCIDENT_MAX_BRANCHES];

		branch.from_function = builder_index(builder, branch.from_function);
		branch.to_function = branch.to_function ? builder_index(builder, branch.to_function)
							: NO_INCIDENT_FUNCTION;
		builder->branches[row->branch_count++] = branch;
	}
}

struct incident_row *incident_make(struct incident_row *row, const struct incident_source *source)
{
	const struct call_log *log = source->log;
	/* An entry ends at most one span that another began, one revealed, and a time away. */
	size_t spans = min_size(source->max_spans, 3 * (log->end - log->first) + LEVELS);
	struct builder *builder = calloc(1, sizeof(*builder));
	struct incident_row *made = NULL;

	if (!builder)
		return NULL;
	builder->spans = calloc(spans + 1, sizeof(*builder->spans));
	builder->span_room = spans;
	builder->row = row;
	builder->source = source;
	builder->first = max64(source->first, log->first);
	builder->end = source->is_one_call ? source->end : log->end;
	builder->functions[row->function_count++].function =
		named_function_of(source->stacks->tree.functions, FUNCTION_UNKNOWN);
	row->functions = builder->functions;
	row->spans = builder->spans;
	if (builder->spans) {
		builder_add_stack(builder);
		if (source->branches)
			add_branches(builder);
		builder_add_up(builder);
		builder_add_threads(builder);
		builder_add_spans(builder);
		row->is_truncated |= row->gaps;
		made = incident_copy(row);
	}
	free(builder->spans);
	free(builder);
	return made;
}
