/* A recording or a stream, and every view of the profile that comes of it. */
#include <stdlib.h>
#include <zlib.h>

#include "agent/compact/frame.h"
#include "agent/compact/number.h"
#include "agent/report/host_tools.h"
#include "agent/report/input.h"
#include "agent/view/report_json.h"
#include "agent/view/table.h"
#include "tests/fuzz/harness.h"

/* A changed frame of rows would never get past its checksum. One that has a tab keeps its own. */
static void mend_checksums(uint8_t *bytes, size_t size)
{
	uint32_t checksum = 0;

	for (uint8_t *line = bytes, *end; (end = memchr(line, '\n', (size_t)(bytes + size - line)));
	     line = end + 1) {
		if (end - line < 2 + CHECKSUM_DIGITS || !frame_has_rows((char *)line) ||
		    memchr(line, '\t', (size_t)(end - line)))
			continue;
		checksum = (uint32_t)crc32(line[1] == FRAME_ROWS ? checksum : 0, line,
					   (uInt)(end - line - CHECKSUM_DIGITS));
		put_checksum(end - CHECKSUM_DIGITS, checksum);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_settings settings = input_defaults();
	struct view_settings view = { .view = VIEW_ALL };
	FILE *nowhere = fopen("/dev/null", "w");
	struct profile profile;
	struct error error;
	uint8_t *mended = malloc(size + 1);

	fuzz_require(mended, "memory");
	mend_checksums(memcpy(mended, data, size), size);
	fuzz_profile_init(&profile);
	host_read_stream(fuzz_write("input", mended, size), -1, &settings, &profile.consumer,
			 &error);
	free(mended);
	fuzz_require(!table_write(nowhere, &profile, &view, &error) &&
			     !report_json_write(nowhere, &profile, &view, &error),
		     "a report");
	profile_fini(&profile);
	fclose(nowhere);
	return 0;
}
