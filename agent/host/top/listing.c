#include "agent/host/top/listing.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "agent/view/table.h"
#include "decode/base/bytes.h"
#include "decode/base/utf8.h"

#define SUMS_BYTES (16 * MIB)

enum { NAME_WIDTH = 28, MAX_NEIGHBOURS = 200, MAX_PATHS = 20 };

struct sum {
	uint64_t self, total, calls;
};

/* One page in the making. */
struct draft {
	struct listing *listing;
	const struct query *query;
	const struct period *period;
	const struct profile *profile;
	uint64_t instructions; /* that the filter lets through */
};

int listing_init(struct listing *listing, struct error *error)
{
	*listing = (struct listing){ .lines = calloc(LISTING_MAX_LINES, sizeof(*listing->lines)) };
	return !listing->lines || top_k_init(&listing->sums, SUMS_BYTES)
		       ? fail(error, "out of memory")
		       : 0;
}

void listing_fini(struct listing *listing)
{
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

static void add_heading(const struct draft *draft, const char *text)
{
	if (draft->listing->count)
		add_line(draft, LINE_OF_TEXT, 0);
	append(add_line(draft, LINE_OF_HEADING, 0), "%s", text);
}

static void append_weight(char *line, uint64_t instructions, uint64_t whole)
{
	char text[GROUPED_SIZE];

	append(line, "%6.2f%% %15s", percent_of(instructions, whole), grouped(text, instructions));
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
	const struct owner_key *owner = top_k_key(row);

	return owner_filter_accepts(&draft->query->owner, owner->pid, owner->cpu);
}

static void add_to_sum(const struct draft *draft, uint64_t id, struct sum part, bool by_total)
{
	struct sum *sum = top_k_value(top_k_add(&draft->listing->sums, &id, sizeof(id),
						sizeof(*sum), by_total ? part.total : part.self));

	sum->self += part.self;
	sum->total += part.total;
	sum->calls += part.calls;
}

static bool is_among(uint64_t id, const uint64_t *frames, size_t count)
{
	while (count && frames[count - 1] != id)
		count--;
	return count;
}

/* A function that is on a stack twice has its instructions once. */
static void sum_functions(const struct draft *draft)
{
	bool is_filtered = owner_filter_is_set(&draft->query->owner);
	bool by_total = draft->query->sorts_by_total;

	top_k_clear(&draft->listing->sums);
	top_k_for_each(row, &draft->period->stacks) {
		const uint64_t *frames = stack_frames(row);
		size_t depth = is_wanted(draft, row) ? stack_depth(row) : 0;

		for (size_t i = 0; i < depth; i++) {
			struct sum part = { .total = is_among(frames[i], frames, i) ? 0
										    : row->weight };

			if (i + 1 == depth) {
				part.self = is_filtered ? row->weight : 0;
				part.calls = load64(top_k_value(row));
			}
			add_to_sum(draft, frames[i], part, by_total);
		}
	}
	if (is_filtered)
		return;
	/* These stay exact for longer than the stacks, which are many more. */
	top_k_for_each(row, &draft->profile->tables[PROFILE_FUNCTIONS])
		if (row->weight)
			add_to_sum(draft, row->data[0], (struct sum){ .self = row->weight },
				   by_total);
}

static void add_function_line(const struct draft *draft, enum line_kind kind,
			      const struct top_k_row *row)
{
	const struct sum *sum = top_k_value(row);
	char *line = add_line(draft, kind, row->data[0]);

	append_weight(line, sum->self, draft->instructions);
	append(line, " %6.2f%%", percent_of(max64(sum->total, sum->self), draft->instructions));
	append_function(draft, line, sum->calls, row->data[0]);
}

static void add_function_heading(const struct draft *draft)
{
	append(add_line(draft, LINE_OF_HEADING, 0), "%7s %15s %7s %11s  %-*s Image", "Self",
	       "Instructions", "Total", "Calls", NAME_WIDTH, "Function");
}

static void list_functions(const struct draft *draft)
{
	const struct top_k_row *rows[LISTING_MAX_LINES - 1];

	sum_functions(draft);
	add_function_heading(draft);
	for (size_t i = 0, count = top_k_heaviest(&draft->listing->sums, rows, COUNT_OF(rows));
	     i < count; i++)
		add_function_line(draft, LINE_OF_FUNCTION, rows[i]);
}

/* Sums, for each neighbour of the function, the stacks that have the two next to each other. */
static void sum_neighbours(const struct draft *draft, const struct top_k_row *row, bool of_callers)
{
	const uint64_t *frames = stack_frames(row);
	uint64_t seen[CALL_MAX_DEPTH];
	size_t count = 0;

	for (size_t callee = 1; callee < stack_depth(row); callee++) {
		uint64_t own = frames[callee - !of_callers], other = frames[callee - of_callers];

		if (own != draft->query->function)
			continue;
		add_to_sum(draft, other,
			   (struct sum){ .total = is_among(other, seen, count) ? 0 : row->weight,
					 .calls = callee + 1 == stack_depth(row)
							  ? load64(top_k_value(row))
							  : 0 },
			   true);
		seen[count++] = other;
	}
}

static void list_neighbours(const struct draft *draft, bool of_callers)
{
	const struct top_k_row *rows[MAX_NEIGHBOURS];

	top_k_clear(&draft->listing->sums);
	top_k_for_each(row, &draft->period->stacks)
		if (is_wanted(draft, row))
			sum_neighbours(draft, row, of_callers);
	add_heading(draft, of_callers ? "  Total    Instructions       Calls  Callers"
				      : "  Total    Instructions       Calls  Callees");
	for (size_t i = 0, count = top_k_heaviest(&draft->listing->sums, rows, COUNT_OF(rows));
	     i < count; i++) {
		const struct sum *sum = top_k_value(rows[i]);
		char *line = add_line(draft, LINE_OF_FUNCTION, rows[i]->data[0]);

		append_weight(line, sum->total, draft->instructions);
		append_function(draft, line, sum->calls, rows[i]->data[0]);
	}
}

static void add_path_line(const struct draft *draft, const struct top_k_row *row)
{
	const struct span *blocks = ((const struct path_key *)top_k_key(row))->blocks;
	const struct span *end = blocks + path_length(row);
	char *line = add_line(draft, LINE_OF_TEXT, 0), text[GROUPED_SIZE];

	append_weight(line, row->weight, draft->profile->instructions);
	append(line, " %11s  ", grouped(text, load64(top_k_value(row))));
	for (const struct span *first = blocks, *last; first < end; first = last + 1) {
		for (last = first; last + 1 < end && last[1].start == last->end;)
			last++;
		append(line, "%s0x%" PRIx64 "-0x%" PRIx64, first == blocks ? "" : " > ",
		       first->start, last->end);
	}
}

static void list_paths(const struct draft *draft)
{
	size_t count, shown = 0;
	const struct top_k_row **rows = profile_heaviest(draft->profile, PROFILE_PATHS, 0, &count);

	add_heading(draft, owner_filter_is_set(&draft->query->owner)
				   ? "  Share    Instructions       Count  Hot paths (of all "
				     "processes and CPUs)"
				   : "  Share    Instructions       Count  Hot paths");
	for (size_t i = 0; i < count && shown < MAX_PATHS; i++) {
		if (((const struct path_key *)top_k_key(rows[i]))->function !=
		    draft->query->function)
			continue;
		add_path_line(draft, rows[i]);
		shown++;
	}
	free(rows);
}

static void list_function(const struct draft *draft)
{
	sum_functions(draft);
	add_to_sum(draft, draft->query->function, (struct sum){ 0 }, false);
	add_function_heading(draft);
	add_function_line(
		draft, LINE_OF_HEADING,
		top_k_find(&draft->listing->sums, &draft->query->function, sizeof(uint64_t)));
	list_neighbours(draft, true);
	list_neighbours(draft, false);
	list_paths(draft);
}

static void list_owners(const struct draft *draft, enum profile_table table, enum line_kind kind)
{
	uint64_t whole = draft->profile->instructions;
	size_t count;
	const struct top_k_row **rows =
		profile_heaviest(draft->profile, table, LISTING_MAX_LINES - 2, &count);

	add_heading(draft, kind == LINE_OF_CPU ? "  Share    Instructions  CPU"
					       : "  Share    Instructions  Process");

	char *line = add_line(draft, kind, FILTER_ANY);

	append_weight(line, whole, whole);
	append(line, "  all");
	for (size_t i = 0; i < count; i++) {
		uint32_t id = load32(top_k_key(rows[i]));

		line = add_line(draft, kind, id);
		append_weight(line, rows[i]->weight, whole);
		append(line, "  %" PRId32 " %s", (int32_t)id,
		       kind == LINE_OF_CPU ? "" : (const char *)top_k_value(rows[i]));
	}
	free(rows);
}

static struct totals totals_of(const struct period *period)
{
	struct totals totals = profile_totals(&period->profile);

	totals.loss[LOSS_FOLDED_ROWS] += period->stacks.folded_rows + period->owners.folded_rows;
	return totals;
}

static void list_loss(const struct draft *draft)
{
	struct totals totals = totals_of(draft->period);
	char text[GROUPED_SIZE];

	add_heading(draft, "          Count  Loss");
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (totals.loss[cause])
			append(add_line(draft, LINE_OF_TEXT, 0), "%15s  %s",
			       grouped(text, totals.loss[cause]), loss_descriptions[cause].meaning);
	add_heading(draft, "Warnings");
	top_k_for_each(row, &draft->profile->tables[PROFILE_WARNINGS])
		append(add_line(draft, LINE_OF_TEXT, 0), "%s", (const char *)top_k_key(row));
}

static void summarise_scope(const struct draft *draft, char *line)
{
	const struct owner_filter *owner = &draft->query->owner;
	uint64_t windows = draft->period->windows;
	char text[GROUPED_SIZE];

	append(line, "%s instructions", grouped(text, draft->instructions));
	if (windows && draft->query->period == PERIOD_LAST)
		append(line, " in the last window");
	else if (windows)
		append(line, " in %" PRIu64 " window%s", windows, windows == 1 ? "" : "s");
	if (owner->pid != FILTER_ANY)
		append(line, "   process %" PRId32, (int32_t)owner->pid);
	if (owner->cpu != FILTER_ANY)
		append(line, "   CPU %" PRId32, (int32_t)owner->cpu);
	if (*draft->period->mark)
		append(line, "   test now: %s", draft->period->mark);
}

static void summarise_health(const struct draft *draft, char *line)
{
	const struct profile *profile = draft->profile;
	struct totals totals = totals_of(draft->period);
	bool has_any = false;

	if (profile->live_ns)
		append(line, "coverage %.1f%%   agent load %.1f%%",
		       percent_of(profile->traced_ns, profile->live_ns),
		       percent_of(profile->agent_cpu_ns, profile->live_ns));
	else
		append(line, "coverage n/a   agent load n/a");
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
	struct draft draft = { listing, query, period, &period->profile, period->owners.total };

	top_k_for_each(row, &period->owners)
		draft.instructions -= is_wanted(&draft, row) ? 0 : row->weight;
	listing->count = 0;
	listing->has_loss = false;
	memset(listing->summary, 0, sizeof(listing->summary));
	summarise_scope(&draft, listing->summary[0]);
	summarise_health(&draft, listing->summary[1]);
	if (query->page == PAGE_FUNCTIONS)
		list_functions(&draft);
	else if (query->page == PAGE_FUNCTION)
		list_function(&draft);
	else if (query->page == PAGE_PROCESSES)
		list_owners(&draft, PROFILE_PROCESSES, LINE_OF_PROCESS);
	else if (query->page == PAGE_CPUS)
		list_owners(&draft, PROFILE_CPUS, LINE_OF_CPU);
	else
		list_loss(&draft);
}
