#include "tests/generator/encoder.h"

#include "tests/generator/packets.h"

#include <string.h>

#define CYCLE_THRESHOLD 256
#define ATOM_PACKETS_PER_TIMESTAMP 32

struct gen_registers gen_registers_for(const struct gen_trace_options *options)
{
	static const uint32_t thread_bits[] = { [GEN_TID_IN_CONTEXT_ID] = 1 << 6,
						[GEN_TID_IN_VMID] = 1 << 7 | 1 << 15,
						[GEN_TID_NOT_TRACED] = 0 };
	struct gen_registers registers = {
		.configr = 1 | thread_bits[options->thread_id] |
			   (options->branch_broadcast ? 1U << 3 : 0) |
			   (options->cycle_counts ? 1U << 4 : 0) |
			   (options->timestamps ? 1U << 11 : 0) |
			   (options->return_stack ? 1U << 12 : 0),
		.idr0 = 0x28000ea1 | (options->q_elements ? 3U << 15 : 0),
		.idr1 = 0x4100f403,
		.idr2 = 0x00000488,
		.idr8 = options->speculation ? 32 : 0,
		.authstatus = 0xcc,
	};

	if (options->ete) {
		registers.idr1 = 0x4100fff0;
		registers.idr2 = 0xc0001088;
		registers.devarch = 0x47705a13;
	} else if (options->thread_id == GEN_TID_IN_VMID) {
		/* ETMv4.2, as on a Neoverse N1: a VMID of 32 bits. */
		registers.idr1 = 0x4100f424;
		registers.idr2 = 0x20001088;
	}
	return registers;
}

static void flush_atoms(struct gen_encoder *encoder)
{
	while (encoder->atom_count)
		gen_packet_atoms(encoder);
}

static void put_target(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (gen_same_context(&encoder->context, place))
		gen_packet_address(encoder, place);
	else
		gen_packet_address_and_context(encoder, place);
}

void gen_encode_flush(struct gen_encoder *encoder)
{
	flush_atoms(encoder);
	if (encoder->target_due)
		put_target(encoder, &encoder->target);
	encoder->target_due = false;
}

void gen_encode_leave(struct gen_encoder *encoder)
{
	encoder->target_due = false;
	flush_atoms(encoder);
}

/* A count follows the atom or exception at which the threshold has been reached. */
static void count_cycles(struct gen_encoder *encoder)
{
	struct gen_cycle_counter *cycles = encoder->cycles;

	if (!cycles || !encoder->options.cycle_counts ||
	    cycles->now - cycles->counted < cycles->threshold)
		return;
	flush_atoms(encoder);
	gen_packet_cycle_count(encoder, cycles->now - cycles->counted);
	cycles->counted = cycles->now;
}

/* A timestamp says how long after the last cycle count it was taken. */
static uint64_t cycles_in_timestamp(const struct gen_encoder *encoder)
{
	const struct gen_cycle_counter *cycles = encoder->cycles;

	if (!cycles)
		return *encoder->clock % 1000;
	return cycles->now - cycles->counted > MOST_CYCLES ? 0 : cycles->now - cycles->counted;
}

/* `atom_packets` is how many there had been before the latest waypoint. */
static bool timestamp_is_due(const struct gen_encoder *encoder, unsigned atom_packets)
{
	const struct gen_cycle_counter *cycles = encoder->cycles;

	if (cycles)
		return cycles->timestamp_period &&
		       cycles->now - cycles->stamped >= cycles->timestamp_period;
	return atom_packets / ATOM_PACKETS_PER_TIMESTAMP !=
	       encoder->atom_packets / ATOM_PACKETS_PER_TIMESTAMP;
}

/* Only the low bytes that have changed are sent. The ninth, if any, has eight bits. */
void gen_encode_timestamp(struct gen_encoder *encoder)
{
	if (!encoder->options.timestamps || !encoder->synced)
		return;

	uint64_t now = *encoder->clock;
	uint64_t change = encoder->timestamp_known ? now ^ encoder->timestamp : UINT64_MAX;
	unsigned shift = 0;

	gen_encode_flush(encoder);
	gen_packet_put(encoder, TIMESTAMP | encoder->options.cycle_counts, 1);
	for (; shift < 56 && change >> (shift + 7); shift += 7)
		gen_packet_put(encoder, now >> shift | 0x80, 1);
	gen_packet_put(encoder, now >> shift & (shift < 56 ? 0x7f : 0xff), 1);
	if (encoder->options.cycle_counts)
		gen_packet_continued(encoder, cycles_in_timestamp(encoder));
	if (encoder->cycles)
		encoder->cycles->stamped = encoder->cycles->now;
	encoder->timestamp = now;
	encoder->timestamp_known = true;
	encoder->atom_packets += ATOM_PACKETS_PER_TIMESTAMP;
	encoder->atom_packets -= encoder->atom_packets % ATOM_PACKETS_PER_TIMESTAMP;
}

static bool sync_is_due(const struct gen_encoder *encoder)
{
	return !encoder->synced || (encoder->options.sync_period &&
				    encoder->bytes_since_sync >= encoder->options.sync_period);
}

static void put_sync(struct gen_encoder *encoder)
{
	gen_encode_flush(encoder);
	encoder->bytes_since_sync = 0;
	gen_packet_put(encoder, EXTENSION, 8);
	gen_packet_put(encoder, 0x80000000, 4);
	gen_packet_put(encoder, TRACE_INFO, 1);
	if (encoder->options.cycle_counts) {
		gen_packet_put(encoder, 0x0109,
			       2); /* two sections: counting is on, and its threshold */
		gen_packet_continued(encoder, encoder->cycles ? encoder->cycles->threshold
							      : CYCLE_THRESHOLD);
	} else {
		gen_packet_put(encoder, 0x0001, 2);
	}
	encoder->synced = true;
	encoder->context_known = encoder->timestamp_known = false;
	encoder->history_count = encoder->return_count = 0;
}

void gen_encode_sync(struct gen_encoder *encoder, const struct gen_place *place)
{
	put_sync(encoder);
	gen_packet_address_and_context(encoder, place);
	gen_encode_timestamp(encoder);
}

void gen_encode_start(struct gen_encoder *encoder, const struct gen_place *place)
{
	gen_encode_flush(encoder);
	if (sync_is_due(encoder))
		put_sync(encoder);
	gen_packet_put(encoder, TRACE_ON, 1);
	encoder->return_count = 0;
	gen_packet_address_and_context(encoder, place);
	gen_encode_timestamp(encoder);
}

static bool pop_return(struct gen_encoder *encoder, const struct gen_place *target)
{
	if (!encoder->return_count || !gen_same_context(&encoder->context, target) ||
	    !gen_same_address(&encoder->returns[encoder->return_count - 1], target))
		return false;
	encoder->return_count--;
	return true;
}

static void push_return(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (encoder->return_count == GEN_RETURN_STACK_DEPTH)
		memmove(encoder->returns, encoder->returns + 1,
			--encoder->return_count * sizeof(*place));
	encoder->returns[encoder->return_count++] = *place;
}

static bool needs_address(struct gen_encoder *encoder, enum gen_kind kind,
			  const struct gen_place *target)
{
	switch (kind) {
	case GEN_JUMP:
	case GEN_CONDITIONAL:
	case GEN_CALL:
		return encoder->options.branch_broadcast;
	case GEN_INDIRECT_JUMP:
	case GEN_INDIRECT_CALL:
	case GEN_RETURN:
		return !pop_return(encoder, target);
	default:
		return kind == GEN_EXCEPTION_RETURN;
	}
}

void gen_encode_waypoint(struct gen_encoder *encoder, enum gen_kind kind, bool taken,
			 const struct gen_place *after, const struct gen_place *next)
{
	const struct gen_trace_options *options = &encoder->options;
	unsigned atom_packets = encoder->atom_packets;

	if (encoder->target_due)
		gen_encode_flush(encoder);
	encoder->atoms |= (uint64_t)taken << encoder->atom_count;
	if (++encoder->atom_count == LONGEST_ATOM_RUN)
		gen_packet_atoms(encoder);
	if (kind == GEN_EXCEPTION_RETURN && !options->ete) {
		flush_atoms(encoder);
		gen_packet_put(encoder, EXCEPTION_RETURN, 1);
	}
	count_cycles(encoder);
	encoder->target = *next;
	encoder->target_due = taken && needs_address(encoder, kind, next);
	if (taken && options->return_stack && !options->branch_broadcast &&
	    (kind == GEN_CALL || kind == GEN_INDIRECT_CALL))
		push_return(encoder, after);

	if (sync_is_due(encoder))
		gen_encode_sync(encoder, next);
	else if (timestamp_is_due(encoder, atom_packets))
		gen_encode_timestamp(encoder);
}

void gen_encode_exception(struct gen_encoder *encoder, enum gen_exception type,
			  const struct gen_place *return_place, const struct gen_place *handler)
{
	bool merged = encoder->options.merge_exception_address && encoder->target_due &&
		      gen_same_address(&encoder->target, return_place) &&
		      gen_same_context(&encoder->context, return_place);

	encoder->target_due &= !merged;
	gen_encode_flush(encoder);
	gen_packet_put(encoder, EXCEPTION, 1);
	gen_packet_put(encoder, type << 1 | (merged ? 0x40 : 0x01), 1);
	gen_packet_address(encoder, return_place);
	gen_packet_commit(encoder, 1);
	count_cycles(encoder);
	if (handler)
		put_target(encoder, handler);
	gen_encode_timestamp(encoder);
}

void gen_encode_context(struct gen_encoder *encoder, const struct gen_place *place)
{
	gen_encode_flush(encoder);
	gen_packet_put(encoder, CONTEXT, 1);
	gen_packet_context_fields(encoder, place);
	gen_encode_timestamp(encoder);
}

void gen_encode_overflow(struct gen_encoder *encoder)
{
	gen_encode_disable(encoder);
	gen_packet_put(encoder, EXTENSION | 0x05 << 8, 2);
}

void gen_encode_raw(struct gen_encoder *encoder, const void *bytes, size_t size)
{
	gen_encode_flush(encoder);
	gen_put(&encoder->out, bytes, size);
}

void gen_encode_disable(struct gen_encoder *encoder)
{
	gen_encode_flush(encoder);
	encoder->synced = false;
}
