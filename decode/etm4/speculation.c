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

/* Counts new P0 elements, of which the oldest may commit by themselves. */
static bool add_elements(struct speculation *speculation, uint32_t count)
{
	speculation->uncommitted += count;
	return commit(speculation,
		      speculation->uncommitted -
			      (uint32_t)min64(speculation->uncommitted, speculation->max_depth));
}

static uint32_t elements_in(const struct etm4_packet *packet)
{
	return packet->type == ETM4_ATOMS ? atoms_count(packet->atoms) : packet->is_p0;
}

/* The oldest `count` atoms of a string. */
static uint64_t first_atoms(uint64_t atoms, unsigned count)
{
	return (atoms & ((UINT64_C(1) << count) - 1)) | UINT64_C(1) << count;
}

static bool append(struct speculation *speculation, const struct etm4_packet *packet)
{
	if (speculation_length(speculation) == SPECULATION_CAPACITY)
		return false;
	*packet_at(speculation, speculation->end++) = *packet;
	return add_elements(speculation, elements_in(packet));
}

bool speculation_add_atoms(struct speculation *speculation, uint32_t atoms)
{
	struct etm4_packet *last = packet_at(speculation, speculation->end - 1);

	if (atoms <= 1)
		return true;
	if (!speculation_length(speculation) || last->type != ETM4_ATOMS ||
	    last->atoms > UINT32_MAX)
		return append(speculation, &(struct etm4_packet){
						   .type = ETM4_ATOMS, .size = 1, .atoms = atoms });
	last->atoms += (uint64_t)(atoms - 1) << atoms_count(last->atoms);
	return add_elements(speculation, atoms_count(atoms));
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
	for (; count; from--) {
		struct etm4_packet *packet = packet_at(speculation, from - 1);

		if (elements_in(packet) > count) {
			packet->atoms = first_atoms(packet->atoms, elements_in(packet) - count);
			break;
		}
		count -= elements_in(packet);
	}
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
			packet->atoms ^= UINT64_C(1) << atoms_count(packet->atoms) >> 1;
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
		return speculation_add_atoms(speculation, atoms_of(packet->header));
	case ETM4_RESOLUTION:
		return commit(speculation, packet->commits) &&
		       speculation_add_atoms(speculation, packet->new_atoms) &&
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

const struct etm4_packet *speculation_peek(struct speculation *speculation, unsigned most_atoms)
{
	const struct etm4_packet *packet = packet_at(speculation, speculation->oldest);
	struct etm4_packet *part = &speculation->peeked;

	if (!speculation_length(speculation) || (elements_in(packet) && !speculation->committed))
		return NULL;
	if (packet->type != ETM4_ATOMS)
		return packet;
	part->type = ETM4_ATOMS;
	part->size = 1;
	part->header = atom_header(packet->atoms & 1);
	part->atoms =
		first_atoms(packet->atoms, (unsigned)min64(min64(elements_in(packet), most_atoms),
							   speculation->committed));
	return part;
}

void speculation_pop(struct speculation *speculation)
{
	struct etm4_packet *packet = packet_at(speculation, speculation->oldest);
	uint32_t count = elements_in(packet->type == ETM4_ATOMS ? &speculation->peeked : packet);

	speculation->committed -= count;
	packet->atoms >>= count;
	speculation->oldest += packet->atoms <= 1;
}
