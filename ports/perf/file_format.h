/* The layout of a perf.data file. */
#ifndef PORTS_PERF_FILE_FORMAT_H
#define PORTS_PERF_FILE_FORMAT_H

#include <stdint.h>

#define PERF_FILE_MAGIC "PERFILE2"

enum { PIPE_HEADER_SIZE = 16 };
enum file_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_ARCH = 6,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_AUXTRACE = 18
};

struct file_section {
	uint64_t offset, size;
};

/* After the data come a section for each feature that is present, and then their contents. */
struct file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_size; /* a struct perf_event_attr, and a section that lists its IDs */
	struct file_section attrs, data, unused;
	uint64_t features[4];
};

/* The body of an AUXTRACE record, which `size` bytes of trace follow. */
struct auxtrace_body {
	uint64_t size, offset, reference;
	uint32_t index;
	int32_t tid, cpu;
	uint32_t padding;
};

/* The body of a build ID record, which the path follows. */
struct build_id_body {
	int32_t pid;
	uint8_t bytes[20];
	uint8_t size;
	uint8_t padding[3];
};

#endif
