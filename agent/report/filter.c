#include "agent/report/filter.h"

#include <stdio.h>

#include "agent/protocol/protocol.h"
#include "decode/base/bytes.h"

const struct option_spec owner_options[] = {
	{ "pid", 'p', OPTION_NUMBER, offsetof(struct owner_filter, pid), "PID",
	  "count only this process" },
	{ "cpu", 'C', OPTION_NUMBER, offsetof(struct owner_filter, cpu), "CPU",
	  "count only this CPU" },
	{ 0 },
};

static void pass(const struct filter *filter, const struct row *row)
{
	filter->next->put(filter->next, row);
}

static void enter_window(struct filter *filter, const char *mark)
{
	char quoted[MARK_MAX_BYTES + sizeof(" \"\"")];
	size_t used = strlen(filter->other_marks);

	filter->is_in_mark = !strcmp(mark, filter->mark);
	filter->is_in_unmarked = !*mark;
	filter->has_seen_mark |= filter->is_in_mark;
	snprintf(quoted, sizeof(quoted), " \"%.*s\"", MARK_MAX_BYTES, mark);
	if (*mark && !strstr(filter->other_marks, quoted) &&
	    used + strlen(quoted) < sizeof(filter->other_marks))
		memcpy(filter->other_marks + used, quoted, strlen(quoted) + 1);
}

/* A window that never arrived has no label, and may have been part of the test. */
static void pass_missed(const struct filter *filter, const struct totals *totals)
{
	struct totals missed = { .loss[LOSS_MISSED_WINDOWS] = totals->loss[LOSS_MISSED_WINDOWS] };

	pass(filter, &(struct row){ .type = ROW_TOTALS, .totals = &missed });
}

/* Which engine decoded a process is not kept, so the engines share it as they share the whole. */
static void pass_totals(struct filter *filter, struct totals totals)
{
	uint64_t *engines = totals.by_engine, all = engines[ENGINE_FAST] + engines[ENGINE_OPENCSD];
	double share = all ? (double)engines[ENGINE_OPENCSD] / (double)all : 0;

	engines[ENGINE_OPENCSD] =
		share < 1 ? (uint64_t)(share * (double)filter->kept) : filter->kept;
	engines[ENGINE_FAST] = filter->kept - engines[ENGINE_OPENCSD];
	filter->kept = 0;
	pass(filter, &(struct row){ .type = ROW_TOTALS, .totals = &totals });
}

static void pass_call(const struct filter *filter, const struct row *row)
{
	const struct function_ref *innermost = &row->call.frames[row->call.depth - 1];

	pass(filter, row);
	if (innermost->id >= FUNCTION_FIRST_REAL)
		pass(filter, &(struct row){ .type = ROW_FUNCTION,
					    .function = { .ref = *innermost,
							  .name = "",
							  .instructions = row->call.self } });
}

/* Functions and tests get their instructions anew, from the rows that have an owner. */
static void put_by_owner(struct filter *filter, struct row row)
{
	const struct owner_filter *owner = &filter->owner;

	if (row.type == ROW_FUNCTION) {
		row.function.instructions = 0;
		pass(filter, &row);
	} else if (row.type == ROW_WINDOW) {
		row.window.mark = "";
		pass(filter, &row);
	} else if (row.type == ROW_CALL &&
		   owner_filter_accepts(owner, row.call.pid, row.call.cpu)) {
		pass_call(filter, &row);
	} else if (row.type == ROW_OWNER) {
		filter->has_seen_instructions = true;
		if (!owner_filter_accepts(owner, row.owner.pid, row.owner.cpu))
			return;
		filter->kept += row.owner.instructions;
		pass(filter, &row);
	} else if (row.type == ROW_TOTALS) {
		pass_totals(filter, *row.totals);
	} else if (row.type == ROW_IMAGE || row.type == ROW_WARNING) {
		pass(filter, &row);
	}
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct filter *filter = CONTAINER_OF(consumer, struct filter, consumer);

	if (filter->mark && row->type == ROW_WINDOW)
		enter_window(filter, row->window.mark);
	if (!filter->is_in_mark && row->type != ROW_WARNING) {
		if (row->type == ROW_TOTALS && filter->is_in_unmarked)
			pass_missed(filter, row->totals);
	} else if (owner_filter_is_set(&filter->owner)) {
		put_by_owner(filter, *row);
	} else {
		pass(filter, row);
	}
}

struct row_consumer *filter_start(struct filter *filter, struct row_consumer *next)
{
	filter->consumer.put = put;
	filter->next = next;
	filter->is_in_mark = !filter->mark;
	filter->is_in_unmarked = false;
	return filter->mark || owner_filter_is_set(&filter->owner) ? &filter->consumer : next;
}

int filter_check(const struct filter *filter, uint64_t instructions, struct error *error)
{
	if (filter->mark && !filter->has_seen_mark)
		return fail(error, "no test is marked \"%s\"; %s%s", filter->mark,
			    *filter->other_marks ? "the marks include"
						 : "there are no marks (see \"coretap mark\")",
			    filter->other_marks);
	if (!instructions && filter->has_seen_instructions)
		return fail(error, "nothing ran under that --pid or --cpu; a report without them "
				   "lists the processes and CPUs");
	return 0;
}
