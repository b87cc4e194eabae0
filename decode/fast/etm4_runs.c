#include "decode/fast/etm4_runs.h"

#include "decode/etm4/atoms.h"
#include "decode/etm4/time_packet.h"
#include "decode/fast/careful_walk.h"
#include "decode/fast/run_format.h"

_Static_assert((int)ADDRESS_HISTORY == (int)READER_STATE_WORDS, "the state is the history");

_Static_assert((int)ATOMS_MOST_JOINED <= (int)WALK_MAX_ATOMS, "a walk takes what is joined");

/* Makes an item of a cycle count or a timestamp. Returns the packet's size, or 0 for any other. */
static inline __attribute__((always_inline)) size_t parse_time(const struct run_source *source,
							       const uint8_t *packet,
							       uint64_t *timestamp,
							       struct item *item)
{
	struct etm4_time time;

	if (!source->times || !etm4_parse_time(source->times, packet, *timestamp, &time) ||
	    packet + time.size > source->end || time.cycles > ITEM_MAX_CYCLES)
		return 0;
	*timestamp = item->value = time.ticks;
	item->atoms = 0;
	item->kind = (time.is_stamp ? ITEM_STAMP + time.has_cycles : ITEM_CYCLES) & 3U;
	item->cycles = time.cycles & ITEM_MAX_CYCLES;
	return time.size;
}

/*
 * There is no branch on the kind of run here. Which kind comes next is as good as random, and one
 * misprediction costs more than a whole run.
 */
static struct item *parse_a64(const struct run_source *from, struct run_position *position,
			      struct item *item, struct item *limit)
{
	const struct run_source source = *from;
	const struct run_scan *scan = source.scan;
	const uint8_t *trace = scan->start;
	/* The history grows along this, which takes fewer instructions than shifting it. */
	uint64_t addresses[ADDRESS_HISTORY + SCAN_BYTES + 1];
	uint64_t *newest = &addresses[ADDRESS_HISTORY - 1];
	uint64_t pending = position->pending, timestamp = position->timestamp;
	size_t at = (size_t)(position->next - trace), scanned = (size_t)(scan->end - trace);

	memcpy(addresses, position->state, sizeof(position->state));
	while (item < limit) {
		size_t number = scan->formats[at];

		if (UNLIKELY(!number)) {
			size_t size = at < scanned
					      ? parse_time(&source, trace + at, &timestamp, item)
					      : 0;

			if (!size)
				break;
			at += size;
			item++;
			continue;
		}

		const struct run_format *format = &run_formats[number];
		uint64_t address = address_apply(&format->address, newest, trace + at);
		uint32_t atoms = load32(trace + at + format->address.size) & format->atoms_mask;

		at += run_format_size(number);
		newest[1] = address;
		newest = (void *)((char *)newest + format->history_step);
		pending = address ? address : pending;
		if (LIKELY(atoms)) {
			item->value = pending;
			item++->atoms = atoms;
			pending = 0;
		}
	}
	*position = (struct run_position){
		trace + at, { newest[-2], newest[-1], newest[0] }, pending, timestamp
	};
	return item;
}

/* Reads an address packet of AArch32 into the history. Returns its size, or 0 for any other. */
static inline size_t parse_narrow_address(const uint8_t *packet, uint64_t *history)
{
	uint32_t payload = load32(packet + 1), low = payload & 0x7f;
	uint32_t is_long = payload >> 7 & 1;
	uint64_t place = spell_plainly(history[2]);
	size_t size = 1;

	if (packet[0] == HEADER_THUMB_SHORT) {
		uint32_t given = is_long ? 0xffff : 0xff;

		place = (place & ~(uint64_t)given) |
			(((payload & 0xff00) | low << 1 | THUMB_BIT) & given);
		size = 2 + is_long;
	} else if (packet[0] == HEADER_ADDRESS_SHORT) {
		uint32_t given = is_long ? 0x1ffff : 0x1ff;

		place = (place & ~(uint64_t)given) | (((payload & 0xff00) << 1 | low << 2) & given);
		size = 2 + is_long;
	} else if (packet[0] == HEADER_THUMB_32) {
		place = (payload & ~0xffU) | low << 1 | THUMB_BIT;
		size = 5;
	} else if (packet[0] == HEADER_ADDRESS_32) {
		place = address_unpack(payload);
		size = 5;
	} else if (packet[0] >= HEADER_ADDRESS_MATCH && packet[0] <= HEADER_ADDRESS_MATCH_LAST) {
		unsigned age = packet[0] - HEADER_ADDRESS_MATCH;

		place = spell_plainly(!age ? history[2] : age == 1 ? history[1] : history[0]);
	} else {
		return 0;
	}
	history[0] = history[1];
	history[1] = history[2];
	history[2] = spell_plainly(place);
	return size;
}

/* This needs no vectors, which many 32-bit cores lack. */
static struct item *parse_aarch32(const struct run_source *source, struct run_position *position,
				  struct item *item, struct item *limit)
{
	const uint8_t *at = position->next, *end = source->scan->end;
	uint64_t history[] = { position->state[0], position->state[1], position->state[2] };
	uint64_t pending = position->pending, timestamp = position->timestamp;

	while (item < limit && at < end) {
		size_t size = parse_narrow_address(at, history);

		at += size;
		pending = size ? history[2] : pending;

		uint32_t headers = load32(at),
			 kept = bytes_before(~(headers & headers << 1) & 0x80808080);

		if (LIKELY(kept)) {
			item->value = pending;
			item++->atoms = headers & kept;
			pending = 0;
			at += bytes_in(kept);
		} else if (!size) {
			size = parse_time(source, at, &timestamp, item);
			if (!size)
				break;
			at += size;
			item++;
		}
	}
	*position = (struct run_position){
		at, { history[0], history[1], history[2] }, pending, timestamp
	};
	return item;
}

/* Atoms are spelled as up to four packets, the first lowest. */
const struct run_parser a64_run_parser = {
	{ address_unpack, atoms_join, MARK_A64, walk_atoms, careful_walk_atoms },
	address_pack,
	parse_a64,
	.needs_formats = true,
};

const struct run_parser aarch32_run_parser = {
	{ spell_plainly, atoms_join, MARK_AARCH32, walk_atoms, careful_walk_atoms },
	spell_plainly,
	parse_aarch32,
	.needs_formats = false,
};
