#include "agent/host/top/listing.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "agent/host/code/annotation_text.h"
#include "agent/view/table.h"
#include "decode/base/bytes.h"
#include "decode/base/utf8.h"

#define SUMS_BYTES (16 * MIB)

enum { NAME_WIDTH = 28, MAX_ROWS = 2000, MAX_NEIGHBOURS = 200, MAX_PATHS = 20 };

struct listed_sum {
	struct cost self, total;
	uint64_t calls;
};

/* One page in the making. */
struct draft {
	struct listing *listing;
	const struct query *query;
	const struct period *period;
	const struct profile *profile;
	struct cost whole; /* within the scope */
};

int listing_init(struct listing *listing, const struct decode_settings *settings,
		 struct error *error)
{
	*listing = (struct listing){ .lines = calloc(LISTING_MAX_LINES, sizeof(*listing->lines)),
				     .sources.settings = settings };
	return !listing->lines || top_k_init(&listing->sums, SUMS_BYTES)
		       ? fail(error, "out of memory")
		       : binaries_init(&listing->binaries, settings, error);
}

void listing_fini(struct listing *listing)
{
	annotation_fini(&listing->annotation);
	binaries_fini(&listing->binaries);
	top_k_fini(&listing->sums);
	free(listing->lines);
}

static void PRINTF_LIKE(2) append(char line[LISTING_LINE_BYTES], const char *format, ...)
{
	char text[LISTING_LINE_BYTES];
	size_t used = strlen(line);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	utf8_printable(line + used, LISTING_LINE_BYTES - used, text);
}

/* Returns its text, to append to. When the listing is full, the last line is used again. */
static char *add_line(const struct draft *draft, enum line_kind kind, uint64_t id)
{
	struct listing *listing = draft->listing;

	listing->count += listing->count < LISTING_MAX_LINES;
	listing->lines[listing->count - 1] = (struct listing_line){ .kind = kind, .id = id };
	return listing->lines[listing->count - 1].text;
}

static void PRINTF_LIKE(2) add_heading(const struct draft *draft, const char *format, ...)
{
	va_list arguments;

	if (draft->listing->count)
		add_line(draft, LINE_OF_TEXT, 0);
	va_start(arguments, format);
	vsnprintf(add_line(draft, LINE_OF_HEADING, 0), LISTING_LINE_BYTES, format, arguments);
	va_end(arguments);
}

static void append_weight(const struct draft *draft, char *line, struct share share, uint64_t count)
{
	char part[GROUPED_SIZE], text[GROUPED_SIZE];

	append(line, "%s %15s", share_label(part, draft->profile, share), grouped(text, count));
}

/* A narrow scope is in fewer of the bursts, so its shares are less sure. */
static struct share share_of(const struct draft *draft, struct cost part, struct cost whole,
			     const struct share_history *history)
{
	struct estimator estimator = draft->profile->estimator;

	estimator_narrow(&estimator, whole, draft->profile->cost);
	return estimator_share(&estimator, part, whole, draft->query->metric, history);
}

static void append_cost(const struct draft *draft, char *line, struct cost part, struct cost whole,
			const struct share_history *history)
{
	append_weight(draft, line, share_of(draft, part, whole, history),
		      cost_in(part, draft->query->metric));
}

static void append_function(const struct draft *draft, char *line, uint64_t calls, uint64_t id)
{
	const struct function_info *function = profile_function(draft->profile, id);
	char text[GROUPED_SIZE];

	append(line, " %11s  %-*s %s", grouped(text, calls), NAME_WIDTH, function->name,
	       function->image ? basename(profile_image(draft->profile, function->image)->path)
			       : "");
}

static bool is_wanted(const struct draft *draft, const struct top_k_row *row)
{
	return owner_is_within(call_key_of(row)->owner, draft->query->scope);
}

static uint64_t weight_of(const struct draft *draft, const struct top_k_row *row)
{
	return cost_estimate(entry_cost(row), draft->query->metric);
}

static void add_to_sum(const struct draft *draft, uint64_t id, struct listed_sum part,
		       bool by_total)
{
	struct listed_sum *sum = top_k_value(
		top_k_add(&draft->listing->sums, &id, sizeof(id), sizeof(*sum),
			  cost_estimate(by_total ? part.total : part.self, draft->query->metric)));

	cost_add(&sum->self, part.self);
	cost_add(&sum->total, part.total);
	sum->calls += part.calls;
}

static bool is_among(uint64_t id, const uint64_t *frames, size_t count)
{
	while (count && frames[count - 1] != id)
		count--;
	return count;
}

static bool is_found(const struct draft *draft, uint64_t function, const char *search)
{
	return !*search || strcasestr(profile_function(draft->profile, function)->name, search);
}

/* A function that is on a stack twice has its instructions once. */
static void sum_functions(const struct draft *draft, const char *search)
{
	bool is_filtered = owner_is_narrow(draft->query->scope);
	bool by_total = draft->query->sorts_by_total;

	top_k_clear(&draft->listing->sums);
	top_k_for_each(row, &draft->profile->tables[PROFILE_CALLS]) {
		const uint64_t *frames = call_key_of(row)->frames;
		size_t depth = is_wanted(draft, row) ? call_depth(row) : 0;

		for (size_t i = 0; i < depth; i++) {
			struct listed_sum part = { .calls = i + 1 == depth
								    ? call_info_of(row)->calls
								    : 0 };

			if (!is_among(frames[i], frames, i))
				part.total = entry_cost(row);
			if (i + 1 == depth && is_filtered)
				part.self = entry_cost(row);
			if (is_found(draft, frames[i], search))
				add_to_sum(draft, frames[i], part, by_total);
		}
	}
	if (is_filtered)
		return;
	/* These stay exact for longer than the stacks, which are many more. */
	top_k_for_each(row, &draft->profile->tables[PROFILE_FUNCTIONS])
		if (weight_of(draft, row) && is_found(draft, entry_id(row), search))
			add_to_sum(draft, entry_id(row),
				   (struct listed_sum){ .self = entry_cost(row) }, by_total);
}

static void add_function_line(const struct draft *draft, enum line_kind kind,
			      const struct top_k_row *row)
{
	const struct listed_sum *sum = top_k_value(row);
	const struct function_info *function = profile_function(draft->profile, entry_id(row));
	bool has_history = function->image && !owner_is_narrow(draft->query->scope);
	bool lacks_stacks = cost_estimate(sum->total, draft->query->metric) <
			    cost_estimate(sum->self, draft->query->metric);
	struct share total =
		share_of(draft, lacks_stacks ? sum->self : sum->total, draft->whole, NULL);
	char *line = add_line(draft, kind, entry_id(row));

	append_cost(draft, line, sum->self, draft->whole, has_history ? &function->history : NULL);
	append(line, " %6.*f%%", places_for_error(total.error), 100 * total.value);
	append_function(draft, line, sum->calls, entry_id(row));
}

static void add_function_heading(const struct draft *draft)
{
	append(add_line(draft, LINE_OF_HEADING, 0), "%7s%s %15s %7s %11s  %-*s Image", "Self",
	       error_heading(draft->profile), metric_heading(draft->query->metric), "Total",
	       "Calls", NAME_WIDTH, "Function");
}

static void list_functions(const struct draft *draft)
{
	const struct top_k_row *rows[MAX_ROWS];

	sum_functions(draft, draft->query->search);
	add_function_heading(draft);
	for (size_t i = 0, count = top_k_heaviest(&draft->listing->sums, rows, COUNT_OF(rows));
	     i < count; i++)
		add_function_line(draft, LINE_OF_FUNCTION, rows[i]);
}

/* Sums, for each neighbour of the function, the stacks that have the two next to each other. */
static void sum_neighbours(const struct draft *draft, const struct top_k_row *row, bool of_callers)
{
	const uint64_t *frames = call_key_of(row)->frames;
	uint64_t seen[CALL_MAX_DEPTH];
	size_t count = 0;

	for (size_t callee = 1; callee < call_depth(row); callee++) {
		uint64_t own = frames[callee - !of_callers], other = frames[callee - of_callers];

		if (own != draft->query->function)
			continue;
		add_to_sum(draft, other,
			   (struct listed_sum){
				   .total = is_among(other, seen, count) ? (struct cost){ 0 }
									 : entry_cost(row),
				   .calls = callee + 1 == call_depth(row) ? call_info_of(row)->calls
									  : 0 },
			   true);
		seen[count++] = other;
	}
}

static void list_neighbours(const struct draft *draft, bool of_callers)
{
	const struct top_k_row *rows[MAX_NEIGHBOURS];

	top_k_clear(&draft->listing->sums);
	top_k_for_each(row, &draft->profile->tables[PROFILE_CALLS])
		if (is_wanted(draft, row))
			sum_neighbours(draft, row, of_callers);
	add_heading(draft, "  Total%s %15s       Calls  %s", error_heading(draft->profile),
		    metric_heading(draft->query->metric), of_callers ? "Callers" : "Callees");
	for (size_t i = 0, count = top_k_heaviest(&draft->listing->sums, rows, COUNT_OF(rows));
	     i < count; i++) {
		const struct listed_sum *sum = top_k_value(rows[i]);
		char *line = add_line(draft, LINE_OF_FUNCTION, entry_id(rows[i]));

		append_cost(draft, line, sum->total, draft->whole, NULL);
		append_function(draft, line, sum->calls, entry_id(rows[i]));
	}
}

static void add_path_line(const struct draft *draft, const struct top_k_row *row)
{
	char *line = add_line(draft, LINE_OF_TEXT, 0), text[LABEL_SIZE];

	append_weight(draft, line,
		      profile_row_share(draft->profile, PROFILE_PATHS, row, METRIC_INSTRUCTIONS),
		      row->weight);
	append(line, " %11s  ", grouped(text, path_count(row)));
	append(line, "%.40s", function_label(text, draft->profile, draft->query->function));
	append(line, "%s", path_label(text, draft->profile, row));
}

static void list_paths(const struct draft *draft)
{
	size_t count, shown = 0;
	const struct top_k_row **rows = profile_heaviest(draft->profile, PROFILE_PATHS, 0, &count);

	add_heading(draft, "  Share%s    Instructions       Count  Hot paths%s",
		    error_heading(draft->profile),
		    owner_is_narrow(draft->query->scope) ? " (of all threads and CPUs)" : "");
	for (size_t i = 0; i < count && shown < MAX_PATHS; i++) {
		if (path_key_of(rows[i])->function != draft->query->function)
			continue;
		add_path_line(draft, rows[i]);
		shown++;
	}
	free(rows);
}

static void list_function(const struct draft *draft)
{
	sum_functions(draft, "");
	add_to_sum(draft, draft->query->function, (struct listed_sum){ 0 }, false);
	add_function_heading(draft);
	add_function_line(
		draft, LINE_OF_HEADING,
		top_k_find(&draft->listing->sums, &draft->query->function, sizeof(uint64_t)));
	list_neighbours(draft, true);
	list_neighbours(draft, false);
	list_paths(draft);
}

static void add_code_line(void *draft, const char *line, bool is_heading)
{
	append(add_line(draft, is_heading ? LINE_OF_HEADING : LINE_OF_TEXT, 0), "%s", line);
}

static void list_code(const struct draft *draft)
{
	struct listing *listing = draft->listing;
	struct error error;

	if (annotation_update(&listing->annotation, draft->profile, draft->query->function,
			      &listing->binaries, &listing->sources, &error)) {
		add_heading(draft, "No code to show");
		append(add_line(draft, LINE_OF_TEXT, 0), "%s", error.text);
		return;
	}
	annotation_print(&listing->annotation, draft->profile, false, add_code_line, (void *)draft);
	if (source_text_left_out(&listing->sources, &error))
		append(add_line(draft, LINE_OF_TEXT, 0), "%s", error.text);
	if (owner_is_narrow(draft->query->scope))
		append(listing->lines[0].text, " (of all threads and CPUs)");
}

static int compare_by_cost(const void *left, const void *right, void *draft)
{
	return compare64(weight_of(draft, *(const struct top_k_row *const *)right),
			 weight_of(draft, *(const struct top_k_row *const *)left));
}

static void list_owners(const struct draft *draft, enum profile_table table, enum line_kind kind,
			const char *heading)
{
	struct cost whole = draft->profile->cost;
	char text[LABEL_SIZE];
	size_t count;
	const struct top_k_row **rows = profile_heaviest(draft->profile, table, MAX_ROWS, &count);

	add_heading(draft, "  Share%s %15s  %s", error_heading(draft->profile),
		    metric_heading(draft->query->metric), heading);

	char *line = add_line(draft, kind, (uint32_t)OWNER_ANY);

	append_weight(draft, line,
		      (struct share){ .value = cost_in(whole, draft->query->metric) > 0 },
		      cost_in(whole, draft->query->metric));
	append(line, "  all");
	if (rows && draft->query->metric != draft->profile->metric)
		qsort_r(rows, count, sizeof(const struct top_k_row *), compare_by_cost,
			(void *)draft);
	for (size_t i = 0; rows && i < count; i++) {
		struct owner owner = entry_owner(rows[i]);
		int32_t id = kind == LINE_OF_CPU      ? owner.cpu
			     : kind == LINE_OF_THREAD ? owner.tid
						      : owner.pid;

		line = add_line(draft, kind, (uint32_t)id);
		append_cost(draft, line, entry_cost(rows[i]), whole, NULL);
		append(line, "  %s", owner_label(text, draft->profile, owner));
	}
	free(rows);
}

static void list_loss(const struct draft *draft)
{
	struct totals totals = profile_totals(draft->profile);
	char text[GROUPED_SIZE];

	add_heading(draft, "          Count  Loss");
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (totals.loss[cause])
			append(add_line(draft, LINE_OF_TEXT, 0), "%15s  %s",
			       grouped(text, totals.loss[cause]), loss_descriptions[cause].meaning);
	for (size_t bit = 0; bit < SHORTFALL_KINDS; bit++)
		if (totals.coverage.shortfalls >> bit & 1)
			append(add_line(draft, LINE_OF_TEXT, 0), "%15s  %s", "",
			       shortfall_descriptions[bit].meaning);
	add_heading(draft, "Warnings");
	top_k_for_each(row, &draft->profile->tables[PROFILE_WARNINGS])
		append(add_line(draft, LINE_OF_TEXT, 0), "%s", entry_text(row));
}

static void summarise_scope(const struct draft *draft, char *line)
{
	const struct owner *owner = &draft->query->scope;
	uint64_t windows = draft->period->windows;
	char text[GROUPED_SIZE];

	append(line, "%s %s", grouped(text, cost_in(draft->whole, draft->query->metric)),
	       draft->query->metric == METRIC_CYCLES ? "cycles" : "instructions");
	if (windows && draft->query->period == PERIOD_LAST)
		append(line, " in the last window");
	else if (windows)
		append(line, " in %" PRIu64 " window%s", windows, windows == 1 ? "" : "s");
	if (owner->pid != OWNER_ANY)
		append(line, "   process %" PRId32, owner->pid);
	if (owner->tid != OWNER_ANY)
		append(line, "   thread %" PRId32, owner->tid);
	if (owner->cpu != OWNER_ANY)
		append(line, "   CPU %" PRId32, owner->cpu);
	if (*draft->query->search)
		append(line, "   names with \"%s\"", draft->query->search);
	if (*draft->period->mark)
		append(line, "   test now: %s", draft->period->mark);
}

static void summarise_health(const struct draft *draft, char *line)
{
	const struct profile *profile = draft->profile;
	struct totals totals = profile_totals(draft->profile);
	const struct retired *retired = &totals.coverage.retired;
	struct ratio coverage = profile_coverage(profile);
	bool has_any = false;

	if (profile->live_ns)
		append(line, "coverage %.1f%%   agent load %.1f%%",
		       percent_of(coverage.part, coverage.whole),
		       percent_of(profile->agent_cpu_ns, profile->live_ns));
	else
		append(line, "coverage n/a   agent load n/a");
	if (coverage_has(&totals.coverage, FIGURE_USER | FIGURE_KERNEL))
		append(line, "   kernel %.0f%%",
		       percent_of(retired->kernel, retired->user + retired->kernel));
	if (profile->tables[PROFILE_WARNINGS].count)
		append(line, "   warnings %" PRIu32, profile->tables[PROFILE_WARNINGS].count);
	append(line, "   loss");
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
		if (!totals.loss[cause])
			continue;
		append(line, "%s %s %" PRIu64, has_any ? "," : ":", loss_descriptions[cause].name,
		       totals.loss[cause]);
		has_any = true;
		draft->listing->has_loss |= loss_descriptions[cause].affects_totals;
	}
	append(line, "%s", has_any ? "" : ": none");
}

void listing_build(struct listing *listing, const struct model *model, const struct query *query)
{
	const struct period *period = model_period(model, query->period);
	struct draft draft = { listing, query, period, .profile = &period->profile };

	top_k_for_each(row, &period->profile.tables[PROFILE_OWNERS])
		if (owner_is_within(entry_owner(row), query->scope))
			cost_add(&draft.whole, entry_cost(row));
	if (!owner_is_narrow(query->scope))
		draft.whole = period->profile.cost;
	listing->count = 0;
	listing->has_loss = false;
	memset(listing->summary, 0, sizeof(listing->summary));
	summarise_scope(&draft, listing->summary[0]);
	summarise_health(&draft, listing->summary[1]);
	if (query->page == PAGE_FUNCTIONS)
		list_functions(&draft);
	else if (query->page == PAGE_FUNCTION)
		list_function(&draft);
	else if (query->page == PAGE_CODE)
		list_code(&draft);
	else if (query->page == PAGE_PROCESSES)
		list_owners(&draft, PROFILE_PROCESSES, LINE_OF_PROCESS, "Process");
	else if (query->page == PAGE_THREADS)
		list_owners(&draft, PROFILE_THREADS, LINE_OF_THREAD, "Thread");
	else if (query->page == PAGE_CPUS)
		list_owners(&draft, PROFILE_CPUS, LINE_OF_CPU, "CPU");
	else
		list_loss(&draft);
}
