/* A snapshot's ini files. The input is their texts, with a form feed between each and the next. */
#include <string.h>

#include "decode/base/bytes.h"
#include "ports/capture/capture.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "snapshot/snapshot.ini", "snapshot/a.ini",
					     "snapshot/b.ini", "snapshot/c.ini" };
	struct error error;

	/* Keeps the file names in the input within the scratch folder. */
	if (memchr(data, '/', size) || memchr(data, '\\', size) || memchr(data, '\0', size))
		return 0;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const uint8_t *end = memchr(data, '\f', size);
		size_t length = end ? (size_t)(end - data) : size;

		fuzz_write(names[i], data, length);
		data += length + !!end;
		size -= length + !!end;
	}
	fuzz_decode(snapshot_open(fuzz_path(names[0]), &(struct raw_settings){ 0 }, &error));
	return 0;
}
