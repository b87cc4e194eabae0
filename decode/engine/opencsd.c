#include "decode/engine/opencsd.h"

#include <stdlib.h>

#include "decode/engine/etm4_packet.h"
#include "decode/engine/opencsd_tree.h"
#include "decode/registers.h"
#include "ringbuf/packet_ring.h"

/* OpenCSD calls this many times for a few elements; far more means that it is stuck. */
enum { MAX_IDLE_FLUSHES = 1000 };

enum { DISCARD_PACKET = 0x0300, OVERFLOW_PACKET = 0x0500 };

struct queued_element {
	ocsd_trc_index_t index;
	ocsd_generic_trace_elem element;
};

struct opencsd_engine {
	dcd_tree_handle_t tree;
	struct flow *flow;
	struct packet_ring ring;
	uint32_t index;                  /* of the next byte, counted from the start */
	uint32_t cached_tag;             /* the view that OpenCSD's code cache was filled from */
	const struct trace_bytes *input; /* whose read position is at `index` */
	uint64_t ticks;                  /* of the last timestamp */
	ocsd_datapath_resp_t
		response; /* the last; WAIT if a turn ended with elements still to come */
	bool has_lost_sync;
	uint32_t lost_at; /* the index at which it did */
};

const char *opencsd_version(void)
{
	return ocsd_get_version_str();
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	struct flow *flow = ((const struct opencsd_engine *)context)->flow;
	uint32_t done = 0, image;

	(void)space;
	if (!flow->at.block && !flow->has_perf_time)
		address_space_notice_exec(&flow->space, address);

	const struct region *region =
		flow->is_ignored ? NULL : address_space_find(&flow->space, address, &image);

	if (region)
		wanted = (uint32_t)min64(wanted, region->start + region->size - address);
	while (region && done < wanted) {
		size_t available;
		const uint8_t *code = images_code(&flow->workspace->images, region->image,
						  address + done - region->bias, &available);

		if (!code)
			break;
		available = min_size(available, wanted - done);
		memcpy(buffer + done, code, available);
		done += (uint32_t)available;
	}
	return done;
}

static ocsd_datapath_resp_t queue_element(const void *context, ocsd_trc_index_t index, uint8_t id,
					  const ocsd_generic_trace_elem *element)
{
	struct opencsd_engine *engine = (void *)context;
	struct queued_element *queued = packet_ring_push(&engine->ring);

	(void)id;
	if (!queued)
		return OCSD_RESP_FATAL_SYS_ERR;
	*queued = (struct queued_element){ index, *element };
	/* Anything but a range may change which code OpenCSD must read next. */
	return element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE ||
			       packet_ring_is_full(&engine->ring)
		       ? OCSD_RESP_WAIT
		       : OCSD_RESP_CONT;
}

/* Replacing the accessor is the one way that every release has to empty its code cache. */
static void refresh_code_cache(struct opencsd_engine *engine)
{
	if (engine->cached_tag && engine->cached_tag == engine->flow->space.tag)
		return;
	engine->cached_tag = engine->flow->space.tag;
	ocsd_dt_remove_mem_acc(engine->tree, 0, OCSD_MEM_SPACE_ANY);
	ocsd_dt_add_callback_mem_acc(engine->tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code,
				     engine);
}

struct opencsd_engine *opencsd_new(struct flow *flow, size_t ring_packets)
{
	struct opencsd_engine *engine = calloc(1, sizeof(*engine));

	if (engine && !packet_ring_init(&engine->ring, ring_packets, sizeof(struct queued_element)))
		engine->tree = opencsd_tree_new(&flow->tracer, &flow->workspace->ledger);
	if (!engine || !engine->tree) {
		opencsd_free(engine);
		return NULL;
	}
	engine->flow = flow;
	ocsd_dt_set_gen_elem_outfn(engine->tree, queue_element, engine);
	return engine;
}

void opencsd_free(struct opencsd_engine *engine)
{
	if (!engine)
		return;
	opencsd_tree_free(engine->tree);
	packet_ring_fini(&engine->ring);
	free(engine);
}

static enum branch_kind kind_of(const ocsd_generic_trace_elem *element)
{
	bool links = element->last_i_subtype == OCSD_S_INSTR_BR_LINK;

	if (element->last_i_type == OCSD_INSTR_OTHER)
		return BRANCH_NONE;
	if (element->last_i_type == OCSD_INSTR_BR)
		return links ? BRANCH_CALL : BRANCH_JUMP;
	if (element->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return BRANCH_BARRIER;
	if (element->last_i_subtype == OCSD_S_INSTR_V8_ERET)
		return BRANCH_EXCEPTION_RETURN;
	if (element->last_i_subtype == OCSD_S_INSTR_NONE)
		return BRANCH_INDIRECT_JUMP;
	return links ? BRANCH_INDIRECT_CALL : BRANCH_RETURN;
}

static void take_range(struct flow *flow, const ocsd_generic_trace_elem *element)
{
	bool is_a64 = element->isa == ocsd_isa_aarch64;
	struct range range = {
		.start = element->st_addr,
		.end = element->en_addr,
		.instructions = element->num_instr_range,
		.kind = kind_of(element),
		.last_size = element->last_instr_sz,
		/* OpenCSD does not see the IT instruction that makes a Thumb branch conditional. */
		.is_conditional =
			element->last_instr_cond || (!is_a64 && !element->last_instr_exec),
		.is_taken = element->last_instr_exec,
		.is_a64 = is_a64,
		.is_thumb = element->isa == ocsd_isa_thumb2,
	};

	if (range.end > range.start)
		flow_execute_range(flow, &range);
}

static void take_context(struct flow *flow, const ocsd_pe_context *context)
{
	flow_context(flow,
		     &(struct trace_context){
			     .context_id = context->context_id,
			     .vmid = context->vmid,
			     .has_context_id = context->ctxt_id_valid,
			     .has_vmid = context->vmid_valid,
			     .is_nonsecure = context->security_level != ocsd_sec_secure,
			     .level = tracer_is_etm4(&flow->tracer) ? context->exception_level : -1,
		     });
}

/*
 * A timestamp right after the context packet at `index` may decide whose code comes next. OpenCSD
 * reads that code before it gives the timestamp's element, so it is taken from the bytes here.
 */
static void take_next_timestamp(struct opencsd_engine *engine, uint32_t index)
{
	const struct tracer *tracer = &engine->flow->tracer;
	const struct trace_bytes *input = engine->input;
	struct etm4_packet packet = { .type = ETM4_IGNORED };
	struct etm4_parser parser;
	size_t back = engine->index - index;

	if (!tracer_is_etm4(tracer) || tracer_speculates(tracer) || back > input->at)
		return;
	etm4_parser_init(&parser, tracer);
	parser.timestamp = engine->ticks;
	for (size_t at = input->at - back; at < input->at; at += packet.size) {
		etm4_parse(&parser, input->bytes + at, &packet);
		if (packet.type == ETM4_TIMESTAMP)
			flow_timestamp(engine->flow, packet.value);
		if (at > input->at - back && packet.type != ETM4_ADDRESS &&
		    packet.type != ETM4_IGNORED)
			return;
	}
}

static void take_no_sync(struct opencsd_engine *engine, const struct queued_element *queued)
{
	struct flow *flow = engine->flow;
	unsync_info_t reason = queued->element.unsync_eot_info;

	/* Every start is announced like this too. */
	if (!queued->index || flow->is_muted)
		return;
	if (reason != UNSYNC_DISCARD)
		ledger_lose(&flow->workspace->ledger,
			    reason == UNSYNC_OVERFLOW ? LOSS_OVERFLOWS : LOSS_BAD_PACKETS, 1);
	flow_gap(flow);
	engine->has_lost_sync = tracer_is_etm4(&flow->tracer);
	engine->lost_at = (uint32_t)queued->index;
}

static void take_element(struct opencsd_engine *engine, const struct queued_element *queued)
{
	const ocsd_generic_trace_elem *element = &queued->element;
	struct flow *flow = engine->flow;
	struct ledger *ledger = &flow->workspace->ledger;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(flow, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(flow, &element->context);
		take_next_timestamp(engine, (uint32_t)queued->index);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		flow_timestamp(flow, element->timestamp);
		engine->ticks = element->timestamp;
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		flow_exception(flow, element->excep_ret_addr ? &element->en_addr : NULL);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		/* AArch32 has many instructions that return from one; A64's is a branch kind. */
		if (flow->at.block)
			flow_exception(flow, NULL);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		flow_undecodable(flow, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW &&
		    !tracer_is_etm4(&flow->tracer)) {
			ledger_lose(ledger, LOSS_OVERFLOWS, 1);
			flow_gap(flow);
		}
		flow_trace_on(flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		take_no_sync(engine, queued);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		ledger_lose(ledger, LOSS_PATHLESS_INSTRUCTIONS, element->num_instr_range);
		flow_gap(flow);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		flow_gap(flow);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		if (element->mem_trans == OCSD_MEM_TRANS_FAIL)
			flow_gap(flow);
		break;
	default:
		break;
	}
}

/*
 * Empties the ring, and flushes OpenCSD for as long as it waits. With `takes_turns`, it leaves it
 * waiting once the flow is about to resume at a known time.
 */
static void drain(struct opencsd_engine *engine, bool takes_turns)
{
	for (unsigned idle = 0; idle < MAX_IDLE_FLUSHES; idle++) {
		for (const struct queued_element *queued;
		     (queued = packet_ring_pop(&engine->ring));) {
			take_element(engine, queued);
			idle = 0;
		}
		refresh_code_cache(engine);
		if (!OCSD_DATA_RESP_IS_WAIT(engine->response) || engine->has_lost_sync ||
		    (takes_turns && flow_knows_when(engine->flow)))
			return;
		engine->response =
			ocsd_dt_process_data(engine->tree, OCSD_OP_FLUSH, 0, 0, NULL, NULL);
	}
	engine->response = OCSD_RESP_FATAL_SYS_ERR;
}

void opencsd_start(struct opencsd_engine *engine)
{
	ocsd_dt_process_data(engine->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	while (packet_ring_pop(&engine->ring))
		continue;
	engine->index = engine->cached_tag = 0;
	engine->ticks = 0;
	engine->response = OCSD_RESP_CONT;
	engine->has_lost_sync = false;
	refresh_code_cache(engine);
}

/* Gives OpenCSD its next bytes, or if it was left waiting, lets it go on. */
static void advance(struct opencsd_engine *engine, struct trace_bytes *input)
{
	bool is_waiting = OCSD_DATA_RESP_IS_WAIT(engine->response);
	uint32_t used = 0;

	engine->response = ocsd_dt_process_data(
		engine->tree, is_waiting ? OCSD_OP_FLUSH : OCSD_OP_DATA, engine->index,
		(uint32_t)(input->end - input->at), input->bytes + input->at, &used);
	if (!is_waiting && !used && OCSD_DATA_RESP_IS_CONT(engine->response))
		engine->response = OCSD_RESP_FATAL_SYS_ERR;
	input->at += used;
	engine->index += used;
}

/* OpenCSD says so only on the packet after the one at fault, and that may be a sync. */
static void rewind_to_loss(const struct opencsd_engine *engine, struct trace_bytes *input)
{
	size_t back = min_size(input->at, engine->index - engine->lost_at);
	uint16_t packet = load16(input->bytes + input->at - back);

	input->at -= back - (back >= sizeof(packet) &&
					     (packet == DISCARD_PACKET || packet == OVERFLOW_PACKET)
				     ? sizeof(packet)
				     : 0);
}

enum engine_stop opencsd_decode(struct opencsd_engine *engine, struct trace_bytes *input,
				bool takes_turns)
{
	engine->input = input;
	while (input->at < input->end || OCSD_DATA_RESP_IS_WAIT(engine->response)) {
		advance(engine, input);
		drain(engine, takes_turns);
		if (engine->has_lost_sync) {
			rewind_to_loss(engine, input);
			return ENGINE_LOST_SYNC;
		}
		if (OCSD_DATA_RESP_IS_FATAL(engine->response)) {
			ledger_lose(&engine->flow->workspace->ledger, LOSS_BAD_PACKETS, 1);
			flow_gap(engine->flow);
			input->at += !engine->index;
			return ENGINE_LOST_SYNC;
		}
		if (OCSD_DATA_RESP_IS_WAIT(engine->response))
			return ENGINE_WAITS;
	}
	return ENGINE_NEEDS_BYTES;
}

void opencsd_finish(struct opencsd_engine *engine, const struct trace_bytes *input)
{
	/* OpenCSD mentions an overflow only when another packet follows it. */
	if (tracer_is_etm4(&engine->flow->tracer) && input->at >= 2 &&
	    load16(input->bytes + input->at - 2) == OVERFLOW_PACKET)
		ledger_lose(&engine->flow->workspace->ledger, LOSS_OVERFLOWS, 1);
	engine->input = input;
	engine->response = ocsd_dt_process_data(engine->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	drain(engine, false);
}
