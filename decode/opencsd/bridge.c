#include "decode/opencsd/bridge.h"

#include "decode/arch/a64.h"

/* OpenCSD needs a few flushes for a few elements; far more means that it is stuck. */
enum { MAX_IDLE_FLUSHES = 1000 };

/*
 * Newer releases keep a little memory for each refresh of the code cache, until the tree is freed.
 */
enum { MAX_REFRESHES = 1000 };

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	const struct bridge *bridge = context;
	const struct region *region = flow_peek(bridge->flow, address);

	(void)space;
	/* A walk that has passed its goal will not count, so it may as well stop. */
	if (!region || (bridge->goal_kind != GOAL_NONE && address > bridge->goal))
		return 0;

	size_t done = images_read(bridge->flow->images, region->image, address - region->bias,
				  buffer, min_size(wanted, region->start + region->size - address));

	if (bridge->respells_branches)
		a64_respell_branches(buffer, done);
	return (uint32_t)done;
}

static bool misses_goal(const struct bridge *bridge, const ocsd_generic_trace_elem *range)
{
	uint64_t last = range->en_addr - range->last_instr_sz;

	return bridge->goal != (bridge->goal_kind == GOAL_END ? range->en_addr : last);
}

static ocsd_datapath_resp_t queue_element(const void *context, ocsd_trc_index_t index, uint8_t id,
					  const ocsd_generic_trace_elem *element)
{
	struct bridge *bridge = (void *)context;
	bool is_range = element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE;
	bool is_unreadable = element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC;
	bool has_goal = bridge->goal_kind != GOAL_NONE;

	(void)id;
	/* A range that falls short of the goal ends at unreadable code, which is reported next. */
	if (has_goal && is_range && misses_goal(bridge, element))
		return OCSD_RESP_CONT;

	ocsd_generic_trace_elem *queued = packet_ring_push(&bridge->ring);

	if (!queued)
		return OCSD_RESP_FATAL_SYS_ERR;
	*queued = *element;
	if (is_range) {
		bridge->ranges++;
		bridge->ranges_at_index =
			index == bridge->range_index ? bridge->ranges_at_index + 1 : 1;
		bridge->range_index = (uint32_t)index;
	}
	if (has_goal && is_unreadable && element->st_addr > bridge->goal)
		queued->elem_type = OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN;
	/* Anything but a range may change which code OpenCSD must read next. */
	return is_range && !packet_ring_is_full(&bridge->ring) ? OCSD_RESP_CONT : OCSD_RESP_WAIT;
}

/* Replacing the accessor is the one way that every release has to empty its code cache. */
static void refresh_code_cache(struct bridge *bridge)
{
	/* OpenCSD's cache takes a read that wraps past the last address for a hit, and crashes. */
	const uint64_t last_address = UINT64_MAX - sizeof(uint32_t);

	if (bridge->cached_tag && bridge->cached_tag == bridge->flow->space.tag)
		return;
	bridge->cached_tag = bridge->flow->space.tag;
	bridge->refreshes++;
	ocsd_dt_remove_mem_acc(bridge->tree, 0, OCSD_MEM_SPACE_ANY);
	ocsd_dt_add_callback_mem_acc(bridge->tree, 0, last_address, OCSD_MEM_SPACE_ANY, read_code,
				     bridge);
}

static void show_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *packet, uint32_t size, const uint8_t *bytes)
{
	struct bridge *bridge = (void *)context;

	(void)size, (void)bytes;
	if (operation == OCSD_OP_DATA)
		bridge->watch(bridge, (uint32_t)index, packet);
}

/* If no tree can be made, any old one stays. */
static void renew_tree(struct bridge *bridge)
{
	dcd_tree_handle_t tree = opencsd_tree_new(&bridge->flow->tracer, bridge->flow->diagnostics);

	if (!tree)
		return;
	opencsd_tree_free(bridge->tree);
	bridge->tree = tree;
	bridge->refreshes = 0;
	ocsd_dt_set_gen_elem_outfn(tree, queue_element, bridge);
	if (bridge->watch)
		ocsd_dt_attach_packet_callback(tree, OPENCSD_TRACE_ID, OCSD_C_API_CB_PKT_MON,
					       (void *)show_packet, bridge);
}

int bridge_init(struct bridge *bridge, struct flow *flow, size_t ring_packets, element_taker *take,
		packet_watcher *watch)
{
	*bridge = (struct bridge){ .flow = flow, .take = take, .watch = watch };
	if (!packet_ring_init(&bridge->ring, ring_packets, sizeof(ocsd_generic_trace_elem)))
		renew_tree(bridge);
	return bridge->tree ? 0 : -1;
}

void bridge_fini(struct bridge *bridge)
{
	opencsd_tree_free(bridge->tree);
	packet_ring_fini(&bridge->ring);
}

static ocsd_datapath_resp_t operate(struct bridge *bridge, ocsd_datapath_op_t operation)
{
	return ocsd_dt_process_data(bridge->tree, operation, 0, 0, NULL, NULL);
}

void bridge_reset(struct bridge *bridge)
{
	if (bridge->refreshes >= MAX_REFRESHES)
		renew_tree(bridge);
	operate(bridge, OCSD_OP_RESET);
	while (packet_ring_pop(&bridge->ring))
		continue;
	bridge->index = bridge->cached_tag = bridge->ranges_at_index = 0;
	bridge->response = OCSD_RESP_CONT;
	bridge->goal_kind = GOAL_NONE;
}

size_t bridge_feed(struct bridge *bridge, const uint8_t *bytes, size_t size)
{
	uint32_t used = 0;

	refresh_code_cache(bridge);
	if (OCSD_DATA_RESP_IS_WAIT(bridge->response)) {
		bridge->response = operate(bridge, OCSD_OP_FLUSH);
		return 0;
	}
	bridge->response = ocsd_dt_process_data(bridge->tree, OCSD_OP_DATA, bridge->index,
						(uint32_t)size, bytes, &used);
	if (!used && OCSD_DATA_RESP_IS_CONT(bridge->response))
		bridge->response = OCSD_RESP_FATAL_SYS_ERR;
	bridge->index += used;
	return used;
}

bool bridge_drain(struct bridge *bridge, bool is_merging)
{
	for (unsigned idle = 0; idle < MAX_IDLE_FLUSHES; idle++) {
		for (const ocsd_generic_trace_elem *element;
		     (element = packet_ring_pop(&bridge->ring)); idle = 0)
			bridge->take(bridge, element);
		if (!OCSD_DATA_RESP_IS_WAIT(bridge->response) ||
		    (is_merging && flow_knows_when(bridge->flow)))
			return !OCSD_DATA_RESP_IS_FATAL(bridge->response);
		bridge_feed(bridge, NULL, 0);
	}
	return false;
}

void bridge_finish(struct bridge *bridge)
{
	bridge->response = operate(bridge, OCSD_OP_EOT);
	bridge_drain(bridge, false);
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

struct range bridge_range(const ocsd_generic_trace_elem *element)
{
	return (struct range){
		.start = element->st_addr,
		.end = element->en_addr,
		.instructions = element->num_instr_range,
		.kind = kind_of(element),
		.last_size = element->last_instr_sz,
		.is_conditional = element->last_instr_cond,
		.is_taken = element->last_instr_exec,
		.is_a64 = element->isa == ocsd_isa_aarch64,
		.is_thumb = element->isa == ocsd_isa_thumb2,
	};
}
