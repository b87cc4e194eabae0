/*
 * Where A32 and Thumb code has left its return address. Such code seldom has frame records or
 * unwind tables, so this reads how the function's own instructions move the stack pointer.
 */
#ifndef DECODE_IMAGE_AARCH32_FRAMES_H
#define DECODE_IMAGE_AARCH32_FRAMES_H

#include "decode/image/frame_records.h"

/* The frame pointers of Thumb and of A32. */
enum aarch32_base { BASE_R7, BASE_R11, BASES };

/*
 * Places are in bytes above the stack pointer. After alloca they are above where that stood before,
 * which is `base_offset` below where register `base` points.
 */
struct aarch32_frame {
	int32_t size;         /* where the caller's stack pointer is */
	int32_t return_slot;  /* or IN_LINK_REGISTER */
	int32_t saved[BASES]; /* how far below `size` the caller's are; 0 for one that is not */
	bool has_grown;
	bool is_context; /* it ends in SP, LR and PC, which an unwinder changes as it goes */
	enum aarch32_base base;
	int32_t base_offset;
};

enum { IN_LINK_REGISTER = -1 };

/*
 * The frame of a function that was interrupted before the instruction at `address`. Here and below
 * that has THUMB_BIT in Thumb code. Returns false if the code does not tell.
 */
bool aarch32_frame_at(const struct function_code *code, uint64_t address,
		      struct aarch32_frame *frame);

/* The frame of a function to which a call will return at `address`. */
bool aarch32_frame_after_call(const struct function_code *code, uint64_t address,
			      struct aarch32_frame *frame);

/*
 * Whether that call is the one with which glibc's clone starts a thread, whose function it has
 * just popped from the new stack. In a stripped library no name says so.
 */
bool aarch32_is_outermost(const struct function_code *code, uint64_t address);

/* Whether the instruction before `address` is a call. */
bool aarch32_follows_call(const struct function_code *code, uint64_t address);

#endif
