#include "decode/reader/etm4_reader.h"

#include <stdlib.h>

#include "decode/etm4/atoms.h"
#include "decode/flow/exception.h"

_Static_assert((int)SCAN_READS_PAST >= (int)ETM4_MAX_PACKET, "the parser reads ahead too");

COLD bool etm4_reader_start(struct etm4_reader *reader)
{
	struct flow *flow = reader->flow;
	const struct tracer *tracer = &flow->tracer;

	if (tracer_traces_data(tracer)) {
		diagnostics_warn(flow->diagnostics, ERROR_BAD_TRACER,
				 "CPU %d: TRCCONFIGR is %#x, which asks for trace of data or of "
				 "conditional instructions; such trace is not decoded",
				 tracer->cpu, tracer->config);
		return false;
	}
	etm4_parser_init(&reader->parser, tracer);
	reader->target =
		(struct branch_target){ .returns.is_enabled = tracer_uses_return_stack(tracer) };
	reader->has_info = false;
	reader->engine = NULL;
	if (!reader->parser.max_speculation)
		return true;
	if (!reader->resolver)
		reader->resolver = calloc(1, sizeof(*reader->resolver));
	if (reader->resolver)
		speculation_start(&reader->resolver->speculation, reader->parser.max_speculation);
	else
		diagnostics_warn(flow->diagnostics, ERROR_BAD_TRACER,
				 "CPU %d: out of memory for its trace", tracer->cpu);
	return reader->resolver;
}

COLD void etm4_reader_fini(struct etm4_reader *reader)
{
	opencsd_engine_free(reader->opencsd);
	free(reader->resolver);
	reader->opencsd = NULL;
	reader->resolver = NULL;
}

/* Returns false if OpenCSD is needed and cannot start. */
static COLD bool choose_engine(struct etm4_reader *reader, bool is_aarch32)
{
	struct flow *flow = reader->flow;
	bool follows_aarch32 =
		!reader->parser.is_m_profile && flow->tracer.protocol == PROTOCOL_ETM4;
	bool may_be_fast = !reader->avoids_fast_engine && (!is_aarch32 || follows_aarch32);

	/* Where one instruction set left off is no place for the other to go on from. */
	if (reader->engine && !reader->target.is_pending && (flow->at.node || flow->knows_next))
		flow_gap(flow);
	reader->is_aarch32 = is_aarch32;
	reader->engine =
		may_be_fast ? fast_start(&reader->fast, flow, &reader->target, is_aarch32) : NULL;
	flow_set_engine(flow, reader->engine ? ENGINE_FAST : ENGINE_OPENCSD);
	if (reader->engine)
		return true;
	if (!reader->opencsd)
		reader->opencsd = opencsd_engine_new(flow, &reader->target, reader->ring_packets);
	if (reader->opencsd)
		reader->engine = opencsd_engine_start(reader->opencsd, is_aarch32);
	return reader->engine;
}

static bool take_context(struct etm4_reader *reader, const struct etm4_packet *packet)
{
	if (!packet->has_context)
		return true;

	int32_t tid = reader->flow->thread.tid;

	flow_context(reader->flow, &packet->context);
	if (tid != reader->flow->thread.tid)
		reader->target.returns.unseen_caller = 0;
	return (reader->engine && packet->is_aarch32 == reader->is_aarch32) ||
	       choose_engine(reader, packet->is_aarch32);
}

static enum exception_kind kind_of_exception(unsigned type)
{
	if (type == EXCEPTION_TYPE_IRQ || type == EXCEPTION_TYPE_FIQ)
		return EXCEPTION_INTERRUPT;
	return type == EXCEPTION_TYPE_CALL ? EXCEPTION_CALL : EXCEPTION_FAULT;
}

static bool take_exception(struct etm4_reader *reader, const struct etm4_packet *packet)
{
	bool has_address = !reader->parser.is_m_profile ||
			   without_thumb_bit(packet->address) != TAIL_CHAIN_ADDRESS;

	if (packet->is_at_target)
		target_set(&reader->target, packet->address);
	if (!take_context(reader, packet) || !target_resolve(&reader->target))
		return false;
	if (reader->engine) {
		if (has_address && !reader->engine->exception(reader->engine, packet->address))
			return false;
		flow_exception(reader->flow, has_address ? &packet->address : NULL,
			       kind_of_exception(packet->exception_type));
	}
	target_set(&reader->target, packet->address);
	return true;
}

/* Before the first context, elements cannot be followed, but they do leave the last address. */
static bool skip_element(struct etm4_reader *reader)
{
	target_forget(&reader->target);
	return true;
}

static COLD bool take_q_element(struct etm4_reader *reader, const struct etm4_packet *packet)
{
	struct engine *engine = reader->engine;

	if (!target_resolve(&reader->target))
		target_forget(&reader->target);
	if (engine && !engine->q_element(engine, packet->count, packet->address))
		return false;
	target_set(&reader->target, packet->address);
	return take_context(reader, packet);
}

static COLD bool take_source_address(struct etm4_reader *reader, uint64_t source)
{
	if (!target_resolve(&reader->target))
		target_forget(&reader->target);
	return reader->engine ? reader->engine->source_address(reader->engine, source)
			      : skip_element(reader);
}

/* Drops all that says where the core is, so that nothing runs until the next address. */
static void forget_place(struct etm4_reader *reader)
{
	target_forget(&reader->target);
	reader->target.returns.unseen_caller = 0;
	if (reader->opencsd)
		opencsd_engine_forget(reader->opencsd);
}

/* Takes a packet that is not speculative. Returns false if it makes no sense where it is. */
static bool take_packet(struct etm4_reader *reader, const struct etm4_packet *packet)
{
	struct flow *flow = reader->flow;

	switch (packet->type) {
	case ETM4_ATOMS:
		return reader->engine ? reader->engine->atoms(reader->engine, packet->header)
				      : skip_element(reader);
	case ETM4_ADDRESS:
		target_set(&reader->target, packet->address);
		return take_context(reader, packet);
	case ETM4_CONTEXT:
		return take_context(reader, packet);
	case ETM4_TIMESTAMP:
		if (packet->has_cycles)
			flow_cycles_so_far(flow, packet->cycles);
		flow_timestamp(flow, packet->timestamp);
		return true;
	case ETM4_CYCLE_COUNT:
		flow_cycles(flow, packet->cycles);
		return true;
	case ETM4_EXCEPTION:
		return take_exception(reader, packet);
	case ETM4_EXCEPTION_RETURN:
		flow_exception_return(flow, !reader->is_aarch32);
		return true;
	case ETM4_SOURCE_ADDRESS:
		return take_source_address(reader, packet->address);
	case ETM4_Q:
		return take_q_element(reader, packet);
	case ETM4_TRACE_ON:
		flow_trace_on(flow);
		forget_place(reader);
		return true;
	case ETM4_RESTART:
		flow_gap(flow);
		forget_place(reader);
		return true;
	default:
		return true;
	}
}

static bool ends_sync(const struct etm4_packet *packet)
{
	return packet->type == ETM4_BAD || packet->type == ETM4_OVERFLOW ||
	       packet->type == ETM4_DISCARD;
}

static bool may_move_stack(const struct etm4_packet *packet)
{
	return packet->has_context || packet->type == ETM4_EXCEPTION ||
	       packet->type == ETM4_TRACE_ON || packet->type == ETM4_RESTART || ends_sync(packet);
}

static bool runs_instructions(const struct etm4_packet *packet)
{
	return packet->type == ETM4_ATOMS || packet->type == ETM4_SOURCE_ADDRESS ||
	       packet->type == ETM4_Q;
}

static bool must_wait(const struct etm4_reader *reader, const struct etm4_packet *packet,
		      struct trace_bytes *input)
{
	return trace_must_wait(input, packet->size,
			       may_move_stack(packet) || (runs_instructions(packet) &&
							  flow_knows_when(reader->flow)));
}

static COLD enum read_stop lose_sync(struct etm4_reader *reader, enum etm4_packet_type why)
{
	if (why != ETM4_DISCARD)
		diagnostics_lose(reader->flow->diagnostics,
				 why == ETM4_OVERFLOW ? LOSS_OVERFLOWS : LOSS_BAD_PACKETS, 1);
	flow_gap(reader->flow);
	return READ_LOST_SYNC;
}

/* Skips the packet at hand. What looked like the rest of a bad one may be the start of a sync. */
static enum read_stop stop_at(struct etm4_reader *reader, const struct etm4_packet *packet,
			      struct trace_bytes *input)
{
	input->at +=
		packet->type == ETM4_OVERFLOW || packet->type == ETM4_DISCARD ? packet->size : 1;
	return lose_sync(reader, packet->type);
}

/* Updates the parser, and returns whether the packet counts: none does before a Trace Info. */
static bool accept(struct etm4_reader *reader, const struct etm4_packet *packet)
{
	etm4_accept(&reader->parser, packet);
	reader->has_info |= packet->type == ETM4_TRACE_INFO;
	return reader->has_info;
}

/* Whether the packets that have run may gather in the backlog. None of those can fail or wait. */
static bool may_gather(const struct etm4_reader *reader)
{
	return reader->engine == &reader->fast.engine && reader->flow->at.node &&
	       !reader->target.returns.is_enabled;
}

static void run_backlog(struct etm4_reader *reader)
{
	struct backlog *backlog = &reader->resolver->backlog;

	if (backlog->count || backlog->address)
		backlog_run(backlog, &reader->fast.runs.walk);
}

/* Returns false if the packet is of a kind that does not gather. */
static bool gather(struct etm4_reader *reader, const struct etm4_packet *packet)
{
	struct backlog *backlog = &reader->resolver->backlog;

	if (backlog_is_full(backlog))
		run_backlog(reader);
	if (packet->type == ETM4_ATOMS)
		backlog_add_atoms(backlog, packet->atoms);
	else if (packet->type == ETM4_ADDRESS && !packet->has_context &&
		 walk_is_aligned(&reader->fast.runs.walk, packet->address))
		backlog_add_address(backlog, packet->address);
	else if (packet->type == ETM4_CYCLE_COUNT && packet->cycles <= ITEM_MAX_CYCLES)
		backlog_add_cycles(backlog, packet->cycles);
	else
		return false;
	return true;
}

/* Takes the packets that nothing can undo any more. READ_NEEDS_BYTES says that it has taken all. */
static enum read_stop take_committed(struct etm4_reader *reader, struct trace_bytes *input,
				     bool is_merging)
{
	struct speculation *speculation = &reader->resolver->speculation;

	for (;; speculation_pop(speculation)) {
		bool gathers = may_gather(reader);
		const struct etm4_packet *ran =
			speculation_peek(speculation, gathers ? BACKLOG_MAX_ATOMS : 1);

		if (!ran)
			return READ_NEEDS_BYTES;
		if (gathers && gather(reader, ran))
			continue;
		run_backlog(reader);
		if (is_merging && must_wait(reader, ran, input))
			return READ_WAITS;
		if (!take_packet(reader, ran))
			return lose_sync(reader, ETM4_BAD);
	}
}

/* Queues the atom packets that come next, as long as they need no more room. */
static void queue_atoms(struct etm4_reader *reader, struct trace_bytes *input)
{
	struct speculation *speculation = &reader->resolver->speculation;
	unsigned most =
		(unsigned)min64(speculation_length(speculation) + 1, SPECULATION_CAPACITY - 1);

	if (!may_gather(reader) || !etm4_parser_is_plain(&reader->parser))
		return;
	while (input->at < input->end && input->bytes[input->at] >= HEADER_ATOMS &&
	       speculation_length(speculation) <= most)
		speculation_add_atoms(speculation, atoms_of(input->bytes[input->at++]));
}

static enum read_stop decode_speculative(struct etm4_reader *reader, struct trace_bytes *input,
					 bool is_merging)
{
	struct etm4_packet packet;

	for (;; input->at += packet.size) {
		queue_atoms(reader, input);

		enum read_stop stop = take_committed(reader, input, is_merging);

		if (stop != READ_NEEDS_BYTES)
			return stop;
		etm4_parse(&reader->parser, input->bytes + input->at, &packet);
		if (packet.size > input->end - input->at) {
			run_backlog(reader);
			return READ_NEEDS_BYTES;
		}
		if (ends_sync(&packet) ||
		    (accept(reader, &packet) &&
		     !speculation_add(&reader->resolver->speculation, &packet))) {
			run_backlog(reader);
			return stop_at(reader, &packet, input);
		}
	}
}

enum read_stop etm4_reader_decode(struct etm4_reader *reader, struct trace_bytes *input,
				  bool is_merging)
{
	struct etm4_packet packet;

	if (reader->parser.max_speculation)
		return decode_speculative(reader, input, is_merging);
	for (;; input->at += packet.size) {
		if (runs_may_decode(reader->flow) && reader->engine == &reader->fast.engine &&
		    etm4_parser_is_plain(&reader->parser) &&
		    !fast_decode_runs(&reader->fast, &reader->parser, input))
			return lose_sync(reader, ETM4_BAD);
		etm4_parse(&reader->parser, input->bytes + input->at, &packet);
		if (packet.size > input->end - input->at)
			return READ_NEEDS_BYTES;
		if (is_merging && must_wait(reader, &packet, input))
			return READ_WAITS;
		if (ends_sync(&packet) ||
		    (accept(reader, &packet) && !take_packet(reader, &packet)))
			return stop_at(reader, &packet, input);
	}
}
