/* A perf.data in any dialect, or a raw dump. */
#include "ports/capture/capture.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error error;

	fuzz_decode(
		capture_open(fuzz_write("input", data, size), &(struct raw_settings){ 0 }, &error));
	return 0;
}
