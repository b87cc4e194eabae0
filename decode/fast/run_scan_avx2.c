#include "decode/fast/run_scan.h"

#ifdef __x86_64__
#define VECTOR_BYTES 32
#define VECTOR_CODE static inline __attribute__((target("avx2")))
#include "decode/fast/run_scan_vectors.h"

__attribute__((target("avx2"))) void run_scan_avx2(uint8_t *formats, const uint8_t *trace,
						   size_t size)
{
	find_formats(formats, trace, size);
}
#endif
