#include "decode/demux/unit.h"

#include <stdlib.h>

#include "decode/model/registers.h"

enum {
	/* The kernel asks for a sync every 4 KiB. Trace with far fewer goes to OpenCSD. */
	MAX_SYNC_DISTANCE = 32 << 10,

	ETM4_SYNC_SIZE = 12,
	ETM3_SYNC_SIZE = 6,
};

struct unit *unit_new(struct flow_set *flows, const struct tracer *tracer,
		      const struct unit_settings *settings)
{
	size_t bytes = UNIT_MAX_BACKLOG + settings->batch_bytes + SCAN_READS_PAST + ETM4_MAX_PACKET;
	struct unit *unit = calloc(1, sizeof(*unit));

	if (!unit)
		return NULL;
	unit->stream.start = calloc(1, bytes);
	unit->marks = calloc(settings->batch_bytes / FRAME_SIZE + 2, sizeof(*unit->marks));
	if (!unit->stream.start || !unit->marks) {
		unit_free(unit);
		return NULL;
	}
	unit->marks[0].frame = UINT32_MAX;
	unit->settings = settings;
	flow_init(&unit->flow, flows, tracer, settings->switch_bytes);
	return unit;
}

void unit_free(struct unit *unit)
{
	if (!unit)
		return;
	opencsd_free(unit->opencsd);
	flow_fini(&unit->flow);
	free(unit->marks);
	free(unit->stream.start);
	free(unit);
}

void unit_configure(struct unit *unit, const struct tracer *tracer)
{
	opencsd_free(unit->opencsd);
	unit->opencsd = NULL;
	unit->is_refused = false;
	flow_configure(&unit->flow, tracer);
}

void unit_begin(struct unit *unit, const struct chunk_facts *chunk)
{
	unit->is_in_chunk = true;
	unit->has_skipped = false;
	unit->state = UNIT_SEEKING;
	unit->stream.out = unit->stream.start;
	unit->input = (struct trace_bytes){ .bytes = unit->stream.start };
	flow_begin(&unit->flow, chunk);
}

static void skip(struct unit *unit, size_t to)
{
	enum { TRBE_PADDING = 0x70 };
	struct trace_bytes *input = &unit->input;
	size_t lost = 0;

	for (; input->at < to; input->at++)
		lost += input->bytes[input->at] != TRBE_PADDING ||
			unit->flow.tracer.protocol != PROTOCOL_ETE;
	diagnostics_lose(unit->flow.diagnostics, LOSS_UNSYNCED_BYTES, lost);
	unit->has_skipped |= lost > 0;
}

void unit_end(struct unit *unit)
{
	if (unit->state == UNIT_OPENCSD)
		opencsd_finish(unit->opencsd);
	else if (unit->state == UNIT_SEEKING)
		skip(unit, unit->input.end);
	flow_end(&unit->flow);
	unit->is_in_chunk = false;
}

static size_t first_needed(const struct unit *unit)
{
	const struct trace_bytes *input = &unit->input;

	return unit->state == UNIT_FAST ? input->sync : input->at;
}

size_t unit_backlog(const struct unit *unit)
{
	return (size_t)(unit->stream.out - unit->stream.start) - first_needed(unit);
}

void unit_make_room(struct unit *unit, bool is_merging)
{
	struct trace_bytes *input = &unit->input;
	size_t dead = first_needed(unit), live = unit_backlog(unit);

	if (dead >= live || dead + live > UNIT_MAX_BACKLOG) {
		memmove(unit->stream.start, unit->stream.start + dead, live);
		input->at -= dead;
		input->sync = 0;
		input->moves++;
		input->end = live;
		unit->stream.out = unit->stream.start + live;
	}
	unit->stream.mark = is_merging ? unit->marks + 1 : NULL;
	unit->current_mark = unit->marks;
}

/* Moves to the next sync packet: a run of zeros, then 0x80. Returns false if none has come yet. */
static bool find_sync(struct unit *unit)
{
	struct trace_bytes *input = &unit->input;
	size_t size = tracer_is_etm4(&unit->flow.tracer) ? ETM4_SYNC_SIZE : ETM3_SYNC_SIZE;
	size_t zeros = 0;

	for (size_t at = input->at; at < input->end; at++) {
		if (input->bytes[at] == 0x80 && zeros >= size - 1) {
			skip(unit, at + 1 - size);
			input->sync = input->at;
			return true;
		}
		zeros = input->bytes[at] ? 0 : zeros + 1;
	}
	skip(unit, input->end - min_size(size - 1, zeros));
	return false;
}

static void use_engine(struct unit *unit, enum unit_state state)
{
	flow_set_engine(&unit->flow, state == UNIT_FAST ? ENGINE_FAST : ENGINE_OPENCSD);
	unit->state = state;
}

/* Without OpenCSD, the packet at hand is skipped and the search for a sync begins again. */
static bool start_opencsd(struct unit *unit)
{
	if (!unit->opencsd && !unit->is_refused)
		unit->opencsd = opencsd_new(&unit->flow, unit->settings->ring_packets);
	unit->is_refused = !unit->opencsd;
	if (unit->is_refused) {
		skip(unit, min_size(unit->input.end, unit->input.at + 1));
		unit->state = UNIT_SEEKING;
		return false;
	}
	use_engine(unit, UNIT_OPENCSD);
	opencsd_start(unit->opencsd);
	return true;
}

static void start_engine(struct unit *unit)
{
	if (unit->has_skipped)
		flow_gap(&unit->flow);
	unit->has_skipped = false;
	if (!unit->settings->avoids_fast_engine && fast_supports(&unit->flow.tracer)) {
		use_engine(unit, UNIT_FAST);
		fast_start(&unit->fast, &unit->flow);
		return;
	}
	start_opencsd(unit);
}

static void hand_over(struct unit *unit)
{
	struct trace_bytes seen = { .bytes = unit->input.bytes,
				    .at = unit->input.sync,
				    .end = unit->input.at };

	if (!start_opencsd(unit))
		return;
	flow_begin_replay(&unit->flow);
	if (opencsd_decode(unit->opencsd, &seen, NO_MERGE) == ENGINE_LOST_SYNC)
		unit->state = UNIT_SEEKING;
	flow_end_replay(&unit->flow);
	unit->has_skipped = unit->state == UNIT_SEEKING;
}

static enum engine_stop run_fast(struct unit *unit, bool is_merging)
{
	enum engine_stop stop = fast_decode(&unit->fast, &unit->input, is_merging);

	if (stop == ENGINE_NEEDS_BYTES && unit->input.end - unit->input.sync > MAX_SYNC_DISTANCE)
		stop = ENGINE_FALLBACK;
	if (stop == ENGINE_FALLBACK)
		hand_over(unit);
	return stop;
}

/* The mark that covers the byte at `offset`, which is never before the last one asked about. */
static const struct frame_mark *mark_at(struct unit *unit, size_t offset)
{
	while (unit->current_mark + 1 < unit->stream.mark && unit->current_mark[1].offset <= offset)
		unit->current_mark++;
	return unit->current_mark;
}

/* OpenCSD cannot stop before a given packet, so it goes as far as the next change of CPU. */
static enum engine_stop run_opencsd(struct unit *unit, bool is_merging)
{
	size_t slice_end = is_merging ? NO_MERGE - 1 : NO_MERGE;

	if (is_merging && mark_at(unit, unit->input.at) + 1 < unit->stream.mark)
		slice_end = unit->current_mark[1].offset;
	return opencsd_decode(unit->opencsd, &unit->input, slice_end);
}

bool unit_decode(struct unit *unit, bool is_merging)
{
	unit->input.end = (size_t)(unit->stream.out - unit->stream.start);
	for (;;) {
		if (unit->state == UNIT_SEEKING) {
			if (!find_sync(unit))
				return false;
			start_engine(unit);
			continue;
		}

		enum engine_stop stop = unit->state == UNIT_FAST ? run_fast(unit, is_merging)
								 : run_opencsd(unit, is_merging);

		if (stop == ENGINE_NEEDS_BYTES || stop == ENGINE_WAITS)
			return stop == ENGINE_WAITS;
		if (stop == ENGINE_LOST_SYNC)
			unit->state = UNIT_SEEKING;
	}
}

uint32_t unit_next_frame(struct unit *unit)
{
	size_t waiting = unit->state == UNIT_FAST ? unit->fast.waiting_size : 0;

	/* The mark of earlier batches has the frame UINT32_MAX, so adding one ranks it first. */
	return mark_at(unit, unit->input.at + waiting - (waiting > 0))->frame + 1;
}
