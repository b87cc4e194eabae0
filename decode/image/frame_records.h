/*
 * What A64 code says about its frame records: the pairs of x29 and x30 on the stack, which x29
 * chains together. The kernel's stack samples follow that chain blindly. It leaves out the caller
 * of any function that has no record at the time, so a sample can be read only together with the
 * code.
 */
#ifndef DECODE_IMAGE_FRAME_RECORDS_H
#define DECODE_IMAGE_FRAME_RECORDS_H

#include "decode/image/images.h"

/* One function, in its image's addresses. */
struct function_code {
	struct images *images;
	uint32_t image;
	uint64_t start, end;
};

enum frame_style {
	FRAME_STYLE_UNKNOWN, /* never returned; for those who cache the answer */
	FRAME_STYLE_NONE,
	FRAME_STYLE_RECORD,
	FRAME_STYLE_OUTERMOST, /* it clears x29, which ends the chain */
};

enum frame_state { FRAME_UNCLEAR, FRAME_ABSENT, FRAME_IN_PLACE };

/* Reads the whole function. */
enum frame_style frame_style_of(const struct function_code *code);

/* Whether x29 points to the function's own record at `address`, going by what it would run next. */
enum frame_state frame_state_at(const struct function_code *code, uint64_t address);

/* Whether the instruction before `address` is a call, so that it can be a return address. */
bool follows_call(struct images *images, uint32_t image, uint64_t address);

#endif
