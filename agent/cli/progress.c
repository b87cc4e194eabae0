#include "agent/cli/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "decode/base/clock.h"

#define INTERVAL_NS (250 * NS_PER_MS)

static atomic_bool is_shown;

void progress_show(uint64_t bytes, uint64_t total)
{
	static uint64_t due;
	uint64_t now = monotonic_ns();

	/* The first call only starts the clock, so that quick work shows nothing. */
	if (!due)
		due = isatty(STDERR_FILENO) ? now + INTERVAL_NS : UINT64_MAX;
	if (now < due)
		return;
	due = now + INTERVAL_NS;
	fprintf(stderr, "\r\033[Kcoretap: %" PRIu64 " MiB decoded", bytes / MIB);
	if (total)
		fprintf(stderr, " (%" PRIu64 "%%)", min64(bytes, total) * 100 / total);
	is_shown = true;
}

void progress_hide(void)
{
	if (atomic_exchange(&is_shown, false))
		fputs("\r\033[K", stderr);
}
