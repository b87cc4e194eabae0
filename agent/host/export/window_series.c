#include "agent/host/export/window_series.h"

#include <stdio.h>

#include "decode/base/bytes.h"

static void join(struct slice *slice, const struct slice *next)
{
	slice->windows += next->windows;
	slice->absent_windows += next->absent_windows;
	slice->instructions += next->instructions;
	slice->cycles += next->cycles;
	for (size_t metric = 0; metric < METRICS; metric++)
		slice->untraced[metric] += next->untraced[metric];
	slice->lag_ns += next->lag_ns;
	slice->duration_ns += next->duration_ns;
	slice->unmeasured_windows += next->unmeasured_windows;
	slice->live_ns += next->live_ns;
	slice->traced_ns += next->traced_ns;
	slice->shortfalls |= next->shortfalls;
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		slice->loss[cause] += next->loss[cause];
}

static void halve(struct window_series *series)
{
	series->count /= 2;
	series->stride *= 2;
	for (size_t i = 0; i < series->count; i++) {
		series->slices[i] = series->slices[2 * i];
		join(&series->slices[i], &series->slices[2 * i + 1]);
	}
}

static bool is_gap(const struct slice *slice)
{
	return slice->absent_windows == slice->windows;
}

static void append(struct window_series *series, const struct slice *slice)
{
	struct slice *last = series->count ? &series->slices[series->count - 1] : NULL;

	if (last && last->windows < series->stride && is_gap(last) == is_gap(slice) &&
	    !strcmp(last->mark, slice->mark)) {
		join(last, slice);
		return;
	}
	if (series->count == SERIES_MAX_SLICES)
		halve(series);
	series->slices[series->count++] = *slice;
}

static void widen_gap(struct window_series *series, uint64_t windows, uint64_t instructions)
{
	join(&series->gap, &(struct slice){ .windows = windows,
					    .absent_windows = windows,
					    .unmeasured_windows = windows,
					    .instructions = instructions,
					    .loss[LOSS_MISSED_WINDOWS] = windows });
}

static void close_gap(struct window_series *series)
{
	if (series->gap.windows)
		append(series, &series->gap);
	series->gap = (struct slice){ 0 };
}

/* Only a live agent's clock keeps pace with the trace, and the clock may have been set back. */
static void measure_gap(struct window_series *series, const struct window_row *next)
{
	uint64_t start_ms =
		next->end_time_ms - min64(next->end_time_ms, next->duration_ns / NS_PER_MS);

	if (!next->is_live || !series->last_end_ms || start_ms <= series->last_end_ms ||
	    next->number != series->last_number + series->gap.windows + 1)
		return;
	series->gap.duration_ns = (start_ms - series->last_end_ms) * NS_PER_MS;
	series->gap.unmeasured_windows = 0;
}

static void estimate_untraced(struct slice *slice, const struct coverage *coverage)
{
	double more = coverage_weight(coverage, slice->instructions) - 1;

	slice->untraced[METRIC_CYCLES] = whole_number(more * (double)slice->cycles);
	slice->untraced[METRIC_INSTRUCTIONS] =
		!slice->instructions && coverage_has(coverage, FIGURE_AUDIT)
			? coverage->retired.user
			: whole_number(more * (double)slice->instructions);
}

/*
 * A window closes once it is decoded. So one that kept the agent busy throughout closes late, and
 * those after it seem shorter than the target ran in them. They get that time back.
 */
static void undo_lag(struct window_series *series, struct slice *slice, uint64_t ran_ns)
{
	if (series->window.agent_cpu_ns >= slice->duration_ns / 10 * 9)
		slice->lag_ns = slice->duration_ns - min64(slice->duration_ns, ran_ns);
	for (size_t i = series->count; i-- && slice->duration_ns < ran_ns;) {
		struct slice *earlier = &series->slices[i];
		uint64_t moved = min64(earlier->lag_ns, ran_ns - slice->duration_ns);

		earlier->lag_ns -= moved;
		earlier->duration_ns -= moved;
		slice->duration_ns += moved;
	}
	/* An agent that rested has caught up. */
	for (size_t i = 0; series->window.agent_cpu_ns < series->window.duration_ns / 2 &&
			   series->window.duration_ns >= ran_ns && i < series->count;
	     i++)
		series->slices[i].lag_ns = 0;
}

static void add_window(struct window_series *series, const struct totals *totals)
{
	const struct window_row *window = &series->window;
	uint64_t expected = series->last_number + series->gap.windows + 1;
	uint64_t absent =
		min64(totals->loss[LOSS_MISSED_WINDOWS],
		      series->last_number ? window->number - min64(window->number, expected) : 0);
	struct slice slice = { .windows = 1,
			       .instructions = window->instructions,
			       .cycles = window->cycles,
			       .duration_ns = window->duration_ns,
			       .live_ns = window->is_live ? window->duration_ns : 0,
			       .traced_ns = window->traced_ns,
			       .shortfalls = totals->coverage.shortfalls };

	memcpy(slice.mark, series->mark, sizeof(slice.mark));
	memcpy(slice.loss, totals->loss, sizeof(slice.loss));
	slice.loss[LOSS_MISSED_WINDOWS] -= absent;
	if (slice.shortfalls & SHORTFALL_SAMPLED) {
		estimate_untraced(&slice, &totals->coverage);
		if (window->is_live && totals->coverage.ran)
			undo_lag(series, &slice, totals->coverage.ran);
	}
	widen_gap(series, absent, 0);
	measure_gap(series, window);
	close_gap(series);
	append(series, &slice);
	series->last_number = window->number;
	series->last_end_ms = window->end_time_ms;
}

/* A reader stands in for the windows that the agent said were missed with one bare window. */
static bool is_stand_in(const struct window_series *series, const struct totals *totals)
{
	return totals->loss[LOSS_MISSED_WINDOWS] && !series->window.duration_ns &&
	       !series->window.end_time_ms && !*series->mark;
}

/* What a reader found amiss outside any window, such as at a stream's end. */
static void add_breakage(struct window_series *series, const struct totals *totals)
{
	struct slice breakage = { .loss[LOSS_DAMAGED_RECORDS] = totals->loss[LOSS_DAMAGED_RECORDS],
				  .shortfalls = totals->coverage.shortfalls };

	widen_gap(series, totals->loss[LOSS_MISSED_WINDOWS], series->window.instructions);
	if (series->gap.windows)
		join(&series->gap, &breakage);
	else if (series->count)
		join(&series->slices[series->count - 1], &breakage);
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct window_series *series = CONTAINER_OF(consumer, struct window_series, consumer);

	if (row->type == ROW_WINDOW) {
		series->window = row->window;
		series->window.mark = NULL;
		snprintf(series->mark, sizeof(series->mark), "%s", row->window.mark);
		series->is_in_window = true;
	}
	if (row->type != ROW_TOTALS)
		return;
	if (series->is_in_window && !is_stand_in(series, row->totals))
		add_window(series, row->totals);
	else if (!row->totals->trace_bytes) /* a capture's totals have no place in time */
		add_breakage(series, row->totals);
	series->window = (struct window_row){ 0 };
	series->is_in_window = false;
}

void window_series_init(struct window_series *series)
{
	series->consumer.put = put;
	series->stride = 1;
}

/* A loss is [count or null, meaning], for a cause that leaves instructions out of the counts. */
static void write_causes(struct json *json, const struct slice *slice)
{
	json_open(json, "loss", '[');
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
		if (!slice->loss[cause] || !loss_descriptions[cause].affects_totals)
			continue;
		json_open(json, NULL, '[');
		json_number(json, NULL, slice->loss[cause]);
		json_string(json, NULL, loss_descriptions[cause].meaning);
		json_close(json, ']');
	}
	for (unsigned bit = 0; bit < SHORTFALL_KINDS; bit++) {
		if (!(slice->shortfalls & SHORTFALLS_OF_BREAKAGE & 1U << bit))
			continue;
		json_open(json, NULL, '[');
		json_string(json, NULL, NULL);
		json_string(json, NULL, shortfall_descriptions[bit].meaning);
		json_close(json, ']');
	}
	json_close(json, ']');
}

void window_series_json(struct json *json, struct window_series *series)
{
	close_gap(series);
	json_open(json, "timeline", '[');
	for (const struct slice *at = series->slices; at < series->slices + series->count; at++) {
		json_open(json, NULL, '{');
		json_string(json, "mark", at->mark);
		json_number(json, "windows", at->windows);
		json_number(json, "unmeasured_windows", at->unmeasured_windows);
		json_boolean(json, "is_gap", is_gap(at));
		json_number(json, "instructions", at->instructions);
		json_number(json, "cycles", at->cycles);
		json_open(json, "untraced", '{');
		json_number(json, "instructions", at->untraced[METRIC_INSTRUCTIONS]);
		json_number(json, "cycles", at->untraced[METRIC_CYCLES]);
		json_close(json, '}');
		json_number(json, "duration_ns", at->duration_ns);
		json_ratio(json, "coverage", at->traced_ns, at->live_ns);
		write_causes(json, at);
		json_close(json, '}');
	}
	json_close(json, ']');
}
