/* The fast engine's inner loop: address and atom packets, through the two caches. */
#ifndef DECODE_ENGINE_HOT_LOOP_H
#define DECODE_ENGINE_HOT_LOOP_H

#include "decode/engine/engine.h"
#include "decode/engine/etm4_packet.h"
#include "decode/engine/layout.h"
#include "decode/engine/walk.h"

/*
 * Decodes segments until it meets any other packet, or comes near the end. The walk must have no
 * address pending, and no return stack. The layout is kept between calls; clear its `end` when the
 * input moves. shapes_prepare() must have run.
 */
void hot_loop(struct walk *walk, struct layout *layout, struct address_history *history,
	      struct trace_bytes *input);

#endif
