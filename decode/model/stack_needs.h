/* What the decoder asks of a live source, so that stacks can be found again after its gaps. */
#ifndef DECODE_MODEL_STACK_NEEDS_H
#define DECODE_MODEL_STACK_NEEDS_H

#include <stdatomic.h>

struct stack_needs {
	/* Stack samples should carry a copy of the stack. Each then takes much of a short burst. */
	atomic_bool copies;
	/* Threads often leave their stacks, as by exceptions, even before a burst has a sample. */
	atomic_bool long_bursts;
	/*
	 * A sample takes time from the burst for each frame, so deep code would be understated
	 * beside shallow code. Where depths differ much this is 2 or more, and samples should come
	 * in only that fraction of a burst.
	 */
	atomic_uint dilution;
};

#endif
