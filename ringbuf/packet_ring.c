#include "ringbuf/packet_ring.h"

#include <stdlib.h>

int packet_ring_init(struct packet_ring *ring, size_t capacity, size_t item_size)
{
	*ring = (struct packet_ring){ .items = calloc(capacity, item_size),
				      .item_size = item_size,
				      .capacity = capacity };
	return ring->items ? 0 : -1;
}

void packet_ring_fini(struct packet_ring *ring)
{
	free(ring->items);
	*ring = (struct packet_ring){ 0 };
}
