/*
 * /dev/csmodel, through which a program plays the part of its own CPU's tracer.
 *
 * read() gives the registers as the driver has programmed them. write() takes whole frames, the
 * first of which starts with that tracer's ID, and puts them in the sink at once. Both fail with
 * EAGAIN unless the calling CPU's tracer is on and a sink is capturing.
 */
#ifndef TESTS_BOARD_MODEL_CSMODEL_H
#define TESTS_BOARD_MODEL_CSMODEL_H

#include <linux/types.h>

enum { CSMODEL_RANGES = 4 };

struct csmodel_tracer {
	__u32 trace_id, configr, victlr, viiectlr;
	__u64 comparators[2 * CSMODEL_RANGES];
};

#endif
