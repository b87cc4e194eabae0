/* One self-contained page: page.html, the scripts beside it, and the profile as JSON for them. */
#include <stdlib.h>

#include "agent/host/code/annotation.h"
#include "agent/host/code/source_text.h"
#include "agent/host/export/export.h"
#include "agent/host/export/html_frames.h"
#include "agent/host/export/html_timing.h"
#include "agent/host/page/page.h"
#include "agent/view/cpi.h"
#include "agent/view/diagnosis.h"
#include "agent/view/label.h"
#include "agent/view/row_json.h"

PAGE_EMBED(page_body, "agent/host/export/page.html");
PAGE_EMBED(page_script, "agent/host/export/page.js");
PAGE_EMBED(page_timing_script, "agent/host/export/timing.js");
PAGE_EMBED(page_timeline_script, "agent/host/export/timeline.js");
PAGE_EMBED(page_code_script, "agent/host/export/code.js");

/* The page stays small enough to open at once. */
enum { MAX_PATHS = 200, MAX_PATH_LINES = 60 };

/* Once this many instructions or functions have their code in it, further functions have none. */
enum { MAX_CODE_ROWS = 20000, MAX_CODE_FUNCTIONS = 50 };

static int compare_costs(const void *left, const void *right, void *metric)
{
	return compare64(cost_estimate(entry_cost(*(const struct top_k_row *const *)right),
				       *(enum metric *)metric),
			 cost_estimate(entry_cost(*(const struct top_k_row *const *)left),
				       *(enum metric *)metric));
}

/*
 * As profile_heaviest(), followed by as many rows again that lead the rest in the other metric. So
 * the page has the first `top` rows in whichever metric the reader chooses.
 */
static const struct top_k_row **leading_rows(const struct profile *profile,
					     enum profile_table table, uint64_t top, size_t *count)
{
	if (!top || !profile->cost.cycles || table == PROFILE_AWAY)
		return profile_heaviest(profile, table, top, count);

	enum metric other = profile->metric == METRIC_CYCLES ? METRIC_INSTRUCTIONS : METRIC_CYCLES;
	const struct top_k_row **rows = profile_heaviest(profile, table, 0, count);

	if (*count > top) {
		qsort_r(rows + top, *count - (size_t)top, sizeof(const struct top_k_row *),
			compare_costs, &other);
		*count = min_size(*count, 2 * top);
	}
	return rows;
}

/* For each metric, [share, error]. */
static void write_shares(struct json *json, const struct profile *profile, enum profile_table table,
			 const struct top_k_row *row)
{
	json_open(json, "shares", '[');
	for (enum metric metric = 0; metric <= METRIC_CYCLES; metric++) {
		struct share share = profile_row_share(profile, table, row, metric);

		json_open(json, NULL, '[');
		json_fraction(json, NULL, share.value);
		json_fraction(json, NULL, share.error);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void write_list(struct json *json, const struct profile *profile, enum profile_table table,
		       uint64_t top)
{
	size_t count;
	const struct top_k_row **rows = leading_rows(profile, table, top, &count);

	json_open(json, table_names[table], '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		row_json(json, profile, table, rows[i]);
		if (table_has_costs(table))
			write_shares(json, profile, table, rows[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	free(rows);
}

static void write_loss(struct json *json, const struct profile *profile)
{
	struct totals totals = profile_totals(profile);

	json_open(json, "loss", '[');
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
		if (!totals.loss[cause])
			continue;
		json_open(json, NULL, '{');
		json_number(json, "count", totals.loss[cause]);
		json_string(json, "meaning", loss_descriptions[cause].meaning);
		json_boolean(json, "affects_totals", loss_descriptions[cause].affects_totals);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "warnings", '[');
	top_k_for_each(row, &profile->tables[PROFILE_WARNINGS])
		json_string(json, NULL, entry_text(row));
	json_close(json, ']');
}

static void write_source_line(struct export *export, struct json *json,
			      const struct source_frame *frame, bool is_inlined)
{
	char text[NAME_MAX_BYTES], line[SOURCE_MAX_COLUMNS + 1];

	json_open(json, NULL, '{');
	if (is_inlined)
		json_string(json, "inlined", source_function(frame, text));
	json_string(json, "file", frame->file);
	json_number(json, "line", frame->line);
	if (source_text_read(&export->sources, frame->file, frame->line, line))
		json_string(json, "text", line);
	json_close(json, '}');
}

static bool is_among(const struct source_frame *frame, const struct source_frame *seen,
		     size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (seen[i].line == frame->line && seen[i].file == frame->file)
			return true;
	return false;
}

/* Each line once, in the order in which the path first comes to it. */
static void write_path_lines(struct export *export, struct json *json, const struct top_k_row *row)
{
	enum { SHORTEST_INSTRUCTION = 2 };
	const struct path_key *key = path_key_of(row);
	struct debug_info *info = export_debug_info(export, key->image);
	struct source_frame seen[MAX_PATH_LINES], frames[SOURCE_MAX_FRAMES];
	size_t count = 0;

	json_open(json, "lines", '[');
	for (size_t i = 0; info && i < path_length(row); i++) {
		const struct span *block = &key->blocks[i];

		for (uint64_t at = 0; at < block->end - block->start && count < MAX_PATH_LINES;
		     at += SHORTEST_INSTRUCTION) {
			size_t depth = debug_info_frames(info, block->start + at, frames);

			if (!depth || !frames[0].line || is_among(frames, seen, count))
				continue;
			seen[count++] = frames[0];
			write_source_line(export, json, frames, depth > 1);
		}
	}
	json_close(json, ']');
}

static void write_paths(struct export *export, struct json *json)
{
	char text[LABEL_SIZE];
	size_t count;
	const struct top_k_row **rows =
		profile_heaviest(export->profile, PROFILE_PATHS,
				 view_limit(&export->settings->view, MAX_PATHS), &count);

	json_open(json, "paths", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		row_json(json, export->profile, PROFILE_PATHS, rows[i]);
		json_string(json, "label",
			    function_label(text, export->profile, path_key_of(rows[i])->function));
		json_string(json, "offsets", path_label(text, export->profile, rows[i]));
		write_path_lines(export, json, rows[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	free(rows);
}

/* [address, text, count, cycles, times taken or -1, paths, source place, source text] */
static void write_instruction(struct json *json, const struct annotated_instruction *at)
{
	char text[NAME_MAX_BYTES];

	json_open(json, NULL, '[');
	json_address(json, NULL, at->address);
	json_string(json, NULL, annotated_text(at, text));
	json_number(json, NULL, at->count);
	json_number(json, NULL, at->cycles);
	json_signed(json, NULL, at->is_conditional_branch ? (int64_t)at->taken : -1);
	json_string(json, NULL, at->paths);
	json_string(json, NULL, at->place);
	json_string(json, NULL, at->source);
	json_close(json, ']');
}

/* A row that is a number stands for so many instructions that never ran. Returns the rows. */
static size_t write_annotation(struct json *json, const struct annotation *annotation)
{
	size_t rows = 0;

	json_open(json, "paths", '[');
	for (size_t i = 0; i < annotation->path_count; i++) {
		json_open(json, NULL, '{');
		json_number(json, "instructions", annotation->paths[i]->weight);
		json_number(json, "count", path_count(annotation->paths[i]));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "rows", '[');
	for (size_t i = 0; i < annotation->count; rows++) {
		size_t cold = annotation_cold_stretch(annotation, i);

		if (cold)
			json_number(json, NULL, cold);
		else
			write_instruction(json, &annotation->instructions[i]);
		i += cold ? cold : 1;
	}
	json_close(json, ']');
	return rows;
}

/* An object for each of the first functions in their list, with its code or its "problem". */
static void write_code(struct export *export, struct json *json)
{
	struct annotation annotation = { 0 };
	struct error error;
	size_t count;
	const struct top_k_row **functions = leading_rows(export->profile, PROFILE_FUNCTIONS,
							  export->settings->view.top, &count);

	json_open(json, "code", '[');
	for (size_t i = 0, rows = 0;
	     i < min_size(count, MAX_CODE_FUNCTIONS) && rows < MAX_CODE_ROWS; i++) {
		json_open(json, NULL, '{');
		if (annotation_update(&annotation, export->profile, entry_id(functions[i]),
				      &export->binaries, &export->sources, &error))
			json_string(json, "problem", error.text);
		else
			rows += write_annotation(json, &annotation);
		if (annotation.count && !annotation.has_text) {
			export->objdump_problem = annotation.text_problem;
			json_string(json, "problem", annotation.text_problem.text);
		}
		json_close(json, '}');
	}
	json_close(json, ']');
	annotation_fini(&annotation);
	free(functions);
}

static void write_data(struct export *export, struct json *json)
{
	const struct report_settings *settings = export->settings;
	const struct profile *profile = export->profile;
	struct totals totals = profile_totals(profile);
	struct error reason;

	json_open(json, "inputs", '[');
	for (int i = 0; i < settings->inputs.count; i++)
		json_string(json, NULL, basename(settings->inputs.items[i]));
	json_close(json, ']');
	json_string(json, "mark", settings->mark);
	json_number(json, "top", settings->view.top);
	cost_json(json, profile, profile->cost);
	json_number(json, "instructions_with_cycles", cpi_instructions(profile, profile->cost));
	json_string(json, "metric", profile->metric == METRIC_CYCLES ? "cycles" : "instructions");
	json_string(json, "incomplete",
		    diagnosis_check_complete(profile, &reason) ? reason.text : NULL);
	whole_stacks_json(json, profile);
	json_fraction(json, "error_scale", profile_error_scale(profile));
	audit_json(json, &totals.coverage, false);
	json_number(json, "trace_bytes", profile->totals.trace_bytes);
	coverage_json(json, profile);
	json_ratio(json, "agent_load", profile->agent_cpu_ns, profile->live_ns);
	write_list(json, profile, PROFILE_FUNCTIONS, settings->view.top);
	write_list(json, profile, PROFILE_PROCESSES, settings->view.top);
	write_list(json, profile, PROFILE_THREADS, settings->view.top);
	write_list(json, profile, PROFILE_AWAY, settings->view.top);
	write_list(json, profile, PROFILE_MARKS, 0);
	write_loss(json, profile);
	window_series_json(json, &export->series);
	write_paths(export, json);
	write_code(export, json);
	json_string(json, "source_left_out", source_text_left_out(&export->sources, &reason));
}

int html_write(struct export *export, struct error *error)
{
	struct page page;

	if (page_begin(&page, export->to, page_body, error))
		return -1;
	write_data(export, &page.json);

	bool has_failed = html_frames_write(&page.json, export->profile, error) ||
			  html_timing_write(&page.json, export->profile, error);

	page_end(&page, (const char *const[]){ page_script, page_timeline_script, page_code_script,
					       page_timing_script, NULL });
	return has_failed ? -1 : 0;
}
