#include "agent/compact/descriptions.h"

#include <stdlib.h>

static bool make_room(struct descriptions *descriptions, size_t needed)
{
	size_t size = min_size(KEPT_DESCRIPTION_BYTES, 2 * needed);

	if (needed <= descriptions->size)
		return true;

	uint8_t *bytes = needed <= size ? realloc(descriptions->bytes, size) : NULL;

	if (!bytes)
		return false;
	descriptions->bytes = bytes;
	descriptions->size = size;
	return true;
}

bool descriptions_keep(struct descriptions *descriptions, enum description_kind kind,
		       uint32_t index, const uint8_t *start, const uint8_t *end)
{
	size_t size = (size_t)(end - start);

	if (kind == DESCRIBES_PATH ? !index || index >= FULL_PATH_NUMBERS : index >= KEPT_INDEXES)
		return true;

	uint32_t *place = word_array_at(&descriptions->places[kind], index);

	if (!place || !size || !make_room(descriptions, descriptions->used + size))
		return false;
	memcpy(descriptions->bytes + descriptions->used, start, size);
	*place = descriptions->forgotten + (uint32_t)descriptions->used + 1;
	descriptions->used += size;
	return true;
}

struct cursor descriptions_find(const struct descriptions *descriptions, enum description_kind kind,
				uint32_t index)
{
	const struct word_array *places = &descriptions->places[kind];

	if (index >= places->count || places->words[index] <= descriptions->forgotten)
		return (struct cursor){ .is_spoilt = true };
	return (struct cursor){ .at = descriptions->bytes +
				      (places->words[index] - descriptions->forgotten - 1),
				.end = descriptions->bytes + descriptions->used };
}

void descriptions_forget(struct descriptions *descriptions)
{
	descriptions->forgotten += (uint32_t)descriptions->used;
	descriptions->used = 0;
	if (descriptions->forgotten > INT32_MAX)
		descriptions_clear(descriptions);
}

void descriptions_clear(struct descriptions *descriptions)
{
	for (size_t kind = 0; kind < DESCRIPTION_KINDS; kind++)
		word_array_clear(&descriptions->places[kind]);
	free(descriptions->bytes);
	*descriptions = (struct descriptions){ 0 };
}
