#include "ringbuf/perf_ring.h"

#include <stdbool.h>
#include <string.h>

struct perf_ring perf_data_ring(struct perf_event_mmap_page *page, void *bytes, uint32_t size)
{
	return (struct perf_ring){ bytes, size, page->data_tail, &page->data_head,
				   &page->data_tail };
}

struct perf_ring perf_aux_ring(struct perf_event_mmap_page *page, void *bytes, uint32_t size)
{
	return (struct perf_ring){ bytes, size, page->aux_tail, &page->aux_head, &page->aux_tail };
}

/* All 64 bits at once, in a 32-bit process too: the kernel may be a 64-bit one. */
uint64_t perf_ring_head(const struct perf_ring *ring)
{
	return __atomic_load_n(ring->head, __ATOMIC_ACQUIRE);
}

uint32_t perf_ring_in_use(const struct perf_ring *ring)
{
	uint64_t tail = __atomic_load_n(ring->tail, __ATOMIC_ACQUIRE);
	uint32_t size = (uint32_t)(perf_ring_head(ring) - tail);

	return size <= ring->size ? size : 0;
}

void perf_ring_release(struct perf_ring *ring)
{
	__atomic_store_n(ring->tail, ring->position, __ATOMIC_RELEASE);
}

uint32_t perf_ring_distance(const struct perf_ring *ring, uint64_t position)
{
	uint32_t distance = (uint32_t)(position - ring->position);

	return distance <= ring->size ? distance : 0;
}

static struct ring_span peek(const struct perf_ring *ring, uint32_t size)
{
	uint32_t start = (uint32_t)ring->position & (ring->size - 1);
	bool wraps = size > ring->size - start;

	return (struct ring_span){ { ring->bytes + start, wraps ? ring->bytes : NULL },
				   wraps ? ring->size - start : size };
}

struct ring_span perf_ring_take(struct perf_ring *ring, uint32_t size)
{
	struct ring_span span = peek(ring, size);

	ring->position += size;
	return span;
}

void perf_ring_copy(const struct perf_ring *ring, void *to, uint32_t size)
{
	struct ring_span span = peek(ring, size);

	memcpy(to, span.pieces[0], span.first_size);
	if (span.pieces[1])
		memcpy((uint8_t *)to + span.first_size, span.pieces[1], size - span.first_size);
}

int perf_ring_read_record(struct perf_ring *ring, uint64_t head, void *record, size_t capacity)
{
	uint32_t unread = perf_ring_distance(ring, head);
	struct perf_event_header header = { 0 };

	if (!unread)
		return 0;
	if (unread >= sizeof(header))
		perf_ring_copy(ring, &header, sizeof(header));

	bool is_whole = header.size >= sizeof(header) && header.size <= unread;
	bool fits = is_whole && header.size <= capacity;

	if (fits)
		perf_ring_copy(ring, record, header.size);
	ring->position += is_whole ? header.size : unread;
	perf_ring_release(ring);
	return fits ? header.size : -1;
}
