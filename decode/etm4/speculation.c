#include "decode/etm4/speculation.h"

#include "decode/etm4/atoms.h"

_Static_assert(!(SPECULATION_CAPACITY & (SPECULATION_CAPACITY - 1)), "positions may wrap round");

void speculation_start(struct speculation *speculation, uint32_t max_depth)
{
	memset(speculation, 0, offsetof(struct speculation, queue));
	speculation->max_depth = max_depth;
}

static struct etm4_packet *packet_at(struct speculation *speculation, unsigned position)
{
	return &speculation->queue[position % SPECULATION_CAPACITY];
}

static bool commit(struct speculation *speculation, uint32_t count)
{
	if (count > speculation->uncommitted)
		return false;
	speculation->uncommitted -= count;
	speculation->committed += count;
	return true;
}

static bool append(struct speculation *speculation, const struct etm4_packet *packet)
{
	if (speculation->end - speculation->oldest == SPECULATION_CAPACITY)
		return false;
	*packet_at(speculation, speculation->end++) = *packet;
	speculation->uncommitted += packet->is_p0;
	return commit(speculation, speculation->uncommitted > speculation->max_depth);
}

static bool append_atoms(struct speculation *speculation, uint32_t atoms)
{
	struct etm4_packet single = { .type = ETM4_ATOMS, .size = 1, .is_p0 = true };

	for (; atoms > 1; atoms >>= 1) {
		single.header = atom_header(atoms & 1);
		if (!append(speculation, &single))
			return false;
	}
	return true;
}

/* Elements from before the first sync were never seen, but later packets still count them. */
static bool append_unseen(struct speculation *speculation, uint32_t count)
{
	static const struct etm4_packet unseen = { .type = ETM4_TRACE_INFO, .is_p0 = true };

	while (count--)
		if (!append(speculation, &unseen))
			return false;
	return true;
}

/* Time passed whether or not the instructions ran. */
static bool survives_cancel(const struct etm4_packet *packet)
{
	return packet->type == ETM4_TIMESTAMP || packet->type == ETM4_CYCLE_COUNT;
}

static bool survives_mispredict(const struct etm4_packet *packet)
{
	return packet->type != ETM4_ADDRESS || packet->has_context;
}

/* Removes the packets from `from` on that do not survive. */
static void sift(struct speculation *speculation, unsigned from,
		 bool (*survives)(const struct etm4_packet *))
{
	unsigned end = speculation->end;

	for (speculation->end = from; from != end; from++)
		if (survives(packet_at(speculation, from)))
			*packet_at(speculation, speculation->end++) = *packet_at(speculation, from);
}

static bool cancel(struct speculation *speculation, uint32_t count)
{
	unsigned from = speculation->end;

	if (count > speculation->uncommitted)
		return false;
	speculation->uncommitted -= count;
	while (count)
		count -= packet_at(speculation, --from)->is_p0;
	sift(speculation, from, survives_cancel);
	return true;
}

/* Flips the newest atom. Any address after it was the target of the wrong outcome. */
static bool mispredict(struct speculation *speculation)
{
	unsigned at = speculation->end;

	for (uint32_t left = speculation->uncommitted; left;) {
		struct etm4_packet *packet = packet_at(speculation, --at);
		bool is_unseen = packet->is_p0 && packet->type == ETM4_TRACE_INFO;

		if (packet->type == ETM4_ATOMS)
			packet->header = atom_header(packet->header == HEADER_ATOM_NOT_TAKEN);
		if (packet->type == ETM4_ATOMS || is_unseen) {
			sift(speculation, at + 1, survives_mispredict);
			return true;
		}
		left -= packet->is_p0;
	}
	return false;
}

bool speculation_add(struct speculation *speculation, const struct etm4_packet *packet)
{
	bool is_first = !speculation->has_info;

	speculation->has_info = true;
	switch (packet->type) {
	case ETM4_ATOMS:
		return append_atoms(speculation, atoms_of(packet->header));
	case ETM4_RESOLUTION:
		return commit(speculation, packet->commits) &&
		       append_atoms(speculation, packet->new_atoms) &&
		       cancel(speculation, packet->cancels) &&
		       (!packet->mispredicts || mispredict(speculation));
	case ETM4_TRACE_INFO:
		return append_unseen(speculation, is_first ? packet->count : 0);
	case ETM4_PREFIX:
	case ETM4_IGNORED:
		return !packet->is_p0 || append(speculation, packet);
	default:
		return append(speculation, packet) && commit(speculation, packet->commits);
	}
}

const struct etm4_packet *speculation_peek(const struct speculation *speculation)
{
	const struct etm4_packet *packet =
		&speculation->queue[speculation->oldest % SPECULATION_CAPACITY];

	if (speculation->oldest == speculation->end || (packet->is_p0 && !speculation->committed))
		return NULL;
	return packet;
}

void speculation_pop(struct speculation *speculation)
{
	speculation->committed -= packet_at(speculation, speculation->oldest++)->is_p0;
}
