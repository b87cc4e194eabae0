/*
 * What the two schedules of --lossless share. The target runs until the sink is a quarter full, and
 * is then held until there is room again. A spell of running is a slice.
 */
#ifndef PORTS_LINUX_SCHEDULE_LOSSLESS_H
#define PORTS_LINUX_SCHEDULE_LOSSLESS_H

#include "ports/linux/schedule/schedule.h"

struct lossless {
	struct schedule base;
	uint64_t ran_at_begin;          /* the meter, when this slice began */
	uint64_t ran_at_end;            /* and when it was fetched */
	uint64_t counted_ns;            /* up to when `traced_ns` has been counted */
	uint64_t fetched_ns, lasted_ns; /* when this slice was fetched; how long after the last */
	bool has_doubted;               /* the user has been warned of a sink that threads shared */
};

/*
 * Measures how fast the board makes trace. Fails if a sink would fill before it could be stopped.
 */
int lossless_check_room(struct lossless *lossless, struct error *error);

/* Counts the target's running from now on. */
void lossless_begin(struct lossless *lossless);

/*
 * These three deal with a slice, in this order. They take its records out of the rings, deliver its
 * trace, and deliver its coverage. The second returns whether a sink overflowed.
 */
void lossless_fetch(struct lossless *lossless);
bool lossless_deliver(struct lossless *lossless, uint64_t length_ns);
void lossless_report(struct lossless *lossless);

/*
 * Has the counts audited. Call it if the target stood still throughout those three; or, if there is
 * a ledger, throughout the first.
 */
void lossless_settle(struct lossless *lossless);

/*
 * Calls `deliver_all` until that returns true, to say that it has settled. If the target will not
 * stand still, the window says that it was not audited.
 */
void lossless_drain(struct lossless *lossless, bool (*deliver_all)(struct schedule *schedule));

#endif
