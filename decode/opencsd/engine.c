#include "decode/opencsd/engine.h"

#include <stdlib.h>

#include "decode/etm4/address.h"
#include "decode/etm4/atoms.h"
#include "decode/model/etm4_protocol.h"
#include "decode/opencsd/bridge.h"

struct opencsd_engine {
	struct engine engine;
	struct bridge bridge;
	struct branch_target *target;
	bool knows_place;       /* OpenCSD has the address of the next instruction */
	uint64_t given;         /* the last address that it was sent */
	const uint64_t *q_next; /* where the Q element that it is working on leads; or NULL */
	uint8_t bytes[32];      /* the packets for one element */
	size_t size;
};

static struct opencsd_engine *opencsd_of(struct engine *engine)
{
	return CONTAINER_OF(engine, struct opencsd_engine, engine);
}

static void lose_place(struct opencsd_engine *opencsd)
{
	opencsd->knows_place = false;
	target_forget(opencsd->target);
}

static void take_range(struct opencsd_engine *opencsd, struct range range)
{
	struct return_stack *returns = &opencsd->target->returns;

	/* OpenCSD calls the last instruction of these two taken, whatever it was. */
	if (opencsd->bridge.goal_kind != GOAL_NONE)
		range.is_taken = false;
	if (opencsd->q_next && range.is_conditional)
		range.is_taken = without_thumb_bit(*opencsd->q_next) != range.end;
	if (range.end > range.start)
		flow_execute_range(opencsd->bridge.flow, &range);
	if (!range.is_taken)
		return;
	opencsd->knows_place = !branch_is_indirect(range.kind);
	if (returns->is_enabled)
		return_stack_note_branch(returns, range.kind, range.end | range.is_thumb);
}

static void take_element(struct bridge *bridge, const ocsd_generic_trace_elem *element)
{
	struct opencsd_engine *opencsd = CONTAINER_OF(bridge, struct opencsd_engine, bridge);

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(opencsd, bridge_range(element));
		return;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		flow_undecodable(bridge->flow, element->st_addr);
		if (bridge->flow->unreadable_pc == element->st_addr)
			opencsd->target->returns.unseen_caller = element->st_addr;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		engine_lose_place(bridge->flow);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		if (!bridge->flow->thread.is_ignored)
			engine_lose_path(bridge->flow, element->num_instr_range);
		break;
	default:
		return;
	}
	lose_place(opencsd);
}

static void put(struct opencsd_engine *opencsd, uint8_t byte)
{
	opencsd->bytes[opencsd->size++] = byte;
}

/* `header` is that of a 64-bit address; the next one up is for Thumb. */
static void put_long_address(struct opencsd_engine *opencsd, uint8_t header, uint64_t address)
{
	bool is_thumb = address & THUMB_BIT;

	put(opencsd, header + is_thumb);
	store64(opencsd->bytes + opencsd->size,
		is_thumb ? (address & ~UINT64_C(0xff)) | (address & 0xff) >> 1
			 : address_pack(address) - PACKED_ZERO);
	opencsd->size += sizeof(address);
	opencsd->given = address;
}

_Static_assert(HEADER_THUMB_64 == HEADER_ADDRESS_64 + 1 &&
		       HEADER_SOURCE_THUMB_64 == HEADER_SOURCE_64 + 1,
	       "a Thumb header follows the other");

/* OpenCSD pays for each byte, so an A64 or A32 address near the last one goes in the short form. */
static void put_address(struct opencsd_engine *opencsd, uint64_t address)
{
	enum { SHORT_BITS = 17 };

	if ((address & THUMB_BIT) || (address ^ opencsd->given) >> SHORT_BITS) {
		put_long_address(opencsd, HEADER_ADDRESS_64, address);
		return;
	}
	put(opencsd, HEADER_ADDRESS_SHORT);
	put(opencsd, (uint8_t)bits_of(address, 8, 2) | FIELD_CONTINUES);
	put(opencsd, (uint8_t)bits_of(address, SHORT_BITS - 1, 9));
	opencsd->given = address;
}

/* Passes a pending address on. Returns whether OpenCSD will know where the next instruction is. */
static bool put_place(struct opencsd_engine *opencsd)
{
	struct branch_target *target = opencsd->target;

	if (target->is_pending)
		put_address(opencsd, target->address);
	opencsd->knows_place |= target->is_pending;
	target->is_pending = false;
	return opencsd->knows_place;
}

/* Sends what has been put, and takes all that comes of it. Returns false if OpenCSD fails. */
static bool send(struct opencsd_engine *opencsd)
{
	size_t size = opencsd->size;

	opencsd->size = 0;
	for (size_t at = 0; at < size;) {
		at += bridge_feed(&opencsd->bridge, opencsd->bytes + at, size - at);
		if (!bridge_drain(&opencsd->bridge, false))
			return false;
	}
	return true;
}

static bool send_atoms(struct opencsd_engine *opencsd, uint8_t header)
{
	if (!put_place(opencsd)) {
		engine_lose_place(opencsd->bridge.flow);
		lose_place(opencsd);
		return true;
	}
	put(opencsd, header);
	return send(opencsd);
}

/* With a return stack, any atom may need an address that only the ones before it can tell. */
static bool follow_atoms(struct engine *engine, uint8_t header)
{
	struct opencsd_engine *opencsd = opencsd_of(engine);

	if (!opencsd->target->returns.is_enabled)
		return send_atoms(opencsd, header);
	for (uint32_t atoms = atoms_of(header); atoms > 1; atoms >>= 1)
		if (!target_resolve(opencsd->target) ||
		    !send_atoms(opencsd, atom_header(atoms & 1)))
			return false;
	return true;
}

static bool follow_exception(struct engine *engine, uint64_t return_address)
{
	struct opencsd_engine *opencsd = opencsd_of(engine);
	struct bridge *bridge = &opencsd->bridge;

	if (!put_place(opencsd)) {
		if (!bridge->flow->at.taken)
			return true;
		/*
		 * The code has an indirect branch here, and the trace has no target for it. OpenCSD
		 * goes on from the next instruction; that is counted, but as a disagreement.
		 */
		flow_disagree_here(bridge->flow);
	}
	put(opencsd, HEADER_EXCEPTION);
	put(opencsd, EXCEPTION_AFTER_CODE | EXCEPTION_TYPE_IRQ << EXCEPTION_TYPE_SHIFT);
	put_address(opencsd, return_address);
	bridge->goal_kind = GOAL_END;
	bridge->goal = without_thumb_bit(return_address);

	bool is_sent = send(opencsd);

	bridge->goal_kind = GOAL_NONE;
	return is_sent;
}

static bool follow_source_address(struct engine *engine, uint64_t source)
{
	struct opencsd_engine *opencsd = opencsd_of(engine);

	if (!put_place(opencsd)) {
		engine_lose_place(opencsd->bridge.flow);
		put_address(opencsd, source);
	}
	put_long_address(opencsd, HEADER_SOURCE_64, source);
	return send(opencsd);
}

static bool follow_q_element(struct engine *engine, uint32_t count, uint64_t next)
{
	struct opencsd_engine *opencsd = opencsd_of(engine);

	if (!put_place(opencsd)) {
		engine_lose_path(opencsd->bridge.flow, count);
		lose_place(opencsd);
		return true;
	}
	put(opencsd, HEADER_Q_COUNT_ONLY);
	for (; count >= FIELD_CONTINUES; count >>= 7)
		put(opencsd, (uint8_t)count | FIELD_CONTINUES);
	put(opencsd, (uint8_t)count);
	put_address(opencsd, next);
	opencsd->q_next = &next;

	bool is_sent = send(opencsd);

	opencsd->q_next = NULL;
	return is_sent;
}

struct opencsd_engine *opencsd_engine_new(struct flow *flow, struct branch_target *target,
					  size_t ring_packets)
{
	struct opencsd_engine *opencsd = calloc(1, sizeof(*opencsd));

	if (!opencsd || bridge_init(&opencsd->bridge, flow, ring_packets, take_element, NULL)) {
		opencsd_engine_free(opencsd);
		return NULL;
	}
	opencsd->engine = (struct engine){ follow_atoms, follow_exception, follow_source_address,
					   follow_q_element };
	opencsd->target = target;
	return opencsd;
}

void opencsd_engine_free(struct opencsd_engine *opencsd)
{
	if (opencsd)
		bridge_fini(&opencsd->bridge);
	free(opencsd);
}

struct engine *opencsd_engine_start(struct opencsd_engine *opencsd, bool is_aarch32)
{
	bridge_reset(&opencsd->bridge);
	opencsd->bridge.respells_branches = !is_aarch32 && opencsd_lacks_a64_branches();
	opencsd->knows_place = false;
	opencsd->given = opencsd->size = 0;
	while (opencsd->size < ETM4_SYNC_ZEROS)
		put(opencsd, 0);
	put(opencsd, SYNC_END);
	put(opencsd, HEADER_TRACE_INFO);
	put(opencsd, 0); /* no sections */
	put(opencsd, HEADER_CONTEXT);
	put(opencsd, is_aarch32 ? 0 : CONTEXT_AARCH64);
	return send(opencsd) ? &opencsd->engine : NULL;
}

void opencsd_engine_forget(struct opencsd_engine *opencsd)
{
	opencsd->knows_place = false;
}
