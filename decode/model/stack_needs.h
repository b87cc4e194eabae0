/* What the decoder asks of a live source, so that stacks can be found again after its gaps. */
#ifndef DECODE_MODEL_STACK_NEEDS_H
#define DECODE_MODEL_STACK_NEEDS_H

#include <stdatomic.h>

struct stack_needs {
	/* Stack samples should carry a copy of the stack. Each then takes much of a short burst. */
	atomic_bool copies;
	/* Threads often leave their stacks, as by exceptions, and may before a burst's first
	 * sample. */
	atomic_bool long_bursts;
};

#endif
