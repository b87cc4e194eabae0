/*
 * What a small function's instructions show it to be, whatever its name: a stub that only leads on,
 * or the routine by which a library of coroutines, or a language's runtime, changes stacks.
 */
#ifndef DECODE_IMAGE_FUNCTION_SHAPE_H
#define DECODE_IMAGE_FUNCTION_SHAPE_H

#include "decode/image/frame_records.h"

enum instruction_set { SET_A64, SET_A32, SET_THUMB };

enum function_shape {
	SHAPE_PLAIN,
	SHAPE_STUB,         /* it works out an address in the linker's registers, and jumps there */
	SHAPE_NO_RECORD,    /* it saves its return address, and not in an A64 frame record */
	SHAPE_LOADS_STACK,  /* it goes on in code that another stack belongs to, as longjmp does */
	SHAPE_SWAPS_STACKS, /* the same, having saved its own stack pointer */
	SHAPE_LEAVES_STACK, /* it saves its stack pointer, and makes calls on another for good */
};

/* Reads the function. One that is too long to be any of these is plain. */
enum function_shape function_shape_of(const struct function_code *code, enum instruction_set set);

#endif
