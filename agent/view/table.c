#include "agent/view/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agent/view/cpi.h"
#include "agent/view/diagnosis.h"
#include "agent/view/path_table.h"
#include "agent/view/table_cells.h"
#include "agent/view/timing_table.h"
#include "decode/base/bytes.h"
#include "decode/base/utf8.h"
#include "decode/decoder.h"

enum { NAME_WIDTH = 32, HOT_CALLS = 5, HOT_CALL_WIDTH = 100 };

static void write_cycles(FILE *to, const struct profile *profile)
{
	uint64_t instructions = cpi_instructions(profile, profile->cost);
	char cycles[GROUPED_SIZE];

	fprintf(to, "%s cycles, %.2f for each instruction", grouped(cycles, profile->cost.cycles),
		instructions ? (double)profile->cost.cycles / (double)instructions : 0);
	if (cpi_is_partial(profile))
		fprintf(to, " of the %.1f%% that have cycle counts",
			percent_of(instructions, profile->cost.instructions));
	fputc('\n', to);
}

static void write_retired(FILE *to, const struct coverage *coverage)
{
	const struct retired *retired = &coverage->retired;
	char number[GROUPED_SIZE];

	fprintf(to, "The cores ran %s instructions in user space", grouped(number, retired->user));
	if (coverage_has(coverage, FIGURE_KERNEL))
		fprintf(to, " and %s in the kernel (%.1f%% of all)",
			grouped(number, retired->kernel),
			percent_of(retired->kernel, retired->user + retired->kernel));
	fputc('\n', to);
}

/* From this part of all on, the kernel's work is worth a look. */
#define NOTABLE_KERNEL_PERCENT 5.0

static void write_kernel_hint(FILE *to, const struct profile *profile,
			      const struct coverage *coverage)
{
	const struct retired *retired = &coverage->retired;

	if (!coverage_has(coverage, FIGURE_AUDIT) || profile->cost.instructions > coverage->counted)
		return;
	if (!coverage_has(coverage, FIGURE_KERNEL))
		fputs("The kernel's part is unknown; to count it, run as root\n", to);
	else if (percent_of(retired->kernel, retired->user + retired->kernel) >=
		 NOTABLE_KERNEL_PERCENT)
		fputs("The shares are of user space; to see inside the kernel, run with --all-user "
		      "--all-kernel\n",
		      to);
}

/* A part is never rounded up to the whole. */
static void write_percent(FILE *to, struct ratio ratio)
{
	double percent = percent_of(ratio.part, ratio.whole);

	if (ratio.part < ratio.whole && percent > 99.9)
		percent = 99.9;
	fprintf(to, "%.*f%%", percent < 0.1 ? 3 : percent < 1 ? 2 : 1, percent);
}

static void write_coverage(FILE *to, const struct profile *profile)
{
	fputs("The counts cover ", to);
	if (profile_estimates_coverage(profile)) {
		struct ratio own = profile_coverage(profile);

		fputs(own.whole ? "an estimated " : "an unknown part", to);
		if (own.whole)
			write_percent(to, own);
		fputs(" of this scope, and the run's cover ", to);
	}
	write_percent(to, profile_run_coverage(profile));
	fprintf(to, " of the execution%s\n",
		profile_is_sampled(profile)
			? "; shares are estimates for all of it, with 95% intervals"
			: "");
}

static void write_audit(FILE *to, const struct profile *profile, const struct totals *totals)
{
	char number[GROUPED_SIZE];

	if (coverage_has(&totals->coverage, FIGURE_USER))
		write_retired(to, &totals->coverage);
	write_kernel_hint(to, profile, &totals->coverage);
	if (coverage_has(&totals->coverage, FIGURE_SYSTEM_CALLS) && totals_are_complete(totals))
		fprintf(to, "%s system calls\n", grouped(number, totals->coverage.system_calls));
	if (profile->live_ns && !coverage_has(&profile->totals.coverage, FIGURE_AUDIT))
		fputs("Not audited: no instruction counter covers all that was traced, as with a "
		      "set-ID program, a filter, dropped records or no PMU driver\n",
		      to);
}

/* Coverage by time does not show what was lost while tracing was on, as in an overflow. */
static bool lacks_an_unknown_part(const struct totals *totals)
{
	struct totals loss_alone = *totals;

	loss_alone.coverage.shortfalls &= SHORTFALL_CUT_OFF;
	return totals->coverage.ran && totals->coverage.covered >= totals->coverage.ran &&
	       !coverage_has(&totals->coverage, FIGURE_AUDIT) && !totals_are_complete(&loss_alone);
}

static void write_totals(FILE *to, const struct profile *profile)
{
	struct totals totals = profile_totals(profile);
	char instructions[GROUPED_SIZE], bytes[GROUPED_SIZE];
	struct ratio whole_stacks = profile_whole_stacks(profile);
	struct error reason;

	fprintf(to,
		"%s instructions from %s bytes of trace (fast engine %.1f%%, OpenCSD %s %.1f%%)\n",
		grouped(instructions, profile->cost.instructions),
		grouped(bytes, totals.trace_bytes),
		percent_of(totals.by_engine[ENGINE_FAST], profile->cost.instructions),
		*totals.opencsd ? totals.opencsd : decoder_opencsd_version(),
		percent_of(totals.by_engine[ENGINE_OPENCSD], profile->cost.instructions));
	if (profile->cost.cycles)
		write_cycles(to, profile);
	write_audit(to, profile, &totals);
	if (lacks_an_unknown_part(&totals))
		fputs("The counts lack an unknown part of the execution\n", to);
	else if (totals.coverage.ran)
		write_coverage(to, profile);
	if (profile->live_ns)
		fprintf(to, "Tracing %s %.1f%% of %.*f s; the agent used %.1f%% of a core\n",
			totals.coverage.ran || totals_are_complete(&totals) ? "was on for"
									    : "covered",
			percent_of(profile->traced_ns, profile->live_ns),
			profile->live_ns < NS_PER_SECOND ? 3 : 1,
			(double)profile->live_ns / (double)NS_PER_SECOND,
			percent_of(profile->agent_cpu_ns, profile->live_ns));
	if (profile->in_calls)
		fprintf(to, "%.1f%% of the instructions have a whole call stack\n",
			percent_of(whole_stacks.part, whole_stacks.whole));
	if (totals.coverage.command.status)
		fprintf(to, "The command failed, with status %u\n", totals.coverage.command.status);
	if (totals.coverage.test_command.status)
		fprintf(to, "A test's command failed, with status %u\n",
			totals.coverage.test_command.status);
	if (diagnosis_check_complete(profile, &reason))
		fprintf(to, "Incomplete: %s\n", reason.text);
}

static void write_loss(FILE *to, const struct profile *profile)
{
	struct totals totals = profile_totals(profile);
	char text[GROUPED_SIZE];
	bool has_any = false;

	for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
		if (!totals.loss[cause])
			continue;
		fprintf(to, "%s%23s  %s\n", has_any ? "" : "\nLoss:\n",
			grouped(text, totals.loss[cause]), loss_descriptions[cause].meaning);
		has_any = true;
	}
	top_k_for_each(row, &profile->tables[PROFILE_IMAGES]) {
		const struct image_info *image = image_info_of(row);

		if (!image->undecoded)
			continue;
		fprintf(to, "%23s  jumps not followed into ", grouped(text, image->undecoded));
		table_put_name(to, image->path, 0);
		fputc('\n', to);
	}
	if (!has_any && !totals.coverage.shortfalls)
		fprintf(to, "\nNo loss.\n");
}

static void write_heading(FILE *to, const struct profile *profile, const char *heading)
{
	fprintf(to, "\n  Share%s %15s  %s%s\n", error_heading(profile),
		metric_heading(profile->metric), profile->cost.cycles ? "   CPI  " : "", heading);
}

static void write_cost(FILE *to, const struct profile *profile, struct share share,
		       struct cost cost)
{
	uint64_t instructions = cpi_instructions(profile, cost);

	table_put_weight(to, profile, share, cost_in(cost, profile->metric));
	if (profile->cost.cycles && instructions)
		fprintf(to, "%6.2f  ", (double)cost.cycles / (double)instructions);
	else if (profile->cost.cycles)
		fprintf(to, "%6s  ", "-");
}

static void write_row(FILE *to, const struct profile *profile, enum profile_table table,
		      const struct top_k_row *row)
{
	char text[LABEL_SIZE];

	write_cost(to, profile, profile_row_share(profile, table, row, profile->metric),
		   entry_cost(row));
	if (table == PROFILE_FUNCTIONS) {
		table_put_name(to, function_info_of(row)->name, NAME_WIDTH);
		fputs("  ", to);
		table_put_name(to, profile_image(profile, function_info_of(row)->image)->path, 0);
	} else if (table == PROFILE_MARKS) {
		table_put_name(to, entry_text(row), 0);
	} else {
		table_put_name(to, owner_label(text, profile, entry_owner(row)), 0);
	}
	fputc('\n', to);
}

static int write_list(FILE *to, const struct profile *profile, enum profile_table table,
		      const char *heading, uint64_t top)
{
	size_t count;
	const struct top_k_row **rows = profile_heaviest(profile, table, top, &count);
	struct cost left = profile->cost;

	if (!rows)
		return -1;
	write_heading(to, profile, heading);
	for (size_t i = 0; i < count && (rows[i]->weight || table == PROFILE_MARKS); i++) {
		write_row(to, profile, table, rows[i]);
		cost_take(&left, entry_cost(rows[i]));
	}
	if (cost_in(left, profile->metric)) {
		write_cost(to, profile, profile_share(profile, left, profile->metric), left);
		fprintf(to, "(%s)\n", table == PROFILE_MARKS ? "unmarked" : "others");
	}
	table_put_error_bound(to, profile, table);
	free(rows);
	return 0;
}

/* As many of the innermost frames as fit a line, and always the last two. */
static void write_frames(FILE *to, const struct profile *profile, const struct top_k_row *row)
{
	const struct call_key *call = call_key_of(row);
	char text[LABEL_SIZE];
	size_t first = call_depth(row);

	for (size_t width = 0; first; first--) {
		width += strlen(function_label(text, profile, call->frames[first - 1])) +
			 strlen(" > ");
		if (width > HOT_CALL_WIDTH && first + 2 <= call_depth(row))
			break;
	}
	if (call->owner.tid != OWNER_ANY) {
		table_put_name(to, owner_label(text, profile, call->owner), 0);
		fputs(": ", to);
	}
	fputs(first ? "... > " : "", to);
	for (size_t i = first; i < call_depth(row); i++) {
		table_put_name(to, function_label(text, profile, call->frames[i]), 0);
		fputs(i + 1 < call_depth(row) ? " > " : "\n", to);
	}
}

static void write_hot_calls(FILE *to, const struct profile *profile, uint64_t top)
{
	size_t count;
	const struct top_k_row **rows = profile_heaviest(
		profile, PROFILE_CALLS, min64(HOT_CALLS, top ? top : HOT_CALLS), &count);

	if (count)
		write_heading(to, profile, "Hottest call paths");
	for (size_t i = 0; i < count && rows[i]->weight; i++) {
		write_cost(to, profile,
			   profile_row_share(profile, PROFILE_CALLS, rows[i], profile->metric),
			   entry_cost(rows[i]));
		write_frames(to, profile, rows[i]);
	}
	free(rows);
}

static int write_overview(FILE *to, const struct profile *profile, uint64_t top)
{
	const struct top_k *tables = profile->tables;

	if (write_list(to, profile, PROFILE_FUNCTIONS, "Function                          Image",
		       top))
		return -1;
	write_hot_calls(to, profile, top);
	return (tables[PROFILE_PROCESSES].count > 1 &&
		write_list(to, profile, PROFILE_PROCESSES, "Process", top)) ||
	       (tables[PROFILE_THREADS].count > tables[PROFILE_PROCESSES].count &&
		write_list(to, profile, PROFILE_THREADS, "Thread", top)) ||
	       (tables[PROFILE_CPUS].count > 1 &&
		write_list(to, profile, PROFILE_CPUS, "CPU", top)) ||
	       (tables[PROFILE_MARKS].count && write_list(to, profile, PROFILE_MARKS, "Test", 0));
}

int table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		struct error *error)
{
	write_totals(to, profile);
	if (profile->cost.instructions && view_shows(settings, VIEW_FUNCTIONS) &&
	    write_overview(to, profile, settings->top))
		return fail(error, "out of memory");
	if (profile->cost.instructions && path_table_write(to, profile, settings, error))
		return -1;
	if (view_shows(settings, VIEW_FUNCTIONS) &&
	    timing_table_write(to, profile, settings, error))
		return -1;
	write_loss(to, profile);
	return 0;
}
