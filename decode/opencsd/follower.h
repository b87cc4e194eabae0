/*
 * Has OpenCSD follow ETMv4's and ETE's P0 elements through A64, A32 or Thumb code.
 *
 * OpenCSD trusts its input, and its releases differ in what they get wrong, so it never sees the
 * tracer's own bytes. Each element is written out again, whole and with full addresses, as the
 * trace of an ETE unit that has no speculation and no return stack. That leaves none of the states
 * in which a release is known to crash or to guess.
 */
#ifndef DECODE_OPENCSD_FOLLOWER_H
#define DECODE_OPENCSD_FOLLOWER_H

#include "decode/etm4/target.h"
#include "decode/flow/follower.h"

struct opencsd_follower;

/* `flow` and `target` must outlive it. Returns NULL if memory is short or the library refuses. */
struct opencsd_follower *opencsd_follower_new(struct flow *flow, struct target *target,
					      size_t ring_packets);

/* Takes NULL. */
void opencsd_follower_free(struct opencsd_follower *opencsd);

/* Forgets everything, and returns the follower for code in this state; NULL if OpenCSD fails. */
struct follower *opencsd_follower_start(struct opencsd_follower *opencsd, bool is_aarch32);

/* Forgets where it stopped, so that nothing runs until the target has an address. */
void opencsd_follower_forget(struct opencsd_follower *opencsd);

#endif
