#include "agent/report/filter.h"

#include <stdio.h>

#include "agent/protocol/protocol.h"
#include "decode/base/bytes.h"

#define OWNER(field) offsetof(struct owner_settings, field)

const struct option_spec owner_options[] = {
	{ "pid", 'p', OPTION_NUMBER, OWNER(pid), "PID", "count only this process" },
	{ "tid", 0, OPTION_NUMBER, OWNER(tid), "TID", "count only this thread" },
	{ "cpu", 'C', OPTION_NUMBER, OWNER(cpu), "CPU", "count only this CPU" },
	{ .name = "" },
};

static int32_t to_field(uint64_t number)
{
	return number == OWNER_NOT_GIVEN ? OWNER_ANY : (int32_t)min64(number, INT32_MAX);
}

struct owner owner_scope(const struct owner_settings *settings)
{
	return (struct owner){ to_field(settings->pid), to_field(settings->tid),
			       to_field(settings->cpu) };
}

static void pass(const struct filter *filter, const struct row *row)
{
	filter->next->put(filter->next, row);
}

static void enter_window(struct filter *filter, const char *mark)
{
	char quoted[MARK_MAX_BYTES + sizeof(" \"\"")];
	size_t used = strlen(filter->other_marks);

	filter->is_in_mark = !strcmp(mark, filter->mark);
	filter->has_seen_mark |= filter->is_in_mark;
	snprintf(quoted, sizeof(quoted), " \"%.*s\"", MARK_MAX_BYTES, mark);
	if (*mark && !strstr(filter->other_marks, quoted) &&
	    used + strlen(quoted) < sizeof(filter->other_marks))
		memcpy(filter->other_marks + used, quoted, strlen(quoted) + 1);
}

/* What never arrived, or arrived damaged, has no label, and may have been part of the test. */
static void pass_missing(const struct filter *filter, const struct totals *totals)
{
	struct totals missing = { .loss[LOSS_MISSED_WINDOWS] = totals->loss[LOSS_MISSED_WINDOWS],
				  .coverage.shortfalls =
					  totals->coverage.shortfalls & SHORTFALLS_OF_BREAKAGE };

	pass(filter, &(struct row){ .type = ROW_TOTALS, .totals = &missing });
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct filter *filter = CONTAINER_OF(consumer, struct filter, consumer);

	if (row->type == ROW_WINDOW)
		enter_window(filter, row->window.mark);
	if (filter->is_in_mark || row->type == ROW_WARNING)
		pass(filter, row);
	else if (row->type == ROW_TOTALS)
		pass_missing(filter, row->totals);
}

struct row_consumer *filter_start(struct filter *filter, struct row_consumer *next)
{
	filter->consumer.put = put;
	filter->next = next;
	filter->is_in_mark = false;
	return filter->mark ? &filter->consumer : next;
}

int filter_check(const struct filter *filter, const struct profile *profile, struct error *error)
{
	bool has_tid = profile->scope.tid != OWNER_ANY;

	if (filter->mark && !filter->has_seen_mark)
		return fail(error, "no test is marked \"%s\"; %s%s", filter->mark,
			    *filter->other_marks ? "the marks include"
						 : "there are no marks (see \"coretap mark\")",
			    filter->other_marks);
	if (!profile->cost.instructions && profile->out_of_scope)
		return fail(error, "nothing ran under that %s; a report without them lists the %s",
			    has_tid ? "--tid, --pid or --cpu" : "--pid or --cpu",
			    has_tid ? "threads" : "processes and CPUs");
	return 0;
}
