#include "ports/linux/schedule/turns.h"

#include "decode/base/bytes.h"

/*
 * A target that is busy in the kernel gives no trace either, and a sleep that grew meanwhile would
 * be too long afterwards. So it grows slowly, and hardly at all once it has been long enough.
 */
enum { FIRST_PATIENCE = 32, LATER_PATIENCE = 1024, TURNS_BETWEEN_PROBES = 16 };

static uint64_t step_ns(uint64_t safe_ns)
{
	return max64(safe_ns / 2, 1);
}

static bool is_probing(const struct turns *turns)
{
	return turns->has_reached && !turns->until_probe;
}

uint64_t turns_next_ns(const struct turns *turns, uint64_t safe_ns)
{
	if (is_probing(turns))
		return turns->reach_ns - min64(turns->reach_ns, step_ns(safe_ns));
	return turns->reach_ns + (turns->has_reached ? safe_ns : 0);
}

static void learn_barren(struct turns *turns, uint64_t safe_ns)
{
	if (is_probing(turns)) {
		turns->until_probe = TURNS_BETWEEN_PROBES;
	} else if (++turns->barren >= (turns->has_reached ? LATER_PATIENCE : FIRST_PATIENCE)) {
		turns->reach_ns += step_ns(safe_ns);
		turns->barren = 0;
	}
}

void turns_learn(struct turns *turns, uint64_t safe_ns, uint32_t bytes)
{
	if (bytes <= turns->empty_bytes) {
		turns->empty_bytes = bytes;
		learn_barren(turns, safe_ns);
		return;
	}
	if (is_probing(turns)) {
		turns->reach_ns = turns_next_ns(turns, safe_ns);
		turns->until_probe = turns->reach_ns ? 0 : TURNS_BETWEEN_PROBES;
	} else if (turns->until_probe) {
		turns->until_probe--;
	}
	turns->has_reached = true;
	turns->barren = 0;
}

void turns_learn_too_short(struct turns *turns, uint64_t safe_ns)
{
	learn_barren(turns, safe_ns);
}
