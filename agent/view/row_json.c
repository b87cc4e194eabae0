#include "agent/view/row_json.h"

#include "decode/base/bytes.h"

const char *const table_names[PROFILE_TABLES] = {
	[PROFILE_CPUS] = "cpus",     [PROFILE_PROCESSES] = "processes",
	[PROFILE_IMAGES] = "images", [PROFILE_FUNCTIONS] = "functions",
	[PROFILE_MARKS] = "marks",   [PROFILE_WARNINGS] = "warnings",
	[PROFILE_BLOCKS] = "blocks", [PROFILE_EDGES] = "edges",
	[PROFILE_CALLS] = "calls",   [PROFILE_PATHS] = "paths",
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
	const struct block_key *key = top_k_key(row);

	image_json(json, "image", profile, key->image);
	json_address(json, "start", key->start);
	json_address(json, "end", key->end);
	json_number(json, "count", ((const struct block_info *)top_k_value(row))->count);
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
		json_string(json, NULL, profile_function(profile, row->data[i])->name);
	json_close(json, ']');
	json_number(json, "calls", load64(top_k_value(row)));
}

static void path_json(struct json *json, const struct profile *profile, const struct top_k_row *row)
{
	const struct path_key *key = top_k_key(row);

	function_json(json, profile, key->function);
	json_open(json, "blocks", '[');
	for (size_t i = 0; i < path_length(row); i++) {
		json_open(json, NULL, '[');
		json_address(json, NULL, key->blocks[i].start);
		json_address(json, NULL, key->blocks[i].end);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_number(json, "count", load64(top_k_value(row)));
	json_ratio(json, "share", row->weight, profile->instructions);
}

void row_json(struct json *json, const struct profile *profile, enum profile_table table,
	      const struct top_k_row *row)
{
	const char *weight = "instructions";

	switch (table) {
	case PROFILE_CPUS:
		json_signed(json, "cpu", (int32_t)load32(top_k_key(row)));
		break;
	case PROFILE_PROCESSES:
		json_signed(json, "pid", (int32_t)load32(top_k_key(row)));
		json_string(json, "comm", top_k_value(row));
		break;
	case PROFILE_FUNCTIONS:
		own_json(json, profile, top_k_value(row));
		break;
	case PROFILE_MARKS:
		json_string(json, "label", top_k_key(row));
		break;
	case PROFILE_BLOCKS:
		block_json(json, profile, row);
		break;
	case PROFILE_EDGES:
		edge_json(json, profile, top_k_key(row));
		weight = "count";
		break;
	case PROFILE_CALLS:
		call_json(json, profile, row);
		weight = "self";
		break;
	case PROFILE_PATHS:
		path_json(json, profile, row);
		break;
	default:
		return;
	}
	json_number(json, weight, row->weight);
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
