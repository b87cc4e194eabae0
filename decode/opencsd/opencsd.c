#include "decode/opencsd/opencsd.h"

#include <stdlib.h>

#include "decode/flow/range.h"
#include "decode/model/registers.h"
#include "decode/opencsd/decode_tree.h"
#include "decode/opencsd/packet_validator.h"
#include "ringbuf/packet_ring.h"

/* OpenCSD calls this many times for a few elements; far more means that it is stuck. */
enum { MAX_IDLE_FLUSHES = 1000 };

struct queued_element {
	ocsd_trc_index_t index;
	ocsd_generic_trace_elem element;
};

struct opencsd_engine {
	dcd_tree_handle_t tree;
	struct flow *flow;
	struct packet_ring ring;
	uint32_t index;      /* of the next byte, counted from the start */
	uint32_t cached_tag; /* the mapping_set that OpenCSD's code cache was filled from */
	struct packet_validator validator;
	ocsd_datapath_resp_t
		response; /* the last; WAIT if a turn ended with elements still to come */
};

const char *opencsd_version(void)
{
	return ocsd_get_version_str();
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	struct flow *flow = ((const struct opencsd_engine *)context)->flow;
	const struct region *region = flow_peek(flow, address);
	uint32_t done = 0;

	(void)space;
	if (region)
		wanted = (uint32_t)min64(wanted, region->start + region->size - address);
	while (region && done < wanted) {
		size_t available;
		const uint8_t *code = images_code(flow->images, region->image,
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
	/* Its cache takes a read that wraps past the last address for a hit, and crashes. */
	const uint64_t last_address = UINT64_MAX - sizeof(uint32_t);

	if (engine->cached_tag && engine->cached_tag == engine->flow->space.tag)
		return;
	engine->cached_tag = engine->flow->space.tag;
	ocsd_dt_remove_mem_acc(engine->tree, 0, OCSD_MEM_SPACE_ANY);
	ocsd_dt_add_callback_mem_acc(engine->tree, 0, last_address, OCSD_MEM_SPACE_ANY, read_code,
				     engine);
}

struct opencsd_engine *opencsd_new(struct flow *flow, size_t ring_packets)
{
	struct opencsd_engine *engine = calloc(1, sizeof(*engine));

	if (engine && !packet_ring_init(&engine->ring, ring_packets, sizeof(struct queued_element)))
		engine->tree = opencsd_tree_new(&flow->tracer, flow->diagnostics);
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

static void take_no_sync(struct flow *flow, const struct queued_element *queued)
{
	/* Every start is announced like this too. */
	if (!queued->index || flow->is_replaying)
		return;
	diagnostics_lose(flow->diagnostics,
			 queued->element.unsync_eot_info == UNSYNC_OVERFLOW ? LOSS_OVERFLOWS
									    : LOSS_BAD_PACKETS,
			 1);
	flow_gap(flow);
}

static void take_element(struct opencsd_engine *engine, const struct queued_element *queued)
{
	const ocsd_generic_trace_elem *element = &queued->element;
	struct flow *flow = engine->flow;
	struct diagnostics *diagnostics = flow->diagnostics;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		if (packet_validator_trusts_range(&engine->validator, queued->index))
			take_range(flow, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(flow, &element->context);
		flow_timestamp(flow, packet_validator_take_timestamp(&engine->validator));
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		flow_timestamp(flow, element->timestamp);

		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		flow_exception(flow, element->excep_ret_addr ? &element->en_addr : NULL);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		flow_exception_return(flow, element->isa == ocsd_isa_aarch64);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		flow_undecodable(flow, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW &&
		    !tracer_is_etm4(&flow->tracer)) {
			diagnostics_lose(diagnostics, LOSS_OVERFLOWS, 1);
			flow_gap(flow);
		}
		flow_trace_on(flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		take_no_sync(flow, queued);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		diagnostics_lose(diagnostics, LOSS_PATHLESS_INSTRUCTIONS, element->num_instr_range);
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
 * Empties the ring, and flushes OpenCSD for as long as it waits. With `is_merging`, it leaves it
 * waiting once the flow is about to resume at a known time.
 */
static void drain(struct opencsd_engine *engine, bool is_merging)
{
	for (unsigned idle = 0; idle < MAX_IDLE_FLUSHES; idle++) {
		for (const struct queued_element *queued;
		     (queued = packet_ring_pop(&engine->ring));) {
			take_element(engine, queued);
			idle = 0;
		}
		refresh_code_cache(engine);
		if (!OCSD_DATA_RESP_IS_WAIT(engine->response) ||
		    (is_merging && flow_knows_when(engine->flow)))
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
	packet_validator_start(&engine->validator, &engine->flow->tracer);
	engine->response = OCSD_RESP_CONT;

	refresh_code_cache(engine);
}

/* Gives OpenCSD the bytes that have passed the validator, or if it was left waiting, lets it go on.
 */
static void advance(struct opencsd_engine *engine, struct trace_bytes *input)
{
	bool is_waiting = OCSD_DATA_RESP_IS_WAIT(engine->response);
	uint32_t used = 0;

	engine->response = ocsd_dt_process_data(
		engine->tree, is_waiting ? OCSD_OP_FLUSH : OCSD_OP_DATA, engine->index,
		(uint32_t)engine->validator.passed, input->bytes + input->at, &used);
	if (!is_waiting && !used && OCSD_DATA_RESP_IS_CONT(engine->response))
		engine->response = OCSD_RESP_FATAL_SYS_ERR;
	input->at += used;
	engine->index += used;
	engine->validator.passed -= used;
}

enum engine_stop opencsd_decode(struct opencsd_engine *engine, struct trace_bytes *input,
				size_t slice_end)
{
	struct packet_validator *validator = &engine->validator;

	for (;;) {
		if (!validator->passed && !OCSD_DATA_RESP_IS_WAIT(engine->response)) {
			if (input->at >= slice_end)
				return ENGINE_WAITS;

			enum validation result = packet_validator_pass(validator, input, slice_end);

			if (result == VALIDATION_NEEDS_BYTES)
				return ENGINE_NEEDS_BYTES;
			if (result == VALIDATION_STOPS) {
				opencsd_finish(engine);
				return etm4_lose_sync(engine->flow, &validator->stopper, input);
			}
		}
		advance(engine, input);
		drain(engine, slice_end != NO_MERGE);
		if (OCSD_DATA_RESP_IS_FATAL(engine->response)) {
			diagnostics_lose(engine->flow->diagnostics, LOSS_BAD_PACKETS, 1);
			flow_gap(engine->flow);
			input->at += !engine->index;
			return ENGINE_LOST_SYNC;
		}
		if (OCSD_DATA_RESP_IS_WAIT(engine->response))
			return ENGINE_WAITS;
	}
}

void opencsd_finish(struct opencsd_engine *engine)
{
	engine->response = ocsd_dt_process_data(engine->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	drain(engine, false);
}
