#include "agent/compact/word_array.h"

#include <stdlib.h>
#include <string.h>

uint32_t *word_array_grow(struct word_array *array, size_t index)
{
	size_t count = index + index / 4 + 64;
	uint32_t *words = realloc(array->words, count * sizeof(*words));

	if (!words)
		return NULL;
	memset(words + array->count, 0, (count - array->count) * sizeof(*words));
	*array = (struct word_array){ words, count };
	return &words[index];
}

void word_array_clear(struct word_array *array)
{
	free(array->words);
	*array = (struct word_array){ 0 };
}
