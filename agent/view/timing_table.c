#include "agent/view/timing_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agent/view/incident.h"
#include "agent/view/table_cells.h"

enum { BAR_WIDTH = 40, MAX_BARS = 16, AWAY_ROWS = 5, LAST_BRANCHES = 16 };

typedef const char *number_label(char text[GROUPED_SIZE], uint64_t value);

static void write_quantiles(FILE *to, const char *what, const struct histogram *histogram,
			    number_label *label)
{
	char median[GROUPED_SIZE], high[GROUPED_SIZE], max[GROUPED_SIZE];

	if (histogram->count)
		fprintf(to, "  %-12s %14s %14s %14s\n", what,
			label(median, histogram_quantile(histogram, 500)),
			label(high, histogram_quantile(histogram, 990)),
			label(max, histogram->max));
}

static uint64_t count_between(const struct histogram *histogram, unsigned first, unsigned end)
{
	uint64_t count = 0;

	for (; first < end && first < HISTOGRAM_BUCKETS; first++)
		count += histogram->buckets[first];
	return count;
}

/* A bar grows with the logarithm of its count, so that one call in 10,000 still shows. */
static void write_histogram(FILE *to, const struct histogram *histogram, number_label *label)
{
	char start[GROUPED_SIZE], text[GROUPED_SIZE];
	unsigned first = 0, end = HISTOGRAM_BUCKETS, step = 1;

	while (first < end && !histogram->buckets[first])
		first++;
	while (end > first && !histogram->buckets[end - 1])
		end--;
	while (end - first / step * step > step * MAX_BARS)
		step *= 2;
	fprintf(to, "  %12s %14s\n", "From", "Calls");
	for (first -= first % step; first < end; first += step) {
		uint64_t count = count_between(histogram, first, first + step);
		int length = count ? BAR_WIDTH * (64 - __builtin_clzll(count)) /
					     (64 - __builtin_clzll(histogram->count))
				   : 0;

		fprintf(to, "  %12s %14s%s%.*s\n", label(start, histogram_bucket_start(first)),
			grouped(text, count), count ? "  " : "", count ? length + !length : 0,
			"########################################");
	}
}

static void write_latency(FILE *to, const struct latency *latency)
{
	uint64_t calls = latency_calls(latency), all = latency_all_calls(latency);
	char text[GROUPED_SIZE];

	fputs("\nLatency of ", to);
	table_put_name(to, latency->name, 0);
	fprintf(to, ": %s calls", grouped(text, calls));
	if (latency->cut)
		fprintf(to, ", and %s more that a gap cut", grouped(text, latency->cut));
	if (latency->counts.facts & WATCH_MISSED)
		fputs("; an unknown number came before the probes were in", to);
	else if (!all && latency->may_lack_entries && !(latency->counts.facts & WATCH_PROBED))
		fputs("; more may have come in what was not counted", to);
	if (calls < all)
		fprintf(to, "; %s%.1f%% of all calls were watched",
			latency->entries.untraced > 0 ? "about " : "",
			percent_of(calls, all) > 99.9 ? 99.9 : percent_of(calls, all));
	fputc('\n', to);
	if (latency->counts.probed)
		fprintf(to,
			"  Probes saw %s of them. Each enters the kernel twice, and its time has "
			"about one entry\n",
			grouped(text, latency->counts.probed));
	if (!calls)
		return;
	if (latency->ns.count && latency->ns.count < calls)
		fprintf(to, "  %s have a time\n", grouped(text, latency->ns.count));
	fprintf(to, "  %12s %14s %14s %14s\n", "", "Median", "99%", "Maximum");
	write_quantiles(to, "Time", &latency->ns, duration_label);
	write_quantiles(to, "Cycles", &latency->cycles, grouped);
	write_quantiles(to, "Instructions", &latency->instructions, grouped);
	if (latency->ns.count)
		write_histogram(to, &latency->ns, duration_label);
	else
		write_histogram(to, &latency->instructions, grouped);
}

static void write_away(FILE *to, const struct profile *profile,
		       const struct view_settings *settings)
{
	const struct top_k_row *rows[AWAY_ROWS];
	size_t count = top_k_heaviest(&profile->tables[PROFILE_AWAY], rows,
				      view_limit(settings, AWAY_ROWS));
	char time[GROUPED_SIZE], times[GROUPED_SIZE];

	if (count)
		fprintf(to, "\n%10s %12s  %-12s Left from\n", "Time away", "Times", "Reason");
	for (size_t i = 0; i < count; i++) {
		const struct away_info *away = away_info_of(rows[i]);

		fprintf(to, "%10s %12s  %-12s ", duration_label(time, rows[i]->weight),
			grouped(times, away->count), away_names[away->kind]);
		table_put_name(to, away->function, 0);
		fputc('\n', to);
	}
}

static bool has_no_trace(const struct incident_row *incident)
{
	return incident->is_truncated && !incident->instructions && !incident->is_wake_up;
}

/* For a slow call, what took the extra time, if anything stands out; otherwise where it was. */
static void write_cause(FILE *to, const struct incident_row *incident,
			const struct ranking *ranking)
{
	char text[LABEL_SIZE];
	size_t longest = AWAY_NOT + 1;

	for (size_t kind = longest; kind < AWAY_KINDS; kind++)
		longest = incident->away_ns[kind] > incident->away_ns[longest] ? kind : longest;
	if (incident->signal)
		fprintf(to, " (%s)", strsignal(incident->signal));
	if (incident->kind != INCIDENT_SLOW_CALL && incident->depth) {
		fputs(": in ", to);
		table_put_name(to,
			       incident_label(text, incident, incident->stack[incident->depth - 1]),
			       0);
		return;
	}

	bool was_away = incident_away_ns(incident) > incident->duration_ns / 4;
	const struct named_function *cause = ranking->unusual_call;

	if (!cause && !was_away && ranking->count &&
	    incident_is_unusual(incident, ranking, ranking->functions))
		cause = &ranking->functions->own->function;
	if (was_away)
		fprintf(to, ": %s", incident->is_wake_up ? "woken" : away_names[longest]);
	if (was_away && incident->thread_count &&
	    incident->threads->ns > incident->duration_ns / 4) {
		fputs(", while the CPU ran ", to);
		table_put_name(to, incident->threads->comm, 0);
	}
	if (has_no_trace(incident))
		fputs("; no trace of it was kept", to);
	if (cause) {
		fputs(was_away ? ", and ran " : ": ran ", to);
		table_put_name(to, named_function_label(text, sizeof(text), cause), 0);
	}
}

static int write_incidents(FILE *to, const struct profile *profile, struct error *error)
{
	const struct timings *timings = &profile->timings;
	char duration[GROUPED_SIZE], away[GROUPED_SIZE], instructions[GROUPED_SIZE];

	if (timings->incident_count)
		fprintf(to, "\nIncident   Duration       Away  Instructions   Thread  Trigger\n");
	for (size_t i = 0; i < timings->incident_count; i++) {
		const struct incident_row *incident = timings->incidents[i];
		struct ranking ranking;

		if (incident_rank(&ranking, profile, incident, error))
			return -1;
		fprintf(to, "%8zu %10s %10s %13s %8" PRId32 "  ", i + 1,
			incident->is_timed ? duration_label(duration, incident->duration_ns) : "-",
			incident->is_timed &&
					(incident_away_ns(incident) || !has_no_trace(incident))
				? duration_label(away, incident_away_ns(incident))
				: "-",
			grouped(instructions, incident->instructions), incident->tid);
		table_put_name(to, incident->trigger, 0);
		write_cause(to, incident, &ranking);
		fputc('\n', to);
		free(ranking.functions);
	}
	return 0;
}

int timing_table_write(FILE *to, const struct profile *profile,
		       const struct view_settings *settings, struct error *error)
{
	const struct timings *timings = &profile->timings;

	for (size_t i = 0; i < timings->latency_count; i++)
		write_latency(to, timings->latencies[i]);
	write_away(to, profile, settings);
	if (!(profile->detail & DETAIL_WORST_INCIDENT) || !timings->incident_count)
		return write_incidents(to, profile, error);
	fputc('\n', to);
	if (timings->dropped_incidents)
		fprintf(to, "The worst of %" PRIu64 " incidents; a recording has the others.\n",
			timings->dropped_incidents + 1);
	return incident_table_write(to, profile, timings->incidents[0], settings->top, error);
}

static void write_thread_name(FILE *to, int32_t tid, const char *comm)
{
	if (tid)
		fprintf(to, "%" PRId32 " ", tid);
	table_put_name(to, tid ? comm : "an interrupt", 0);
}

static void write_names(FILE *to, const struct incident_row *incident, const uint16_t *indexes,
			size_t count, const char *separator)
{
	char text[LABEL_SIZE];

	for (size_t i = 0; i < count; i++) {
		fputs(i ? separator : "", to);
		table_put_name(to, incident_label(text, incident, indexes[i]), 0);
	}
	fputc('\n', to);
}

static void write_stack(FILE *to, const struct incident_row *incident, const uint16_t *stack,
			size_t depth, bool is_whole)
{
	fputs(!depth ? "Stack: not known" : is_whole ? "Stack: " : "Stack: ... > ", to);
	write_names(to, incident, stack, depth, " > ");
}

static void write_waits(FILE *to, const struct incident_row *incident)
{
	const struct incident_thread *waker = incident_waker(incident);
	char text[GROUPED_SIZE];
	size_t count = 0;

	for (const struct incident_thread *thread = incident->threads;
	     count < incident->thread_count && thread->ns; thread++) {
		fputs(count++ ? ", " : "Meanwhile its CPU ran ", to);
		write_thread_name(to, thread->tid, thread->comm);
		fprintf(to, " for %s", duration_label(text, thread->ns));
	}
	fputs(count ? "\n" : "", to);
	if (!waker)
		return;
	fputs("Woken by ", to);
	write_thread_name(to, waker->tid, waker->comm);
	fputc('\n', to);
}

static void write_threads(FILE *to, const struct incident_row *incident)
{
	for (const struct incident_thread *thread = incident->threads;
	     thread < incident->threads + incident->thread_count; thread++) {
		if (!(thread->roles & THREAD_OF_PROCESS) ||
		    (incident->kind == INCIDENT_CRASH &&
		     (thread->tid == incident->tid || !thread->depth)))
			continue;
		fputs("\nThread ", to);
		write_thread_name(to, thread->tid, thread->comm);
		fputs("\n  ", to);
		write_stack(to, incident, thread->stack, thread->depth, thread->is_stack_whole);
		if (!thread->call_count)
			continue;
		fputs("  Last calls: ", to);
		write_names(to, incident, thread->calls, thread->call_count, ", ");
	}
}

static void write_head(FILE *to, const struct incident_row *incident)
{
	char text[LABEL_SIZE];

	fputs("Incident: ", to);
	table_put_name(to, incident->trigger, 0);
	if (incident->signal)
		fprintf(to, " (%s)", strsignal(incident->signal));
	fputs(", in thread ", to);
	write_thread_name(to, incident->tid, incident->comm);
	if (incident->is_wake_up)
		fputs("\nIt got the CPU", to);
	else
		fprintf(to, "\n%s instructions", grouped(text, incident->instructions));
	if (incident->is_timed)
		fprintf(to, " %s %s", incident->is_wake_up ? "after" : "in",
			duration_label(text, incident->duration_ns));
	for (size_t kind = AWAY_NOT + 1;
	     incident->is_timed && !incident->is_wake_up && kind < AWAY_KINDS; kind++)
		if (incident->away_ns[kind])
			fprintf(to, "; away for %s (%s)",
				duration_label(text, incident->away_ns[kind]), away_names[kind]);
	if (incident->gaps)
		fprintf(to, "; the trace has %" PRIu32 " gap%s", incident->gaps,
			incident->gaps > 1 ? "s" : "");
	else if (incident->is_truncated)
		fputs(has_no_trace(incident) ? "; no trace of it was kept"
					     : "; the start was no longer kept",
		      to);
	fputs(incident->is_unfinished ? "; it had not returned\n" : "\n", to);
	write_stack(to, incident, incident->stack, incident->depth, incident->is_stack_whole);
	write_waits(to, incident);
}

static void write_functions(FILE *to, const struct incident_row *incident,
			    const struct ranking *ranking, uint64_t top)
{
	char text[LABEL_SIZE], calls[GROUPED_SIZE];

	fprintf(to, "\n  Share    Instructions  %s     Calls  Function\n",
		ranking->knows_usual ? "   Usually  " : "");
	for (size_t i = 0; i < ranking->count && (!top || i < top); i++) {
		const struct ranked_function *function = &ranking->functions[i];

		fprintf(to, "%6.2f%% %15s  ",
			percent_of(function->own->instructions, incident->instructions),
			grouped(text, function->own->instructions));
		if (ranking->knows_usual)
			fprintf(to, "%10.1f  ", function->usual);
		fprintf(to, "%10s  ", grouped(calls, function->own->calls));
		table_put_name(
			to, named_function_label(text, sizeof(text), &function->own->function), 0);
		fputs(incident_is_unusual(incident, ranking, function) ? "  <- unusual\n" : "\n",
		      to);
	}
}

static void write_location(FILE *to, const struct incident_row *incident, uint16_t index,
			   uint64_t address)
{
	if (index == NO_INCIDENT_FUNCTION) {
		fprintf(to, "0x%" PRIx64 " (no code is known there)", address);
		return;
	}

	const struct named_function *function = &incident->functions[index].function;

	table_put_name(to, *function->name ? function->name : basename(function->image), 0);
	fprintf(to, "+0x%" PRIx64, address - (*function->name ? function->start : 0));
}

static bool is_same_branch(const struct incident_branch *a, const struct incident_branch *b)
{
	return a->from_function == b->from_function && a->from == b->from &&
	       a->to_function == b->to_function && a->to == b->to;
}

static void write_branches(FILE *to, const struct incident_row *incident, uint64_t top)
{
	const struct incident_branch *end = incident->branches + incident->branch_count;
	size_t count = min_size(incident->branch_count, top ? LAST_BRANCHES : UINT64_MAX);

	fputs(count ? "\nThe last branches, oldest first:\n" : "", to);
	for (const struct incident_branch *at = end - count, *next = at; at < end; at = next) {
		while (next < end && is_same_branch(at, next))
			next++;
		fprintf(to, "%16s  ", branch_names[at->kind]);
		write_location(to, incident, at->from_function, at->from);
		fputs(" -> ", to);
		write_location(to, incident, at->to_function, at->to);
		if (next - at > 1)
			fprintf(to, " (%td times)", next - at);
		fputc('\n', to);
	}
}

int incident_table_write(FILE *to, const struct profile *profile,
			 const struct incident_row *incident, uint64_t top, struct error *error)
{
	struct ranking ranking;

	if (incident_rank(&ranking, profile, incident, error))
		return -1;
	write_head(to, incident);
	if (ranking.unusual_call) {
		char text[LABEL_SIZE];

		fputs("Unlike a usual call, it spent most of its running time under ", to);
		table_put_name(to, named_function_label(text, sizeof(text), ranking.unusual_call),
			       0);
		fputc('\n', to);
	}
	if (ranking.count)
		write_functions(to, incident, &ranking, top);
	write_branches(to, incident, top);
	write_threads(to, incident);
	free(ranking.functions);
	return 0;
}
