/* A queue of a fixed number of equal items, for one thread. A full ring refuses; it never drops. */
#ifndef RINGBUF_PACKET_RING_H
#define RINGBUF_PACKET_RING_H

#include <stdbool.h>
#include <stddef.h>

struct packet_ring {
	char *items;
	size_t item_size, capacity;
	size_t first, count;
};

/* Returns -1 if memory is short. */
int packet_ring_init(struct packet_ring *ring, size_t capacity, size_t item_size);

/* Frees the items. Also takes a ring that is all zero. */
void packet_ring_fini(struct packet_ring *ring);

/* Whether the next push would be refused. */
static inline bool packet_ring_is_full(const struct packet_ring *ring)
{
	return ring->count == ring->capacity;
}

/* The item at `position`, counting from the oldest. */
static inline void *packet_ring_at(const struct packet_ring *ring, size_t position)
{
	size_t index = ring->first + position;

	return ring->items +
	       (index < ring->capacity ? index : index - ring->capacity) * ring->item_size;
}

/* Returns the place for a new item, or NULL if the ring is full. */
static inline void *packet_ring_push(struct packet_ring *ring)
{
	return packet_ring_is_full(ring) ? NULL : packet_ring_at(ring, ring->count++);
}

/* Removes the oldest item and returns it, valid until the next push; NULL if there is none. */
static inline void *packet_ring_pop(struct packet_ring *ring)
{
	if (!ring->count)
		return NULL;

	void *item = packet_ring_at(ring, 0);

	ring->first = ring->first + 1 == ring->capacity ? 0 : ring->first + 1;
	ring->count--;
	return item;
}

#endif
