#include "agent/view/row_json.h"

#include "agent/view/label.h"
#include "decode/base/bytes.h"

const char table_names[PROFILE_TABLES][12] = {
	[PROFILE_CPUS] = "cpus",           [PROFILE_PROCESSES] = "processes",
	[PROFILE_THREADS] = "threads",     [PROFILE_OWNERS] = "owners",
	[PROFILE_AWAY] = "away",           [PROFILE_IMAGES] = "images",
	[PROFILE_FUNCTIONS] = "functions", [PROFILE_MARKS] = "marks",
	[PROFILE_WARNINGS] = "warnings",   [PROFILE_BLOCKS] = "blocks",
	[PROFILE_EDGES] = "edges",         [PROFILE_CALLS] = "calls",
	[PROFILE_PATHS] = "paths",
};

static void image_json(struct json *json, const char *name, const struct profile *profile,
		       uint64_t id)
{
	json_string(json, name, profile_image(profile, id)->path);
}

void function_json(struct json *json, const struct profile *profile, uint64_t function)
{
	const struct function_info *info = profile_function(profile, function);

	image_json(json, "image", profile, info->image);
	json_string(json, "function", info->name);
}

static void own_json(struct json *json, const struct profile *profile,
		     const struct function_info *info)
{
	image_json(json, "image", profile, info->image);
	json_string(json, "name", info->name);
	json_address(json, "start", info->start);
}

static void block_json(struct json *json, const struct profile *profile,
		       const struct top_k_row *row)
{
	const struct block_key *key = block_key_of(row);

	image_json(json, "image", profile, key->image);
	json_address(json, "start", key->start);
	json_address(json, "end", key->end);
	json_number(json, "count", block_info_of(row)->count);
}

static void edge_json(struct json *json, const struct profile *profile, const struct edge_key *key)
{
	image_json(json, "from_image", profile, key->from_image);
	json_address(json, "from", key->from);
	image_json(json, "to_image", profile, key->to_image);
	json_address(json, "to", key->to);
}

static void call_json(struct json *json, const struct profile *profile, const struct top_k_row *row)
{
	json_open(json, "stack", '[');
	for (size_t i = 0; i < call_depth(row); i++)
		json_string(json, NULL,
			    profile_function(profile, call_key_of(row)->frames[i])->name);
	json_close(json, ']');
	json_number(json, "calls", call_info_of(row)->calls);
}

static void error_json(struct json *json, const struct profile *profile, struct share share)
{
	const struct coverage *coverage = &profile->totals.coverage;

	if ((coverage->shortfalls & SHORTFALL_SAMPLED) && !coverage->ran)
		json_string(json, "share_error", NULL);
	else
		json_fraction(json, "share_error", share.error);
}

void share_json(struct json *json, const struct profile *profile, struct share share)
{
	json_fraction(json, "share", share.value);
	error_json(json, profile, share);
}

void whole_stacks_json(struct json *json, const struct profile *profile)
{
	struct ratio whole_stacks = profile_whole_stacks(profile);

	json_ratio(json, "whole_stacks", whole_stacks.part, whole_stacks.whole);
}

static void path_json(struct json *json, const struct profile *profile, const struct top_k_row *row)
{
	const struct path_key *key = path_key_of(row);

	function_json(json, profile, key->function);
	json_open(json, "blocks", '[');
	for (size_t i = 0; i < path_length(row); i++) {
		json_open(json, NULL, '[');
		json_address(json, NULL, key->blocks[i].start);
		json_address(json, NULL, key->blocks[i].end);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_number(json, "count", path_count(row));
	json_ratio(json, "share",
		   cost_estimate(profile_row_cost(PROFILE_PATHS, row), METRIC_INSTRUCTIONS),
		   cost_estimate(profile->cost, METRIC_INSTRUCTIONS));
	error_json(json, profile,
		   profile_row_share(profile, PROFILE_PATHS, row, METRIC_INSTRUCTIONS));
}

static void owner_json(struct json *json, const struct top_k_row *row)
{
	struct owner owner = entry_owner(row);

	if (owner.cpu != OWNER_ANY) {
		json_signed(json, "cpu", owner.cpu);
		return;
	}
	json_signed(json, "pid", owner.pid);
	if (owner.tid != OWNER_ANY)
		json_signed(json, "tid", owner.tid);
	json_string(json, "comm", owner_info_of(row)->comm);
}

void cost_json(struct json *json, const struct profile *profile, struct cost cost)
{
	json_number(json, "instructions", cost.instructions);
	if (profile->cost.cycles)
		json_number(json, "cycles", cost.cycles);
}

void row_json(struct json *json, const struct profile *profile, enum profile_table table,
	      const struct top_k_row *row)
{
	switch (table) {
	case PROFILE_CPUS:
	case PROFILE_PROCESSES:
	case PROFILE_THREADS:
		owner_json(json, row);
		cost_json(json, profile, entry_cost(row));
		break;
	case PROFILE_FUNCTIONS:
		own_json(json, profile, function_info_of(row));
		cost_json(json, profile, entry_cost(row));
		break;
	case PROFILE_MARKS:
		json_string(json, "label", entry_text(row));
		cost_json(json, profile, entry_cost(row));
		break;
	case PROFILE_BLOCKS:
		block_json(json, profile, row);
		json_number(json, "instructions", row->weight);
		break;
	case PROFILE_EDGES:
		edge_json(json, profile, edge_key_of(row));
		json_number(json, "count", row->weight);
		break;
	case PROFILE_CALLS:
		call_json(json, profile, row);
		json_number(json, "self", entry_cost(row).instructions);
		if (profile->cost.cycles)
			json_number(json, "self_cycles", entry_cost(row).cycles);
		break;
	case PROFILE_PATHS:
		path_json(json, profile, row);
		json_number(json, "instructions", row->weight);
		break;
	case PROFILE_AWAY:
		json_string(json, "function", away_info_of(row)->function);
		json_string(json, "reason", away_names[away_info_of(row)->kind]);
		json_number(json, "count", away_info_of(row)->count);
		json_number(json, "ns", row->weight);
		break;
	default:
		break;
	}
}

void completeness_json(struct json *json, const struct totals *totals)
{
	json_boolean(json, "complete", totals_are_complete(totals));
	if (!totals->coverage.shortfalls)
		return;
	json_open(json, "shortfalls", '[');
	for (size_t bit = 0; bit < SHORTFALL_KINDS; bit++)
		if (totals->coverage.shortfalls >> bit & 1)
			json_string(json, NULL, shortfall_descriptions[bit].name);
	json_close(json, ']');
}

/* A figure that is not known is null if `has_nulls`, and is otherwise left out. */
static void figure_json(struct json *json, const char *name, uint64_t value, bool is_known,
			bool has_nulls)
{
	if (is_known)
		json_number(json, name, value);
	else if (has_nulls)
		json_string(json, name, NULL);
}

void audit_json(struct json *json, const struct coverage *coverage, bool has_nulls)
{
	bool is_audited = coverage_has(coverage, FIGURE_AUDIT);

	if (coverage_has(coverage, FIGURE_USER)) {
		json_open(json, "retired", '{');
		json_number(json, "user", coverage->retired.user);
		figure_json(json, "kernel", coverage->retired.kernel,
			    coverage_has(coverage, FIGURE_KERNEL), true);
		json_close(json, '}');
	} else if (has_nulls) {
		json_string(json, "retired", NULL);
	}
	if (is_audited || has_nulls)
		json_boolean(json, "audited", is_audited);
	figure_json(json, "counted", coverage->counted, is_audited, has_nulls);
	figure_json(json, "system_calls", coverage->system_calls,
		    coverage_has(coverage, FIGURE_SYSTEM_CALLS), has_nulls);
}

void command_json(struct json *json, const char *name, struct command_end command)
{
	if (!command.fate)
		return;
	json_open(json, name, '{');
	figure_json(json, "status", command.status, command.fate != COMMAND_STILL_RUNNING, true);
	figure_json(json, "signal", command.status % STATUS_OF_SIGNALS,
		    command.fate == COMMAND_KILLED, false);
	json_close(json, '}');
}

void totals_json(struct json *json, const struct totals *totals, bool has_zeros)
{
	json_number(json, "trace_bytes", totals->trace_bytes);
	json_open(json, "engines", '{');
	json_number(json, "fast", totals->by_engine[ENGINE_FAST]);
	json_number(json, "opencsd", totals->by_engine[ENGINE_OPENCSD]);
	json_close(json, '}');
	json_open(json, "loss", '{');
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (has_zeros || totals->loss[cause])
			json_number(json, loss_descriptions[cause].name, totals->loss[cause]);
	json_close(json, '}');
	completeness_json(json, totals);
	command_json(json, "command", totals->coverage.command);
	command_json(json, "test_command", totals->coverage.test_command);
	audit_json(json, &totals->coverage, has_zeros);
	if (totals->coverage.bursts)
		json_number(json, "bursts", totals->coverage.bursts);
}

void coverage_json(struct json *json, const struct profile *profile)
{
	struct ratio coverage = profile_coverage(profile);

	json_ratio(json, "coverage", coverage.part, coverage.whole);
}

void folded_json(struct json *json, const struct profile *profile)
{
	json_open(json, "folded", '{');
	for (size_t table = 0; table < PROFILE_TABLES; table++) {
		const struct top_k *top_k = &profile->tables[table];

		if (!top_k->folded_rows)
			continue;
		json_open(json, table_names[table], '{');
		json_number(json, "rows", top_k->folded_rows);
		json_number(json, "remainder", top_k->folded_weight);
		json_number(json, "error_bound", top_k->error_bound);
		json_close(json, '}');
	}
	json_close(json, '}');
}
