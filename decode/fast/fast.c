#include "decode/fast/fast.h"

#include "decode/fast/cached_decode.h"
#include "decode/fast/run_format.h"
#include "decode/model/registers.h"

bool fast_supports(const struct tracer *tracer)
{
	return tracer_has_plain_packets(tracer) && !tracer_speculates(tracer) &&
	       !(tracer->config & CONFIG_Q_ELEMENTS);
}

void fast_start(struct fast_engine *engine, struct flow *flow)
{
	*engine = (struct fast_engine){ 0 };
	run_formats_prepare();
	etm4_parser_init(&engine->parser, &flow->tracer);
	walk_init(&engine->walk, flow);
	engine->uses_cache = !engine->walk.returns.is_enabled && !flow->set->observer;
}

static bool take_address(struct fast_engine *engine, uint64_t address)
{
	if (!engine->in_exception || engine->exception_is_at_target || !engine->has_context)
		walk_set_address(&engine->walk, address);
	if (!engine->in_exception)
		return true;
	engine->in_exception = false;
	return !engine->has_context || walk_exception(&engine->walk, address);
}

static void take_context(struct fast_engine *engine, const struct trace_context *context)
{
	flow_context(engine->walk.flow, context);
	engine->has_context = true;
}

/* Returns false if the packet makes no sense where it is. */
static bool take_packet(struct fast_engine *engine, const struct etm4_packet *packet,
			uint8_t header)
{
	struct walk *walk = &engine->walk;

	switch (packet->type) {
	case ETM4_ATOMS:
		return !engine->has_context || walk_atoms(walk, header);
	case ETM4_ADDRESS_AND_CONTEXT:
		take_context(engine, &packet->context);
		return take_address(engine, address_unpack(packet->value));
	case ETM4_ADDRESS:
		return take_address(engine, address_unpack(packet->value));
	case ETM4_CONTEXT:
		take_context(engine, &packet->context);
		return true;
	case ETM4_TIMESTAMP:
		flow_timestamp(walk->flow, packet->value);
		return true;
	case ETM4_EXCEPTION:
		engine->in_exception = true;
		engine->exception_is_at_target = packet->is_at_target;
		return true;
	case ETM4_EXCEPTION_RETURN:
		flow_exception_return(walk->flow, true);
		return true;
	case ETM4_TRACE_ON:
		flow_trace_on(walk->flow);
		walk_forget_returns(walk);
		return true;
	case ETM4_TRACE_INFO:
		walk_forget_returns(walk);
		return true;
	default:
		return packet->type == ETM4_IGNORED || packet->type == ETM4_SYNC;
	}
}

/* OpenCSD can take over from a sync only once trace information and a context have followed it. */
static void follow_sync(struct fast_engine *engine, enum etm4_packet_type type,
			struct trace_bytes *input)
{
	if (type == ETM4_SYNC) {
		engine->newer_sync = input->at - input->sync;
		engine->newer_sync_has_info = false;
	} else if (type == ETM4_TRACE_INFO) {
		engine->newer_sync_has_info = true;
	} else if ((type == ETM4_CONTEXT || type == ETM4_ADDRESS_AND_CONTEXT) &&
		   engine->newer_sync_has_info) {
		input->sync += engine->newer_sync;
		engine->newer_sync = 0;
	}
}

enum engine_stop fast_decode(struct fast_engine *engine, struct trace_bytes *input, bool is_merging)
{
	struct etm4_packet packet;

	if (engine->scanned_for != input->moves)
		engine->scan.end = NULL;
	engine->scanned_for = input->moves;
	for (;; input->at += packet.size) {
		bool resumes = is_merging && flow_knows_when(engine->walk.flow);

		if (engine->uses_cache && engine->has_context && !engine->in_exception &&
		    !engine->parser.needs_address && !engine->walk.has_address && !resumes)
			cached_decode(&engine->walk, &engine->scan, &engine->parser.history, input);
		etm4_parse(&engine->parser, input->bytes + input->at, &packet);
		if (packet.size > input->end - input->at)
			return ENGINE_NEEDS_BYTES;
		if (is_merging && !engine->waiting_size &&
		    (packet.type >= ETM4_CONTEXT || (resumes && packet.type == ETM4_ATOMS))) {
			engine->waiting_size = packet.size;
			return ENGINE_WAITS;
		}
		engine->waiting_size = 0;
		if (packet.type == ETM4_UNSUPPORTED)
			return ENGINE_FALLBACK;
		follow_sync(engine, packet.type, input);
		engine->has_info |= packet.type == ETM4_TRACE_INFO;
		etm4_accept(&engine->parser, &packet);
		if (packet.type == ETM4_BAD ||
		    (engine->has_info && !take_packet(engine, &packet, input->bytes[input->at])))
			return etm4_lose_sync(engine->walk.flow, &packet, input);
	}
}
