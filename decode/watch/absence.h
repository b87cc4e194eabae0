/* Why a thread was away from traced code, and how much of that time was coretap's doing. */
#ifndef DECODE_WATCH_ABSENCE_H
#define DECODE_WATCH_ABSENCE_H

#include "decode/watch/holds.h"
#include "decode/watch/schedule_log.h"
#include "decode/watch/watched_cpu.h"

/* The absence that a STACK_RESUMED ends. Its kind is AWAY_NOT if it has no known length. */
struct absence absence_before(const struct stack_notice *resumption);

/*
 * The part of the CPU's latest absence, of `length_ns`, in which coretap held the thread, or had
 * its CPU. `schedule` may be NULL, if the latter is not worth looking for.
 */
uint64_t absence_own_ns(const struct cpu_stack *cpu, uint64_t length_ns, const struct holds *holds,
			const struct schedule_log *schedule);

#endif
