#include "ports/linux/schedule/turns.h"

#include "decode/base/bytes.h"
#include "decode/base/clock.h"

/*
 * A target that is busy in the kernel gives no trace either, and a sleep that grew meanwhile would
 * be too long afterwards. So it grows slowly, and hardly at all once it has been long enough.
 */
enum { FIRST_PATIENCE = 32, LATER_PATIENCE = 1024, TURNS_BETWEEN_PROBES = 16 };

/* After so many turns in vain, each further one lengthens a hasty sleep. */
enum { HASTY_PATIENCE = 8 };

/* A long system call must not make a hasty sleep longer than any switch takes. */
enum { LONGEST_HASTY_REACH_NS = 200000 };

static uint64_t step_ns(uint64_t safe_ns)
{
	return max64(safe_ns / 2, 1);
}

static uint64_t stride_ns(const struct turns *turns, uint64_t safe_ns)
{
	return max64(step_ns(safe_ns), turns->reach_ns / 8);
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

/* A clock that stands still while this thread runs. */
static uint64_t others_ns(void)
{
	return monotonic_ns() - clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Each switch to a traced thread leaves a record. */
static uint64_t records_of(const struct event_ring *ring)
{
	return ring->page ? perf_ring_head(&ring->data) : 0;
}

enum turn_outcome turn_give(const struct event_ring *ring, uint64_t sleep_ns, uint64_t safe_ns)
{
	uint64_t records = records_of(ring), began = others_ns();

	kernel.wait(NULL, 0, sleep_ns);
	if (records_of(ring) != records)
		return TURN_TAKEN;
	return (int64_t)(others_ns() - began) < (int64_t)safe_ns / 2 ? TURN_TOO_SHORT
								     : TURN_UNWANTED;
}

static void learn_barren(struct turns *turns, uint64_t safe_ns)
{
	if (is_probing(turns)) {
		turns->until_probe = TURNS_BETWEEN_PROBES;
	} else if (turns->is_in_haste) {
		if (turns->has_reached && ++turns->barren < HASTY_PATIENCE)
			return;
		turns->reach_ns =
			min64(turns->reach_ns + stride_ns(turns, safe_ns), LONGEST_HASTY_REACH_NS);
		turns->until_probe = turns->has_reached;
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

/*
 * Once a shorter sleep has been tried in vain, the fault is the turn's length, and not its reach.
 */
void turns_learn_too_long(struct turns *turns, uint64_t safe_ns)
{
	if (is_probing(turns))
		turns->reach_ns -= min64(turns->reach_ns, stride_ns(turns, safe_ns));
	turns->until_probe = 0;
}
