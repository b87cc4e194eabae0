#include "decode/reader/armv7_reader.h"

#include <stdlib.h>

#include "decode/armv7/address.h"
#include "decode/etm4/atoms.h"
#include "decode/fast/armv7_runs.h"
#include "decode/fast/straight_walk.h"
#include "decode/flow/exception.h"
#include "decode/model/registers.h"

_Static_assert((int)SCAN_READS_PAST >= 2 * ARMV7_MAX_PACKET, "the parser reads ahead too");

enum { ONE_TAKEN = 3 }; /* a string of atoms */

struct armv7_reader {
	struct flow *flow;
	struct armv7_parser parser;
	struct branch_target target;
	struct runs runs;
	bool has_begun;  /* an instruction sync has come since the start */
	uint32_t cycles; /* that wait for their block to end */
};

struct armv7_reader *armv7_reader_new(struct flow *flow)
{
	struct armv7_reader reader = { .flow = flow }, *made;

	if (!armv7_parser_init(&reader.parser, &flow->tracer) || !(made = malloc(sizeof(*made))))
		return NULL;
	*made = reader;
	return made;
}

void armv7_reader_start(struct armv7_reader *reader)
{
	struct flow *flow = reader->flow;

	armv7_parser_init(&reader->parser, &flow->tracer);
	reader->target = (struct branch_target){ .returns.is_enabled =
							 tracer_uses_return_stack(&flow->tracer) };
	armv7_runs_start(&reader->runs, flow, &reader->target);
	reader->has_begun = false;
	flow_set_engine(flow, ENGINE_FAST);
}

static void give_cycles(struct armv7_reader *reader)
{
	if (reader->cycles)
		flow_cycles(reader->flow, reader->cycles);
	reader->cycles = 0;
}

/* Ends the block in progress where the trace has got to. */
static void settle(struct armv7_reader *reader)
{
	walk_settle(&reader->runs.walk);
	give_cycles(reader);
}

static bool is_foreign(const struct armv7_state *state)
{
	return state->is_jazelle || (state->is_thumb_ee && (state->place & THUMB_BIT));
}

static bool take_atoms(struct armv7_reader *reader, uint32_t atoms, uint32_t cycles)
{
	struct walk *walk = &reader->runs.walk;
	uint32_t loose_if_no_block_ends = walk->loose + atoms_count(atoms);

	/* Jazelle's and ThumbEE's code is not followed. */
	if (is_foreign(&reader->parser.state) && reader->target.is_pending) {
		flow_undecodable(reader->flow, without_thumb_bit(reader->target.address));
		target_forget(&reader->target);
	}
	if (!reader->runs.parser->spelling.walk_carefully(walk, atoms))
		return false;
	reader->cycles += cycles;
	if (walk->loose != loose_if_no_block_ends)
		give_cycles(reader);
	return true;
}

static void take_context(struct armv7_reader *reader, const struct trace_context *context)
{
	struct flow *flow = reader->flow;

	if (trace_context_changes(&flow->thread.context, context)) {
		settle(reader);
		reader->target.returns.unseen_caller = 0;
	}
	flow_context(flow, context);
}

/* What a branch packet says beside any atom or exception. */
static void take_branch(struct armv7_reader *reader, const struct armv7_state *after)
{
	if (after->context.is_nonsecure != reader->parser.state.context.is_nonsecure)
		take_context(reader, &after->context);
	if (is_foreign(after))
		settle(reader);
	walk_go_to(&reader->runs.walk, after->place);
}

/* The packet has no return address: that is wherever the trace has got to. */
static bool take_exception(struct armv7_reader *reader, const struct armv7_packet *packet)
{
	uint64_t place;

	settle(reader);
	if (!target_resolve(&reader->target))
		return false;

	bool is_known =
		walk_next_place(&reader->runs.walk, &place) && !is_foreign(&reader->parser.state);

	flow_exception(reader->flow, is_known ? &place : NULL,
		       armv7_exception_kind(packet->exception));
	reader->cycles = packet->cycles;
	give_cycles(reader);
	take_branch(reader, &packet->after);
	return true;
}

static void take_sync(struct armv7_reader *reader, const struct armv7_packet *packet)
{
	if (packet->reason != SYNC_PERIODIC || !reader->has_begun) {
		settle(reader);
		if (packet->reason == SYNC_OVERFLOW) {
			diagnostics_lose(reader->flow->diagnostics, LOSS_OVERFLOWS, 1);
			flow_gap(reader->flow);
		}
		flow_trace_on(reader->flow);
		target_forget(&reader->target);
		reader->target.returns.unseen_caller = 0;
	}
	reader->has_begun = true;
	take_context(reader, &packet->after.context);
	if (is_foreign(&packet->after))
		settle(reader);
	walk_go_to(&reader->runs.walk, packet->after.place);
}

/* Returns false if the packet makes no sense where it is. The parser has yet to accept it. */
static bool take_packet(struct armv7_reader *reader, const struct armv7_packet *packet)
{
	if (!reader->has_begun && packet->type != ARMV7_SYNC)
		return packet->type != ARMV7_BAD;
	switch (packet->type) {
	case ARMV7_ATOMS:
		return take_atoms(reader, packet->atoms, packet->cycles);
	case ARMV7_BRANCH:
		if (reader->parser.is_ptm && !take_atoms(reader, ONE_TAKEN, packet->cycles))
			return false;
		take_branch(reader, &packet->after);
		return true;
	case ARMV7_EXCEPTION:
		return take_exception(reader, packet);
	case ARMV7_WAYPOINT:
		if (!target_resolve(&reader->target))
			return false;
		if (!is_foreign(&reader->parser.state))
			walk_through(&reader->runs.walk, packet->after.place);
		return true;
	case ARMV7_SYNC:
		take_sync(reader, packet);
		return true;
	case ARMV7_ALIGNMENT:
		flow_restart(reader->flow);
		return true;
	case ARMV7_CONTEXT:
		take_context(reader, &packet->after.context);
		return true;
	case ARMV7_TIMESTAMP:
		flow_timestamp(reader->flow, packet->after.timestamp);
		return true;
	case ARMV7_EXCEPTION_RETURN:
		settle(reader);
		flow_exception_return(reader->flow, false);
		return true;
	default:
		return packet->type != ARMV7_BAD;
	}
}

/*
 * Takes ETMv3's last atom off a packet if the next one cancels it. Returns false if too little of
 * the next one has come to tell.
 */
static bool apply_cancel(const struct armv7_parser *parser, const struct trace_bytes *input,
			 struct armv7_packet *packet)
{
	size_t at = input->at + packet->size;
	struct armv7_packet next;

	if (parser->is_ptm || packet->type != ARMV7_ATOMS || packet->atoms == NO_ATOMS)
		return true;
	if (at == input->end || !armv7_is_branch(input->bytes[at]))
		return at < input->end;
	armv7_parse(parser, input->bytes + at, &next);
	if (next.size > input->end - at)
		return false;
	if (next.cancels) {
		uint32_t last = 1U << (atoms_count(packet->atoms) - 1);

		packet->atoms = (packet->atoms & (last - 1)) | last;
	}
	return true;
}

/* Whether it must not overtake other CPUs' trace. */
static bool is_ordered(const struct armv7_reader *reader, const struct armv7_packet *packet)
{
	if (packet->type == ARMV7_ATOMS || packet->type == ARMV7_BRANCH ||
	    packet->type == ARMV7_WAYPOINT)
		return flow_knows_when(reader->flow);
	return packet->type != ARMV7_TIMESTAMP && packet->type != ARMV7_IGNORED &&
	       packet->type != ARMV7_ALIGNMENT;
}

static enum read_stop lose_sync(struct armv7_reader *reader)
{
	settle(reader);
	diagnostics_lose(reader->flow->diagnostics, LOSS_BAD_PACKETS, 1);
	flow_gap(reader->flow);
	return READ_LOST_SYNC;
}

enum read_stop armv7_reader_decode(struct armv7_reader *reader, struct trace_bytes *input,
				   bool is_merging)
{
	struct armv7_parser *parser = &reader->parser;
	struct armv7_packet packet;

	for (;; input->at += packet.size) {
		if (reader->has_begun && runs_may_decode(reader->flow) && !parser->counts_cycles &&
		    !parser->state.is_jazelle && !parser->state.is_thumb_ee &&
		    !armv7_runs_decode(&reader->runs, parser, input))
			return lose_sync(reader);
		armv7_parse(parser, input->bytes + input->at, &packet);
		if (packet.size > input->end - input->at || !apply_cancel(parser, input, &packet))
			return READ_NEEDS_BYTES;
		if (is_merging && trace_must_wait(input, packet.size, is_ordered(reader, &packet)))
			return READ_WAITS;
		if (!take_packet(reader, &packet)) {
			/* What looked like the rest of the packet may be the start of a sync. */
			input->at++;
			return lose_sync(reader);
		}
		parser->state = packet.after;
	}
}

void armv7_reader_finish(struct armv7_reader *reader, const struct trace_bytes *input)
{
	struct armv7_packet packet;

	armv7_parse(&reader->parser, input->bytes + input->at, &packet);
	if (packet.type == ARMV7_ATOMS && packet.size <= input->end - input->at)
		take_packet(reader, &packet);
	settle(reader);
}
