#define VECTOR_BYTES 16
#define VECTOR_CODE static inline
#include "decode/fast/run_scan_vectors.h"

void layout_measure(struct layout *layout, const uint8_t *start, const uint8_t *end)
{
	size_t size = min_size(LAYOUT_BYTES, (size_t)(end - start));

	layout->start = start;
	layout->end = start + size;
#ifdef __x86_64__
	/* The last, short stretch of each batch goes the narrow way, which keeps both ways tested.
	 */
	if (size == LAYOUT_BYTES && __builtin_cpu_supports("avx2"))
		layout_shapes_avx2(layout->shapes, start, size);
	else
#endif
		find_shapes(layout->shapes, start, size);
	memset(layout->shapes + size, 0, SEGMENT_MAX_SIZE);
}
