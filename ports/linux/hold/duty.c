#include "ports/linux/hold/duty.h"

#include "decode/base/clock.h"

/*
 * In any second, holds then take the limit less 5%, and 2% more for the debt. What is left over is
 * for the system's other real-time threads.
 */
enum { MARGIN_PERCENT = 5 };
#define TOLERATED_DEBT_NS (20 * NS_PER_MS)

struct duty duty_begin(unsigned limit_percent, uint64_t now_ns)
{
	return (struct duty){ .percent = limit_percent -
					 (unsigned)min64(MARGIN_PERCENT, limit_percent / 2),
			      .counted_ns = now_ns };
}

void duty_count(struct duty *duty, bool was_held, uint64_t now_ns)
{
	uint64_t length = now_ns - duty->counted_ns;

	duty->counted_ns = now_ns;
	if (was_held)
		duty->debt_ns += length * (100 - duty->percent) / 100;
	else
		duty->debt_ns -= min64(duty->debt_ns, length * duty->percent / 100);
}

bool duty_is_owed(const struct duty *duty)
{
	return duty->debt_ns > TOLERATED_DEBT_NS;
}

bool duty_has_room(const struct duty *duty)
{
	return duty->debt_ns <= TOLERATED_DEBT_NS / 2;
}
