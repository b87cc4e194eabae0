/* What one burst of tracing gave. */
#ifndef PORTS_LINUX_TRACING_BURST_H
#define PORTS_LINUX_TRACING_BURST_H

#include <stdbool.h>
#include <stdint.h>

struct burst {
	uint64_t length_ns;
	uint64_t bytes;
	unsigned fill_percent; /* of the fullest buffer; 100 if it overflowed */
	uint64_t stale_bytes;  /* that came in place of trace that was lost, or are not counted */
	bool has_failed_start; /* some tracer did not run */
	bool is_in_doubt;      /* the kernel may have lost trace without saying so */
};

#endif
