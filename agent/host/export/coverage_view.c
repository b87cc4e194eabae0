/* --view coverage: each function's conditional branches, and the tests that ran it. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/cli/command.h"
#include "agent/host/code/function_name.h"
#include "agent/host/export/branches.h"
#include "agent/host/export/function_tests.h"
#include "agent/view/row_json.h"
#include "agent/view/table.h"
#include "agent/view/table_cells.h"

static const struct {
	const char *name, *text;
} states[] = {
	[NEVER_REACHED] = { "never_reached", "never reached" },
	[TAKEN_ONLY] = { "taken_only", "taken only" },
	[FELL_THROUGH_ONLY] = { "fell_through_only", "fell through only" },
	[BOTH_WAYS] = { "both", "both" },
};

/* The branches of a function or an image. */
struct group {
	uint64_t id; /* the key */
	uint64_t image, start, instructions;
	uint32_t first, end; /* rows of the branches, among which are all its own */
	uint32_t in_state[BRANCH_STATES];
};

struct coverage_view {
	struct export *export;
	struct function_tests tests;
	struct table branches, images, functions;
	size_t shown; /* of the functions */
};

static uint32_t ways_found(const struct group *group)
{
	const uint32_t *in = group->in_state;

	return 2 * (in[NEVER_REACHED] + in[TAKEN_ONLY] + in[FELL_THROUGH_ONLY] + in[BOTH_WAYS]);
}

static uint32_t ways_gone(const struct group *group)
{
	return group->in_state[TAKEN_ONLY] + group->in_state[FELL_THROUGH_ONLY] +
	       2 * group->in_state[BOTH_WAYS];
}

static struct group *group_of(struct table *table, uint64_t id, uint64_t image)
{
	struct group *group =
		table_row(table, table_room(table) ? table_find_or_add(table, &id, sizeof(id)) : 0);

	group->image = image;
	return group;
}

static void add_branch(struct group *group, const struct branch *branch, uint32_t number)
{
	group->first = group->first ? group->first : number;
	group->end = number + 1;
	group->in_state[branch_state(branch)]++;
}

static struct binary *binary_of(const struct coverage_view *view, uint64_t image_id)
{
	const struct image_info *image = profile_image(view->export->profile, image_id);

	return binaries_find(&view->export->binaries, image->path, &image->build_id);
}

static void add_image(struct coverage_view *view, uint64_t image)
{
	const struct symbols *symbols = &binary_of(view, image)->symbols;

	group_of(&view->images, image, image);
	for (uint32_t i = 0; i < symbols->count; i++) {
		uint64_t start = symbols->base + symbols->entries[i].start;

		group_of(&view->functions, function_id_of(image, start), image)->start = start;
	}
}

/* The functions in the symbol tables, those that ran, and those known only by a branch. */
static size_t most_functions(const struct coverage_view *view)
{
	struct export *export = view->export;
	size_t count = export->profile->tables[PROFILE_FUNCTIONS].count;

	top_k_for_each(row, &export->profile->tables[PROFILE_IMAGES])
		if (row->weight && export_wants_image(export, image_info_of(row)))
			count += binary_of(view, entry_id(row))->symbols.count;
	for (uint32_t i = 1; i < view->branches.count; i++)
		count += branch_at(&view->branches, i)->function !=
			 branch_at(&view->branches, i - 1)->function;
	return count;
}

static void gather(struct coverage_view *view)
{
	const struct profile *profile = view->export->profile;

	top_k_for_each(row, &profile->tables[PROFILE_IMAGES])
		if (row->weight && export_wants_image(view->export, image_info_of(row)))
			add_image(view, entry_id(row));
	top_k_for_each(row, &profile->tables[PROFILE_FUNCTIONS]) {
		const struct function_info *function = function_info_of(row);

		if (!table_find(&view->images, &function->image, sizeof(function->image)))
			continue;

		struct group *group = group_of(&view->functions, entry_id(row), function->image);

		group->start = function->start;
		group->instructions = function->cost.instructions;
	}
	for (uint32_t i = 1; i < view->branches.count; i++) {
		const struct branch *branch = branch_at(&view->branches, i);

		add_branch(group_of(&view->images, branch->image, branch->image), branch, i);
		add_branch(group_of(&view->functions, branch->function, branch->image), branch, i);
	}
}

static const char *name_of(const struct coverage_view *view, const struct group *function,
			   char name[LABEL_SIZE])
{
	if (function->instructions)
		return function_label(name, view->export->profile, function->id);

	const struct binary *binary = binary_of(view, function->image);
	struct symbol_match match = symbols_find(&binary->symbols, function->start);

	binary_symbol_name(binary, &match, name);
	return name;
}

static bool is_named(const struct coverage_view *view, const struct group *function,
		     const char *wanted)
{
	const struct profile *profile = view->export->profile;
	bool is_unnamed =
		function->instructions && profile_function(profile, function->id)->is_unnamed;
	char text[LABEL_SIZE];
	struct function_name name = { is_unnamed ? "" : name_of(view, function, text),
				      profile_image(profile, function->image)->path,
				      function->start };

	return function_name_matches(&name, wanted);
}

/* Functions that ran come first. After that, more untaken branch outcomes rank higher. */
static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = !a->instructions - !b->instructions;

	order = order ? order
		      : compare64(ways_found(b) - ways_gone(b), ways_found(a) - ways_gone(a));
	return order ? order : compare64(a->id, b->id);
}

static int choose_functions(struct coverage_view *view, struct error *error)
{
	const struct report_settings *settings = view->export->settings;
	struct group *functions = table_row(&view->functions, 1);
	size_t kept = 0;

	for (size_t i = 0; i + 1 < view->functions.count; i++)
		if (!settings->function || is_named(view, &functions[i], settings->function))
			functions[kept++] = functions[i];
	qsort(functions, kept, sizeof(*functions), compare_groups);
	view->shown = view_limit(&settings->view, kept);
	if (settings->function && !kept)
		return fail(error,
			    "the images that ran have no function \"%s\"; one that was inlined is "
			    "part of its callers",
			    settings->function);
	return 0;
}

/* Writes the path, or "", and returns the line, or 0. */
static unsigned source_of(const struct coverage_view *view, const struct branch *branch,
			  char path[NAME_MAX_BYTES])
{
	struct source_frame frames[SOURCE_MAX_FRAMES];

	*path = '\0';
	if (!debug_info_frames(export_debug_info(view->export, branch->image), branch->address,
			       frames))
		return 0;
	snprintf(path, NAME_MAX_BYTES, "%s", frames->file);
	return frames->line;
}

static void write_text_image(const struct coverage_view *view, const struct group *image)
{
	FILE *to = view->export->to;
	char text[GROUPED_SIZE];

	fprintf(to, "%6.2f%%",
		ways_found(image) ? percent_of(ways_gone(image), ways_found(image)) : 100);
	for (size_t state = 0; state < BRANCH_STATES; state++)
		fprintf(to, "  %*s", (int)max64(strlen(states[state].text), 9),
			grouped(text, image->in_state[state]));
	fputs("  ", to);
	table_put_name(to, profile_image(view->export->profile, image->id)->path, 0);
	fputc('\n', to);
}

static void write_text_tests(const struct coverage_view *view, const struct group *function)
{
	enum { FEW = 5 };
	FILE *to = view->export->to;
	size_t count;
	const struct function_test *tests = function_tests_find(&view->tests, function->id, &count);
	size_t shown = view->export->settings->function ? count : min_size(count, FEW);

	for (size_t i = 0; i < shown; i++) {
		fputs("  run by ", to);
		table_put_name(to, tests[i].label, 0);
		fputc('\n', to);
	}
	if (shown < count)
		fprintf(to, "  and by %zu more; see --function\n", count - shown);
}

static void write_text_branch(const struct coverage_view *view, const struct branch *branch)
{
	char taken[GROUPED_SIZE], fell_through[GROUPED_SIZE], path[NAME_MAX_BYTES];
	unsigned line = source_of(view, branch, path);
	FILE *to = view->export->to;

	fprintf(to, "%15s %15s  %-17s  %" PRIx64, grouped(taken, branch->taken),
		grouped(fell_through, branch->fell_through), states[branch_state(branch)].text,
		branch->address);
	if (line) {
		fputs("  ", to);
		table_put_name(to, basename(path), 0);
		fprintf(to, ":%u", line);
	}
	fputc('\n', to);
}

static void write_text_function(const struct coverage_view *view, const struct group *function)
{
	enum { FEW = 10 };
	const struct report_settings *settings = view->export->settings;
	size_t count = ways_found(function) / 2;
	size_t left = settings->function || !settings->view.top ? count : min_size(count, FEW),
	       hidden = count - left;
	FILE *to = view->export->to;
	char name[LABEL_SIZE];

	fputc('\n', to);
	table_put_name(to, name_of(view, function, name), 0);
	fputs(" in ", to);
	table_put_name(to, profile_image(view->export->profile, function->image)->path, 0);
	fputs(function->instructions ? ": " : ": never ran, ", to);
	if (count)
		fprintf(to, "%" PRIu32 " of %" PRIu32 " ways\n", ways_gone(function),
			ways_found(function));
	else
		fputs("no conditional branch\n", to);
	write_text_tests(view, function);
	if (count)
		fprintf(to, "%15s %15s  %-17s  Branch\n", "Taken", "Fell through", "Ways");
	for (uint32_t i = function->first; left && i < function->end; i++) {
		if (branch_at(&view->branches, i)->function != function->id)
			continue;
		write_text_branch(view, branch_at(&view->branches, i));
		left--;
	}
	if (hidden)
		fprintf(to, "  and %zu more; see --function\n", hidden);
}

static int write_text(const struct coverage_view *view, struct error *error)
{
	struct export *export = view->export;

	if (table_write(export->to, export->profile, &export->settings->view, error))
		return -1;
	fputs("\nCovered  Never reached  Taken only  Fell through only       Both  Image\n",
	      export->to);
	for (uint32_t i = 1; i < view->images.count; i++)
		write_text_image(view, table_row(&view->images, i));
	for (uint32_t i = 1; i <= view->shown; i++)
		write_text_function(view, table_row(&view->functions, i));
	return 0;
}

static void open_json_group(const struct coverage_view *view, struct json *json,
			    const struct group *group)
{
	json_open(json, NULL, '{');
	json_string(json, "image", profile_image(view->export->profile, group->image)->path);
	for (size_t state = 0; state < BRANCH_STATES; state++)
		json_number(json, states[state].name, group->in_state[state]);
}

static void write_json_branch(const struct coverage_view *view, struct json *json,
			      const struct branch *branch)
{
	char path[NAME_MAX_BYTES];
	unsigned line = source_of(view, branch, path);

	json_open(json, NULL, '{');
	json_address(json, "address", branch->address);
	json_string(json, "state", states[branch_state(branch)].name);
	json_number(json, "taken", branch->taken);
	json_number(json, "fell_through", branch->fell_through);
	if (line) {
		json_string(json, "file", path);
		json_number(json, "line", line);
	}
	json_close(json, '}');
}

static void write_json_function(const struct coverage_view *view, struct json *json,
				const struct group *function)
{
	char name[LABEL_SIZE];
	size_t count;
	const struct function_test *tests = function_tests_find(&view->tests, function->id, &count);

	open_json_group(view, json, function);
	json_string(json, "function", name_of(view, function, name));
	json_number(json, "instructions", function->instructions);
	json_open(json, "tests", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		json_string(json, "label", tests[i].label);
		json_number(json, "instructions", tests[i].instructions);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "branches", '[');
	for (uint32_t i = function->first; i < function->end; i++)
		if (branch_at(&view->branches, i)->function == function->id)
			write_json_branch(view, json, branch_at(&view->branches, i));
	json_close(json, ']');
	json_close(json, '}');
}

static void write_json(const struct coverage_view *view)
{
	const struct profile *profile = view->export->profile;
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), view->export->to);
	struct totals totals = profile_totals(profile);
	struct error reason;

	json_open(&json, NULL, '{');
	json_number(&json, "instructions", profile->cost.instructions);
	totals_json(&json, &totals, true);
	json_string(&json, "doubt", coverage_check_complete(profile, &reason) ? reason.text : NULL);
	json_open(&json, "images", '[');
	for (uint32_t i = 1; i < view->images.count; i++) {
		open_json_group(view, &json, table_row(&view->images, i));
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_open(&json, "functions", '[');
	for (uint32_t i = 1; i <= view->shown; i++)
		write_json_function(view, &json, table_row(&view->functions, i));
	json_close(&json, ']');
	json_end_line(&json);
}

static int write_view(struct coverage_view *view, struct error *error)
{
	struct export *export = view->export;

	if (table_init(&view->images, export->profile->tables[PROFILE_IMAGES].count + 2U,
		       sizeof(struct group), sizeof(uint64_t)) ||
	    table_init(&view->functions, most_functions(view) + 2, sizeof(struct group),
		       sizeof(uint64_t)))
		return fail(error, "out of memory");
	gather(view);
	if (choose_functions(view, error))
		return -1;
	if (function_tests_list(&view->tests, &export->profile->by_test))
		return fail(error, "out of memory");
	if (export->profile->by_test.is_out_of_memory)
		log_warning("there are too many tests to list them all; take some with --mark");
	if (export->settings->format != FORMAT_JSON)
		return write_text(view, error);
	write_json(view);
	return 0;
}

int coverage_view_write(struct export *export, struct error *error)
{
	struct coverage_view view = { .export = export };

	if (branches_build(&view.branches, export, error))
		return -1;

	int result = write_view(&view, error);

	table_fini(&view.functions);
	table_fini(&view.images);
	free(view.tests.items);
	table_fini(&view.branches);
	return result;
}
