/*
 * An incident's calls as Chrome's JSON trace events, which Perfetto, DevTools and speedscope read.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/host/export/export.h"
#include "agent/view/timing_json.h"

/* Perfetto 47 nests no deeper than 255. */
enum { MAX_NESTING = 250 };

struct timeline_writer {
	struct json json;
	const struct profile *profile;
	const struct incident_row *incident;
	int32_t pid, tid;
	uint64_t now; /* the earliest time for the thread's next event */
	const struct incident_span *open[MAX_NESTING];
	size_t depth;
	uint64_t too_deep;
};

static void open_event(struct timeline_writer *writer, const char *phase, const char *name)
{
	json_open(&writer->json, NULL, '{');
	json_string(&writer->json, "ph", phase);
	json_string(&writer->json, "name", name);
	json_signed(&writer->json, "pid", writer->pid);
	json_signed(&writer->json, "tid", writer->tid);
}

static void write_name(struct timeline_writer *writer, const char *kind, const char *name)
{
	if (!*name)
		return;
	open_event(writer, "M", kind);
	json_open(&writer->json, "args", '{');
	json_string(&writer->json, "name", name);
	json_close(&writer->json, '}');
	json_close(&writer->json, '}');
}

static void write_event(struct timeline_writer *writer, const char *phase,
			const struct incident_span *span, uint64_t ns)
{
	char name[LABEL_SIZE];

	if (span->away)
		snprintf(name, sizeof(name), "[%s]", away_names[span->away]);
	else
		incident_label(name, writer->incident, span->function);
	/* Calls between two timestamps have the same time, and viewers would nest them wrongly. */
	ns = max64(writer->now, ns);
	writer->now = ns + 1;
	open_event(writer, phase, name);
	json_string(&writer->json, "cat",
		    span->away                                ? "away"
		    : span->began_earlier || span->ends_later ? "partial call"
							      : "call");
	json_thousandths(&writer->json, "ts", ns);
	json_close(&writer->json, '}');
}

/* Ends the open spans that are no callers of `next`; with NULL, all. */
static void end_spans(struct timeline_writer *writer, const struct incident_span *next)
{
	for (; writer->depth; writer->depth--) {
		const struct incident_span *span = writer->open[writer->depth - 1];

		if (next && span->depth < next->depth && span->end_ns >= next->end_ns)
			break;
		write_event(writer, "E", span,
			    next ? min64(span->end_ns, next->begin_ns) : span->end_ns);
	}
}

static void start_thread(struct timeline_writer *writer, int32_t tid)
{
	const struct incident_row *incident = writer->incident;
	const char *name = tid == incident->tid ? incident->comm : "";

	end_spans(writer, NULL);
	writer->now = 0;
	writer->tid = tid;
	writer->pid = tid == incident->tid ? incident->pid : tid;
	top_k_for_each(row, &writer->profile->tables[PROFILE_THREADS]) {
		if (entry_owner(row).tid == tid && tid != incident->tid) {
			writer->pid = entry_owner(row).pid;
			name = owner_info_of(row)->comm;
		}
	}
	for (size_t i = 0; i < incident->thread_count; i++) {
		if (incident->threads[i].tid == tid) {
			writer->pid = incident->threads[i].pid;
			name = incident->threads[i].comm;
		}
	}
	write_name(writer, "process_name", profile_comm(writer->profile, writer->pid, OWNER_ANY));
	write_name(writer, "thread_name", name);
}

/* By thread, and otherwise as they are. */
static int compare_spans(const void *left, const void *right)
{
	const struct incident_span *a = *(const struct incident_span *const *)left,
				   *b = *(const struct incident_span *const *)right;

	return a->tid != b->tid ? (a->tid > b->tid) - (a->tid < b->tid) : (a > b) - (a < b);
}

static void write_spans(struct timeline_writer *writer, const struct incident_span **spans)
{
	size_t count = writer->incident->span_count;

	for (size_t i = 0; i < count; i++)
		spans[i] = &writer->incident->spans[i];
	qsort(spans, count, sizeof(const struct incident_span *), compare_spans);
	for (size_t i = 0; i < count; i++) {
		if (!i || spans[i]->tid != writer->tid)
			start_thread(writer, spans[i]->tid);
		end_spans(writer, spans[i]);
		if (writer->depth == MAX_NESTING) {
			writer->too_deep++;
			continue;
		}
		write_event(writer, "B", spans[i], spans[i]->begin_ns);
		writer->open[writer->depth++] = spans[i];
	}
	end_spans(writer, NULL);
}

static void warn_of_limits(const struct incident_row *incident, uint64_t too_deep)
{
	if (!incident->is_timed)
		log_warning("the trace has no time, so the timeline shows cycles or instructions "
			    "as nanoseconds");
	if (incident->is_truncated)
		log_warning("the timeline lacks its start, or has gaps; for a capture, choose less "
			    "with --from and --to, or raise --memory");
	if (incident->omitted_spans + too_deep)
		log_message("warning: the timeline leaves out %" PRIu64
			    " calls, the shortest and the deepest",
			    incident->omitted_spans + too_deep);
}

int perfetto_write(struct export *export, struct error *error)
{
	const struct timings *timings = &export->profile->timings;
	size_t number = (size_t) export->settings->incident;
	char buffer[BUFSIZ];
	struct timeline_writer writer = { .json = json_start(buffer, sizeof(buffer), export->to),
					  .profile = export->profile,
					  .incident = number ? timings->incidents[number - 1]
							     : timings->timeline };

	if (!writer.incident || (!writer.incident->span_count && !number))
		return fail(
			error,
			"nothing ran in that time; \"coretap samples\" shows the capture's times");

	const struct incident_span **spans =
		calloc(writer.incident->span_count + 1, sizeof(const struct incident_span *));

	if (!spans)
		return fail(error, "out of memory");
	json_open(&writer.json, NULL, '{');
	json_string(&writer.json, "displayTimeUnit", "ns");
	json_open(&writer.json, "traceEvents", '[');
	write_spans(&writer, spans);
	json_close(&writer.json, ']');
	json_open(&writer.json, "otherData", '{');
	incident_head_json(&writer.json, writer.incident);
	json_close(&writer.json, '}');
	json_end_line(&writer.json);
	warn_of_limits(writer.incident, writer.too_deep);
	free(spans);
	return 0;
}
