#include "decode/opencsd/speculation.h"

#include "decode/etm4/atoms.h"

enum {
	COMMIT = 0x2d,
	CANCEL_AND_MISPREDICT = 0x2f,
	MISPREDICT = 0x30,
	CANCEL_ONE = 0x34,
	CANCEL_SEVERAL = 0x38,
	LAST_RESOLUTION = 0x3f,
};

static void add(struct speculation *open, unsigned elements, unsigned atoms)
{
	open->elements = min64(open->elements + elements, open->max_depth);
	open->atoms = min64(open->atoms + atoms, open->elements);
}

static bool may_need_commit(uint8_t header)
{
	enum { EXCEPTION = 0x06, TRANSACTION_START = 0x0a, Q = 0xa, SOURCE_ADDRESS = 0xb };

	return header == EXCEPTION || header == TRANSACTION_START || header >> 4 == Q ||
	       header >> 4 == SOURCE_ADDRESS;
}

/* The number that follows the header. */
static uint64_t count_in(const struct etm4_packet *packet, const uint8_t *bytes)
{
	uint64_t count = 0;

	for (unsigned at = packet->size; --at;)
		count = count << 7 | (bytes[at] & 0x7f);
	return count;
}

/* A commit, cancel or mispredict packet. The short forms may carry atoms as well. */
static void resolve(struct speculation *open, const struct etm4_packet *packet,
		    const uint8_t *bytes)
{
	static const uint8_t atoms_by_low_bits[] = { 0, 1, 2, 1 };
	uint8_t header = bytes[0];
	uint64_t resolved = header < MISPREDICT ? count_in(packet, bytes) : header >= CANCEL_ONE;
	unsigned atoms = header < MISPREDICT ? 0 : atoms_by_low_bits[header & 3];

	if (header >= CANCEL_SEVERAL) {
		resolved = bits_of(header, 2, 1) + 2;
		atoms = header & 1;
	}
	add(open, atoms, atoms);
	open->elements -= min64(open->elements, resolved);
	open->atoms = min64(open->atoms, open->elements);
}

bool speculation_follow(struct speculation *open, const struct etm4_packet *packet,
			const uint8_t *bytes)
{
	struct speculation next = *open;

	if (packet->type == ETM4_ATOMS) {
		unsigned atoms = 31 - (unsigned)__builtin_clz(atoms_of(bytes[0]));

		add(&next, atoms, atoms);
	} else if (bytes[0] >= COMMIT && bytes[0] <= LAST_RESOLUTION) {
		resolve(&next, packet, bytes);
		if (bytes[0] >= CANCEL_AND_MISPREDICT && !next.atoms)
			return false;
	} else if (may_need_commit(bytes[0])) {
		add(&next, 1, 0);
	}
	*open = next;
	return true;
}
