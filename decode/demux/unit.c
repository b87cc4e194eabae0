#include "decode/demux/unit.h"

#include <stdlib.h>

#include "decode/model/registers.h"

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
	unit->etm4.flow = &unit->flow;
	unit->etm4.ring_packets = settings->ring_packets;
	unit->etm4.avoids_fast_engine = settings->avoids_fast_engine;
	return unit;
}

static void free_readers(struct unit *unit)
{
	etm4_reader_fini(&unit->etm4);
	free(unit->armv7);
	opencsd_reader_free(unit->opencsd);
	unit->armv7 = NULL;
	unit->opencsd = NULL;
}

void unit_free(struct unit *unit)
{
	if (!unit)
		return;
	free_readers(unit);
	flow_fini(&unit->flow);
	free(unit->marks);
	free(unit->stream.start);
	free(unit);
}

void unit_configure(struct unit *unit, const struct tracer *tracer)
{
	free_readers(unit);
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
	struct trace_bytes *input = &unit->input;
	size_t lost = 0;

	for (; input->at < to; input->at++)
		lost += input->bytes[input->at] != HEADER_IGNORE ||
			unit->flow.tracer.protocol != PROTOCOL_ETE;
	diagnostics_lose(unit->flow.diagnostics, LOSS_UNSYNCED_BYTES, lost);
	unit->has_skipped |= lost > 0;
}

void unit_end(struct unit *unit)
{
	if (unit->state == UNIT_ARMV7)
		armv7_reader_finish(unit->armv7, &unit->input);
	else if (unit->state == UNIT_OPENCSD)
		opencsd_reader_finish(unit->opencsd);
	else if (unit->state == UNIT_SEEKING)
		skip(unit, unit->input.end);
	flow_end(&unit->flow);
	unit->is_in_chunk = false;
}

size_t unit_backlog(const struct unit *unit)
{
	return (size_t)(unit->stream.out - unit->stream.start) - unit->input.at;
}

void unit_make_room(struct unit *unit, bool is_merging)
{
	struct trace_bytes *input = &unit->input;
	size_t dead = unit->input.at, live = unit_backlog(unit);

	if (dead >= live || dead + live > UNIT_MAX_BACKLOG) {
		memmove(unit->stream.start, unit->stream.start + dead, live);
		input->at -= dead;
		input->moves++;
		input->end = live;
		unit->stream.out = unit->stream.start + live;
	}
	unit->stream.mark = is_merging ? unit->marks + 1 : NULL;
	unit->current_mark = unit->marks;
}

/* Moves to the next sync packet. Returns false if none has come yet. */
static bool find_sync(struct unit *unit)
{
	struct trace_bytes *input = &unit->input;
	size_t size = 1 + tracer_sync_zeros(&unit->flow.tracer);
	size_t zeros = 0;

	for (size_t at = input->at; at < input->end; at++) {
		if (input->bytes[at] == SYNC_END && zeros >= size - 1) {
			skip(unit, at + 1 - size);
			return true;
		}
		zeros = input->bytes[at] ? 0 : zeros + 1;
	}
	skip(unit, input->end - min_size(size - 1, zeros));
	return false;
}

/* Returns the state for the reader that it has started, or UNIT_SEEKING if none can. */
static enum unit_state start_for_protocol(struct unit *unit)
{
	if (tracer_is_etm4(&unit->flow.tracer))
		return etm4_reader_start(&unit->etm4) ? UNIT_ETM4 : UNIT_SEEKING;
	if (!unit->armv7 && !unit->opencsd && !unit->settings->avoids_fast_engine)
		unit->armv7 = armv7_reader_new(&unit->flow);
	if (unit->armv7) {
		armv7_reader_start(unit->armv7);
		return UNIT_ARMV7;
	}
	if (!unit->opencsd)
		unit->opencsd = opencsd_reader_new(&unit->flow, unit->settings->ring_packets);
	if (!unit->opencsd)
		return UNIT_SEEKING;
	opencsd_reader_start(unit->opencsd);
	return UNIT_OPENCSD;
}

/* If no reader can start, the sync packet is skipped like all the rest. */
static void start_reader(struct unit *unit)
{
	if (unit->has_skipped)
		flow_gap(&unit->flow);
	unit->has_skipped = false;
	unit->input.waiting_size = 0;
	if (!unit->is_refused)
		unit->state = start_for_protocol(unit);
	unit->is_refused = unit->state == UNIT_SEEKING;
	if (unit->is_refused)
		skip(unit, unit->input.at + 1);
}

/* The mark that covers the byte at `offset`, which is never before the last one asked about. */
static const struct frame_mark *mark_at(struct unit *unit, size_t offset)
{
	while (unit->current_mark + 1 < unit->stream.mark && unit->current_mark[1].offset <= offset)
		unit->current_mark++;
	return unit->current_mark;
}

/* OpenCSD cannot stop before a given packet, so it goes as far as the next change of CPU. */
static enum read_stop run_opencsd(struct unit *unit, bool is_merging)
{
	size_t slice_end = is_merging ? NO_MERGE - 1 : NO_MERGE;

	if (is_merging && mark_at(unit, unit->input.at) + 1 < unit->stream.mark)
		slice_end = unit->current_mark[1].offset;
	return opencsd_reader_decode(unit->opencsd, &unit->input, slice_end);
}

static enum read_stop run_reader(struct unit *unit, bool is_merging)
{
	if (unit->state == UNIT_ETM4)
		return etm4_reader_decode(&unit->etm4, &unit->input, is_merging);
	if (unit->state == UNIT_ARMV7)
		return armv7_reader_decode(unit->armv7, &unit->input, is_merging);
	return run_opencsd(unit, is_merging);
}

bool unit_decode(struct unit *unit, bool is_merging)
{
	unit->input.end = (size_t)(unit->stream.out - unit->stream.start);
	for (;;) {
		if (unit->state == UNIT_SEEKING) {
			if (!find_sync(unit))
				return false;
			start_reader(unit);
			continue;
		}

		enum read_stop stop = run_reader(unit, is_merging);

		if (stop == READ_NEEDS_BYTES || stop == READ_WAITS)
			return stop == READ_WAITS;
		if (stop == READ_LOST_SYNC)
			unit->state = UNIT_SEEKING;
	}
}

uint32_t unit_next_frame(struct unit *unit)
{
	size_t waiting = unit->input.waiting_size;

	/* The mark of earlier batches has the frame UINT32_MAX, so adding one ranks it first. */
	return mark_at(unit, unit->input.at + waiting - (waiting > 0))->frame + 1;
}
