/*
 * The kernel's stack samples, waiting for the trace in which they were taken.
 *
 * A sample is taken in a timer's interrupt, which the trace shows with its return address. That
 * address is the sample's first, so the two are matched by CPU, thread, address and order.
 *
 * It keeps the latest samples that fit. One that is overwritten only leaves a stack unknown.
 */
#ifndef DECODE_STACK_STACK_SAMPLES_H
#define DECODE_STACK_STACK_SAMPLES_H

#include "decode/model/event.h"

enum { STACK_SAMPLE_MAX_FRAMES = 256 };

struct stack_sample {
	uint64_t time;
	uint64_t first_word; /* counts all the addresses ever added */
	uint64_t user_link, kernel_link;
	uint64_t stack_pointer, frame_pointer; /* as in struct address_chain */
	int32_t tid, cpu;
	uint16_t kernel_count, user_count; /* the kernel's addresses come first */
	uint16_t copy_count;               /* words of the thread's stack, which come last */
};

struct stack_samples {
	struct stack_sample *headers;
	uint64_t *words;
	size_t capacity, word_capacity;
	uint64_t count, word_count; /* ever added */
};

/* How far one CPU's trace has come among the samples. All zero, it is at the start. */
struct sample_cursor {
	uint64_t next;
	/*
	 * Just past a sample that was matched out of order. An ordinary interrupt at a hot address
	 * can do that by chance, so `next` only follows once the sample after it is matched too.
	 */
	uint64_t ahead;
	unsigned misses; /* interrupts in a row that were not the thread's next sample */
};

/* An interrupt in the trace, at some time from `not_before` to `not_after`. */
struct interrupt {
	uint64_t pc, not_before, not_after;
	int32_t tid, cpu;
};

/* Reserves `bytes`, touched only as samples come. Returns -1 if memory is short. */
int stack_samples_init(struct stack_samples *samples, size_t bytes);

/* Frees them. Also takes a store that is all zero. */
void stack_samples_fini(struct stack_samples *samples);

/* Keeps a copy. Samples must come in time order. */
void stack_samples_add(struct stack_samples *samples, const struct stack_event *event,
		       uint64_t time);

/*
 * Returns the sample that this interrupt took, and moves the cursor past it; or NULL. If the
 * interrupt is at the address of the sample before, that one is returned again with `*is_repeat`,
 * since either of the two may have taken it.
 */
const struct stack_sample *stack_samples_match(const struct stack_samples *samples,
					       struct sample_cursor *cursor,
					       const struct interrupt *interrupt, bool *is_repeat);

/* One of a sample's addresses, counting from the innermost. */
static inline uint64_t stack_sample_address(const struct stack_samples *samples,
					    const struct stack_sample *sample, size_t index)
{
	return samples->words[(sample->first_word + index) % samples->word_capacity];
}

/*
 * What is `offset` bytes above the stack pointer, up to the next multiple of 64 bits; 0 if that is
 * outside the sample's copy.
 */
static inline uint64_t stack_sample_slot(const struct stack_samples *samples,
					 const struct stack_sample *sample, uint64_t offset)
{
	uint64_t word = offset / sizeof(uint64_t);
	size_t first = (size_t)sample->kernel_count + sample->user_count;

	return word < sample->copy_count
		       ? stack_sample_address(samples, sample, first + (size_t)word) >>
				 offset % sizeof(uint64_t) * 8
		       : 0;
}

#endif
