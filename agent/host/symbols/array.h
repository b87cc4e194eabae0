/* Arrays on the heap that grow at the end. One starts as NULL, with a count of zero. */
#ifndef AGENT_HOST_SYMBOLS_ARRAY_H
#define AGENT_HOST_SYMBOLS_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>

#include "decode/base/bytes.h"

/* The room is the count rounded up to a power of two, so it needs no member of its own. */
static inline bool array_make_room(void *items_pointer, size_t count, size_t size)
{
	void *items;

	if (count & (count - 1))
		return true;
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, count ? 2 * count : 1, size);
	if (items)
		memcpy(items_pointer, &items, sizeof(items));
	return items;
}

/* Is false, and changes nothing, if memory is short. The items may move. */
#define ARRAY_APPEND(items, count, item) \
	(array_make_room(&(items), count, sizeof(*(items))) && ((items)[(count)++] = (item), true))

static inline void array_sort(void *items, size_t count, size_t size,
			      int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, size, compare);
}

/*
 * How many items start at or before `address`. Each begins with an address, and they are in order.
 */
static inline size_t array_count_up_to(const void *items, size_t count, size_t size,
				       uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (load64((const char *)items + middle * size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#endif
