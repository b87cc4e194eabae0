/*
 * The reading ends of perf's two rings, whose memory the kernel writes: records in the data ring,
 * and trace in the AUX ring. Both keep their positions in one header page.
 *
 * Positions run free. A 32-bit kernel wraps them at 2^32, so only their low halves are compared.
 * Sizes are powers of two, below 4 GiB.
 */
#ifndef RINGBUF_PERF_RING_H
#define RINGBUF_PERF_RING_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

struct perf_ring {
	uint8_t *bytes;
	uint32_t size;
	uint64_t position; /* all bytes before this have been read, though perhaps not released */
	const __u64 *head;
	__u64 *tail;
};

/* Bytes that are still in the ring. The second piece is NULL unless they wrap. */
struct ring_span {
	const uint8_t *pieces[2];
	size_t first_size;
};

/* A reader of the data ring at `bytes`, from its present tail. It borrows both mappings. */
struct perf_ring perf_data_ring(struct perf_event_mmap_page *page, void *bytes, uint32_t size);

/* The same for the AUX ring. */
struct perf_ring perf_aux_ring(struct perf_event_mmap_page *page, void *bytes, uint32_t size);

/* How far the writer has come. What it wrote before is visible afterwards. */
uint64_t perf_ring_head(const struct perf_ring *ring);

/* The bytes that are written and not yet released. Any thread may ask. */
uint32_t perf_ring_in_use(const struct perf_ring *ring);

/* The number of unread bytes before `position`; zero if that has been passed. */
uint32_t perf_ring_distance(const struct perf_ring *ring, uint64_t position);

/* Reads the next `size` bytes in place. They last until perf_ring_release(). */
struct ring_span perf_ring_take(struct perf_ring *ring, uint32_t size);

/* Copies the next `size` bytes, and leaves them unread. */
void perf_ring_copy(const struct perf_ring *ring, void *to, uint32_t size);

/* Lets the writer reuse all that has been read. */
void perf_ring_release(struct perf_ring *ring);

/*
 * Copies out and releases the next record before `head`, and returns its size; 0 if there is none.
 * Returns -1 after skipping a record larger than `capacity`, or everything if a header is damaged.
 */
int perf_ring_read_record(struct perf_ring *ring, uint64_t head, void *record, size_t capacity);

#endif
