#include "decode/reader/opencsd_reader.h"

#include <stdlib.h>

#include "decode/flow/engine.h"
#include "decode/flow/exception.h"
#include "decode/opencsd/bridge.h"

struct opencsd_reader {
	struct bridge bridge;
	bool has_begun; /* OpenCSD has announced its start, which it does as a loss of sync */
	bool has_ended; /* any packet that comes now has been cut short */

	/* For ETMv3, where it gives each instruction as a range. */
	struct range held; /* instructions in a row, which no branch has ended yet */
	uint32_t held_cycles;
	struct range latest; /* comes after those, and may yet be cancelled */
	uint64_t ranges;     /* that have been taken */

	/* What its packets say. */
	uint64_t cancelled; /* which of the bridge's ranges did not complete, counting from 1 */
	uint32_t last_index, last_atoms; /* of the last packet */
	uint64_t given;                  /* the address in the last sync or branch packet */
	uint32_t atoms_since;            /* that packet */
	uint64_t stop_address;           /* of the last exception, if `stops_at_given` */
	bool stops_at_given;
	bool awaits_exception; /* the last packet has one, which OpenCSD has yet to give */

	/* OpenCSD gives a handler's context before the ETMv3 exception that leads there. */
	ocsd_pe_context handler;
	bool has_handler;
};

static void release(struct opencsd_reader *reader)
{
	if (reader->held.instructions)
		flow_execute_range(reader->bridge.flow, &reader->held);
	if (reader->held_cycles)
		flow_cycles(reader->bridge.flow, reader->held_cycles);
	reader->held.instructions = reader->held_cycles = 0;
}

/* Adds the latest range to those that are held, unless it was cancelled. */
static void commit(struct opencsd_reader *reader)
{
	struct range range = reader->latest, *held = &reader->held;

	reader->latest = (struct range){ 0 };
	/* For a packet of no atoms, OpenCSD gives an old range's addresses and no instructions. */
	if (!range.instructions || range.end <= range.start || reader->ranges == reader->cancelled)
		return;
	if (held->instructions && held->end == range.start && held->is_thumb == range.is_thumb) {
		range.start = held->start;
		range.instructions += held->instructions;
	} else if (held->instructions) {
		release(reader);
	}
	*held = range;
	if (range.kind != BRANCH_NONE)
		release(reader);
}

static void take_range(struct opencsd_reader *reader, const ocsd_generic_trace_elem *element)
{
	reader->latest = bridge_range(element);
	reader->ranges++;
	reader->held_cycles += element->has_cc ? element->cycle_count : 0;
	if (reader->bridge.flow->tracer.protocol == PROTOCOL_PTM) {
		commit(reader);
		release(reader);
	}
}

static void take_context(struct opencsd_reader *reader, const ocsd_pe_context *given)
{
	struct flow *flow = reader->bridge.flow;
	struct trace_context context = { .context_id = given->context_id,
					 .vmid = given->vmid,
					 .has_context_id = given->ctxt_id_valid,
					 .has_vmid = given->vmid_valid,
					 .is_nonsecure = given->security_level != ocsd_sec_secure,
					 .level = -1 };

	reader->has_handler = reader->awaits_exception;
	if (reader->has_handler) {
		reader->handler = *given;
		return;
	}
	if (trace_context_changes(&flow->thread.context, &context))
		release(reader);
	flow_context(flow, &context);
}

static void take_exception(struct opencsd_reader *reader, const ocsd_generic_trace_elem *element)
{
	struct flow *flow = reader->bridge.flow;
	uint64_t address = element->excep_ret_addr  ? element->en_addr
			   : reader->stops_at_given ? reader->stop_address
						    : flow->next_pc;
	bool is_known = element->excep_ret_addr || reader->stops_at_given ||
			(flow->knows_next && flow->tracer.protocol == PROTOCOL_ETM3);

	flow_exception(flow, is_known ? &address : NULL,
		       armv7_exception_kind(element->exception_number));
	reader->awaits_exception = false;
	if (reader->has_handler)
		take_context(reader, &reader->handler);
}

static void lose(struct flow *flow, enum loss_cause cause)
{
	diagnostics_lose(flow->diagnostics, cause, 1);
	flow_gap(flow);
}

/* Takes an element before which the flow must be up to date. */
static void take_break(struct opencsd_reader *reader, const ocsd_generic_trace_elem *element)
{
	struct flow *flow = reader->bridge.flow;

	release(reader);
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(reader, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		flow_exception_return(flow, false);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		flow_undecodable(flow, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			lose(flow, LOSS_OVERFLOWS);
		flow_trace_on(flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (reader->has_begun)
			lose(flow, LOSS_BAD_PACKETS);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		engine_lose_place(flow);
		break;
	default:
		break;
	}
	if (element->has_cc && element->elem_type != OCSD_GEN_TRC_ELEM_TRACE_ON)
		flow_cycles(flow, element->cycle_count);
}

/* The cycles of a timestamp or a restart say how long the core waited, which is no code's time. */
static void take_element(struct bridge *bridge, const ocsd_generic_trace_elem *element)
{
	struct opencsd_reader *reader = CONTAINER_OF(bridge, struct opencsd_reader, bridge);

	commit(reader);
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		take_range(reader, element);
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT)
		take_context(reader, &element->context);
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP)
		flow_timestamp(bridge->flow, element->timestamp);
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
		reader->held_cycles += element->cycle_count;
	else if (element->elem_type != OCSD_GEN_TRC_ELEM_EVENT &&
		 element->elem_type != OCSD_GEN_TRC_ELEM_UNKNOWN)
		take_break(reader, element);
	reader->has_begun = true;
}

/* A waypoint update names the last instruction that ran. */
static void watch_ptm(struct bridge *bridge, uint32_t index, const void *parsed)
{
	const ocsd_ptm_pkt *packet = parsed;

	(void)index;
	bridge->goal_kind =
		packet->type == PTM_PKT_WPOINT_UPDATE ? GOAL_LAST_INSTRUCTION : GOAL_NONE;
	bridge->goal = packet->addr.val;
}

/*
 * In the original form of an exception, OpenCSD takes the kind for a number of the later form, by
 * which most would be no exception at all. Its decoder gets the packet next, so this can mend that.
 */
static void renumber_old_exception(ocsd_etmv3_excep *exception)
{
	enum { OLD_KINDS = 8 };

	if (exception->number >= OLD_KINDS)
		return;
	if (exception->type == Excp_Reset)
		exception->number = ARMV7_OTHER_FAULT;
	else if (exception->type == Excp_IRQ || exception->type == Excp_FIQ)
		exception->number = ARMV7_IRQ;
}

/*
 * OpenCSD gives ETMv3's exceptions no return address. And 1.3.3 leaves a cancelled instruction out
 * only if its atom had a packet to itself.
 */
static void watch_etm3(struct bridge *bridge, uint32_t index, const void *parsed)
{
	struct opencsd_reader *reader = CONTAINER_OF(bridge, struct opencsd_reader, bridge);
	const ocsd_etmv3_pkt *packet = parsed;
	unsigned atoms = packet->type == ETM3_PKT_P_HDR ? packet->atom.num : 0;

	reader->awaits_exception = false;
	/* OpenCSD would decode the packet with fields that are left from earlier ones. */
	if (reader->has_ended)
		((ocsd_etmv3_pkt *)packet)->type = ETM3_PKT_INCOMPLETE_EOT;
	if (packet->type == ETM3_PKT_BRANCH_ADDRESS && packet->exception.bits.present) {
		bool cancels = packet->exception.bits.cancel && reader->last_atoms;

		renumber_old_exception((ocsd_etmv3_excep *)&packet->exception);
		if (cancels && bridge->range_index == reader->last_index &&
		    bridge->ranges_at_index == reader->last_atoms)
			reader->cancelled = bridge->ranges;
		reader->stops_at_given = reader->atoms_since == cancels;
		reader->stop_address = reader->given;
		reader->awaits_exception = packet->exception.number;
	}
	reader->last_index = index;
	reader->last_atoms = atoms;
	reader->atoms_since += atoms;
	if (packet->type == ETM3_PKT_BRANCH_ADDRESS || packet->type == ETM3_PKT_I_SYNC ||
	    packet->type == ETM3_PKT_I_SYNC_CYCLE) {
		reader->given = packet->addr.val;
		reader->atoms_since = 0;
	}
}

struct opencsd_reader *opencsd_reader_new(struct flow *flow, size_t ring_packets)
{
	struct opencsd_reader *reader = calloc(1, sizeof(*reader));

	if (!reader ||
	    bridge_init(&reader->bridge, flow, ring_packets, take_element,
			flow->tracer.protocol == PROTOCOL_PTM ? watch_ptm : watch_etm3)) {
		opencsd_reader_free(reader);
		return NULL;
	}
	return reader;
}

void opencsd_reader_free(struct opencsd_reader *reader)
{
	if (reader)
		bridge_fini(&reader->bridge);
	free(reader);
}

void opencsd_reader_start(struct opencsd_reader *reader)
{
	bridge_reset(&reader->bridge);
	reader->has_begun = reader->has_ended = reader->has_handler = false;
	reader->ranges = reader->bridge.ranges;
	flow_set_engine(reader->bridge.flow, ENGINE_OPENCSD);
}

enum read_stop opencsd_reader_decode(struct opencsd_reader *reader, struct trace_bytes *input,
				     size_t slice_end)
{
	struct bridge *bridge = &reader->bridge;
	size_t end = min_size(slice_end, input->end);

	do {
		if (input->at >= end && !OCSD_DATA_RESP_IS_WAIT(bridge->response))
			return input->at >= slice_end ? READ_WAITS : READ_NEEDS_BYTES;
		input->at += bridge_feed(bridge, input->bytes + input->at, end - input->at);
		if (!bridge_drain(bridge, slice_end != NO_MERGE)) {
			commit(reader);
			release(reader);
			lose(bridge->flow, LOSS_BAD_PACKETS);
			input->at += !bridge->index; /* so that the same sync is not found again */
			return READ_LOST_SYNC;
		}
	} while (!OCSD_DATA_RESP_IS_WAIT(bridge->response));
	return READ_WAITS;
}

void opencsd_reader_finish(struct opencsd_reader *reader)
{
	reader->has_ended = true;
	bridge_finish(&reader->bridge);
	commit(reader);
	release(reader);
}
