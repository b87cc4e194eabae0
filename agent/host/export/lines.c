/* --view lines: the hottest source lines, each with the inlined calls that it is within. */
#include <stdlib.h>

#include "agent/host/code/executed.h"
#include "agent/host/export/export.h"
#include "agent/view/row_json.h"
#include "agent/view/table.h"
#include "agent/view/table_cells.h"

struct line {
	uint64_t identity; /* the key: a hash of its function and frames */
	uint64_t image, function, address;
	struct cost cost;
};

static uint64_t identity_of(uint64_t function, const struct source_frame *frames, size_t count)
{
	uint64_t hash = function;

	for (size_t i = 0; i < count; i++)
		hash = hash_mix(hash_bytes(hash, frames[i].file, strlen(frames[i].file)),
				frames[i].line);
	return hash;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	int order = compare64(cost_estimate(b->cost, METRIC_INSTRUCTIONS),
			      cost_estimate(a->cost, METRIC_INSTRUCTIONS));

	return order ? order : compare64(a->identity, b->identity);
}

/* Returns the cost that has no line. */
static struct cost gather(struct export *export, const struct table *executed, struct table *lines)
{
	struct cost left = export->profile->cost;

	for (uint32_t i = 1; i < executed->count; i++) {
		const struct executed *at = executed_at(executed, i);
		struct source_frame frames[SOURCE_MAX_FRAMES];
		size_t count = debug_info_frames(export_debug_info(export, at->image), at->address,
						 frames);
		uint64_t identity = identity_of(at->function, frames, count);

		if (!count)
			continue;

		struct line *line =
			table_row(lines, table_find_or_add(lines, &identity, sizeof(identity)));
		struct cost cost = { at->count, .untraced[METRIC_INSTRUCTIONS] = at->untraced };

		if (!line->cost.instructions)
			*line = (struct line){ identity, at->image, at->function,
					       .address = at->address };
		cost_add(&line->cost, cost);
		cost_take(&left, cost);
	}
	qsort(table_row(lines, 1), lines->count - 1, sizeof(struct line), compare_lines);
	return left;
}

static size_t frames_of(struct export *export, const struct line *line,
			struct source_frame frames[SOURCE_MAX_FRAMES])
{
	return debug_info_frames(export_debug_info(export, line->image), line->address, frames);
}

static void write_cost(const struct export *export, struct cost cost)
{
	table_put_weight(export->to, export->profile,
			 profile_share(export->profile, cost, METRIC_INSTRUCTIONS),
			 cost.instructions);
}

static void write_text_line(struct export *export, const struct line *line)
{
	struct source_frame frames[SOURCE_MAX_FRAMES];
	size_t count = frames_of(export, line, frames);
	char text[NAME_MAX_BYTES];
	FILE *to = export->to;

	write_cost(export, line->cost);
	for (size_t i = 0; i < count; i++) {
		if (i)
			fprintf(to, "%s%27sinlined at ",
				profile_is_sampled(export->profile) ? "       " : "", "");
		table_put_name(to, frames[i].file, 0);
		fprintf(to, ":%u in ", frames[i].line);
		table_put_name(to,
			       i + 1 < count
				       ? source_function(&frames[i], text)
				       : profile_function(export->profile, line->function)->name,
			       0);
		fputc('\n', to);
	}
}

static int write_text(struct export *export, const struct line *lines, size_t count,
		      struct cost without_lines, struct error *error)
{
	if (table_write(export->to, export->profile, &export->settings->view, error))
		return -1;
	fprintf(export->to, "\n  Share%s    Instructions  Line\n", error_heading(export->profile));
	for (size_t i = 0; i < count; i++)
		write_text_line(export, &lines[i]);
	if (without_lines.instructions) {
		write_cost(export, without_lines);
		fprintf(export->to, "(no DWARF; see --sysroot and --debug-dir)\n");
	}
	table_put_error_bound(export->to, export->profile, PROFILE_BLOCKS);
	return 0;
}

static void write_json_line(struct export *export, struct json *json, const struct line *line)
{
	struct source_frame frames[SOURCE_MAX_FRAMES];
	size_t count = frames_of(export, line, frames);
	char text[NAME_MAX_BYTES];

	json_open(json, NULL, '{');
	function_json(json, export->profile, line->function);
	json_address(json, "address", line->address);
	json_number(json, "instructions", line->cost.instructions);
	share_json(json, export->profile,
		   profile_share(export->profile, line->cost, METRIC_INSTRUCTIONS));
	json_open(json, "frames", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		json_string(json, "function", source_function(&frames[i], text));
		json_string(json, "file", frames[i].file);
		json_number(json, "line", frames[i].line);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void write_json(struct export *export, const struct line *lines, size_t count,
		       uint64_t without_lines)
{
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), export->to);
	struct totals totals = profile_totals(export->profile);

	json_open(&json, NULL, '{');
	json_number(&json, "instructions", export->profile->cost.instructions);
	totals_json(&json, &totals, true);
	json_open(&json, "lines", '[');
	for (size_t i = 0; i < count; i++)
		write_json_line(export, &json, &lines[i]);
	json_close(&json, ']');
	json_number(&json, "without_lines", without_lines);
	folded_json(&json, export->profile);
	json_end_line(&json);
}

int lines_view_write(struct export *export, struct error *error)
{
	struct table executed, lines;
	int result = 0;

	if (executed_build(&executed, export->profile, &export->binaries, error))
		return -1;
	if (table_init(&lines, executed.count, sizeof(struct line), sizeof(uint64_t))) {
		result = fail(error, "out of memory");
	} else {
		struct cost without_lines = gather(export, &executed, &lines);
		size_t count = view_limit(&export->settings->view, lines.count - 1);

		if (export->settings->format == FORMAT_JSON)
			write_json(export, table_row(&lines, 1), count, without_lines.instructions);
		else
			result = write_text(export, table_row(&lines, 1), count, without_lines,
					    error);
	}
	table_fini(&lines);
	table_fini(&executed);
	return result;
}
