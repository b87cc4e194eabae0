#include "decode/stack/stack_samples.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

int stack_samples_init(struct stack_samples *samples, size_t bytes)
{
	*samples = (struct stack_samples){ .capacity = bytes / 4 / sizeof(struct stack_sample),
					   .word_capacity =
						   (size_t)max64(bytes / 4 * 3 / sizeof(uint64_t),
								 STACK_SAMPLE_MAX_FRAMES) };
	samples->headers = calloc(samples->capacity, sizeof(struct stack_sample));
	samples->words = calloc(samples->word_capacity, sizeof(uint64_t));
	return samples->headers && samples->words ? 0 : -1;
}

void stack_samples_fini(struct stack_samples *samples)
{
	free(samples->headers);
	free(samples->words);
}

static uint16_t add_words(struct stack_samples *samples, const uint8_t *words, size_t count)
{
	size_t at = (size_t)(samples->word_count % samples->word_capacity);
	size_t first = min_size(count, samples->word_capacity - at);

	if (!count)
		return 0;
	memcpy(samples->words + at, words, first * sizeof(uint64_t));
	memcpy(samples->words, words + first * sizeof(uint64_t),
	       (count - first) * sizeof(uint64_t));
	samples->word_count += count;
	return (uint16_t)count;
}

static uint16_t add_addresses(struct stack_samples *samples, const struct address_chain *chain)
{
	return add_words(samples, chain->addresses,
			 min_size(STACK_SAMPLE_MAX_FRAMES / 2, chain->count));
}

/* One copy must leave room for the other samples of its burst. */
static uint16_t add_copy(struct stack_samples *samples, const struct address_chain *chain)
{
	return add_words(samples, chain->copy,
			 min_size(min_size(samples->word_capacity / 4, UINT16_MAX),
				  chain->copy_size / sizeof(uint64_t)));
}

void stack_samples_add(struct stack_samples *samples, const struct stack_event *event,
		       uint64_t time)
{
	if (!event->kernel.count && !event->user.count)
		return;

	struct stack_sample *sample = &samples->headers[samples->count++ % samples->capacity];

	*sample = (struct stack_sample){ .time = time,
					 .first_word = samples->word_count,
					 .user_link = event->user.link,
					 .kernel_link = event->kernel.link,
					 .stack_pointer = event->user.stack_pointer,
					 .frame_pointer = event->user.frame_pointer,
					 .tid = event->tid,
					 .cpu = event->cpu };
	sample->kernel_count = add_addresses(samples, &event->kernel);
	sample->user_count = add_addresses(samples, &event->user);
	sample->copy_count = add_copy(samples, &event->user);
}

static const struct stack_sample *sample_number(const struct stack_samples *samples,
						uint64_t number)
{
	return &samples->headers[number % samples->capacity];
}

static bool is_kept(const struct stack_samples *samples, uint64_t number)
{
	return samples->count - number <= samples->capacity &&
	       samples->word_count - sample_number(samples, number)->first_word <=
		       samples->word_capacity;
}

static bool may_be(const struct stack_sample *sample, const struct interrupt *interrupt)
{
	return sample->tid == interrupt->tid &&
	       (sample->cpu == interrupt->cpu || sample->cpu == NO_CPU) &&
	       sample->time >= interrupt->not_before;
}

static bool is_at(const struct stack_samples *samples, uint64_t number,
		  const struct interrupt *interrupt)
{
	const struct stack_sample *sample = sample_number(samples, number);

	return may_be(sample, interrupt) &&
	       stack_sample_address(samples, sample, 0) == interrupt->pc;
}

#define NO_SAMPLE UINT64_MAX

/* The number of the first sample from `from` on that the interrupt's thread can have taken. */
static uint64_t next_of_thread(const struct stack_samples *samples, uint64_t from,
			       const struct interrupt *interrupt)
{
	for (uint64_t at = from;
	     at < samples->count && sample_number(samples, at)->time <= interrupt->not_after; at++)
		if (may_be(sample_number(samples, at), interrupt))
			return at;
	return NO_SAMPLE;
}

/* The sample with this number, if it is at the interrupt's address. */
static uint64_t match_in_order(const struct stack_samples *samples, uint64_t from,
			       const struct interrupt *interrupt)
{
	uint64_t at = next_of_thread(samples, from, interrupt);

	return at != NO_SAMPLE && is_at(samples, at, interrupt) ? at : NO_SAMPLE;
}

/* The thread's first sample from `from` on that is at the interrupt's address. */
static uint64_t match_out_of_order(const struct stack_samples *samples, uint64_t from,
				   const struct interrupt *interrupt)
{
	uint64_t at = next_of_thread(samples, from, interrupt);

	while (at != NO_SAMPLE && !is_at(samples, at, interrupt))
		at = next_of_thread(samples, at + 1, interrupt);
	return at;
}

/* Moves the cursor past the samples that are overwritten, or older than the interrupt can be. */
static void skip_stale(const struct stack_samples *samples, struct sample_cursor *cursor,
		       const struct interrupt *interrupt)
{
	cursor->next =
		max64(cursor->next, samples->count - min64(samples->count, samples->capacity));
	while (cursor->next < samples->count &&
	       (!is_kept(samples, cursor->next) ||
		sample_number(samples, cursor->next)->time < interrupt->not_before))
		cursor->next++;
	cursor->ahead = max64(cursor->ahead, cursor->next);
}

const struct stack_sample *stack_samples_match(const struct stack_samples *samples,
					       struct sample_cursor *cursor,
					       const struct interrupt *interrupt, bool *is_repeat)
{
	/* One miss is an ordinary interrupt. More may mean that some samples' trace is missing. */
	enum { MISSES_ALLOWED = 1 };

	skip_stale(samples, cursor, interrupt);

	uint64_t found = match_in_order(samples, cursor->next, interrupt);

	if (found == NO_SAMPLE)
		found = match_in_order(samples, cursor->ahead, interrupt);
	*is_repeat = false;
	if (found != NO_SAMPLE) {
		*cursor = (struct sample_cursor){ .next = found + 1, .ahead = found + 1 };
		return sample_number(samples, found);
	}

	bool may_skip = cursor->misses++ >= MISSES_ALLOWED;
	uint64_t last = cursor->ahead - 1;

	*is_repeat = cursor->ahead && is_kept(samples, last) && is_at(samples, last, interrupt);
	if (*is_repeat)
		return sample_number(samples, last);
	found = may_skip ? match_out_of_order(samples, cursor->next, interrupt) : NO_SAMPLE;
	if (found == NO_SAMPLE)
		return NULL;
	cursor->ahead = found + 1;
	return sample_number(samples, found);
}
