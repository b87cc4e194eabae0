/* Words by index, all zero at first, which take memory only up to the highest index in use. */
#ifndef AGENT_COMPACT_WORD_ARRAY_H
#define AGENT_COMPACT_WORD_ARRAY_H

#include <stddef.h>
#include <stdint.h>

/* Starts as all zero. */
struct word_array {
	uint32_t *words;
	size_t count;
};

/* word_array_at() for an index past the count. */
uint32_t *word_array_grow(struct word_array *array, size_t index);

/* The word, until the next call; or NULL if memory is short. The caller bounds the index. */
static inline uint32_t *word_array_at(struct word_array *array, size_t index)
{
	return index < array->count ? &array->words[index] : word_array_grow(array, index);
}

/* Frees the words, which makes them all zero again. */
void word_array_clear(struct word_array *array);

#endif
