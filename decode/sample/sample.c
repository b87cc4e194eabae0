#include "decode/sample/sample.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

const char *const sample_flag_names[SAMPLE_FLAG_COUNT] = {
	"branch", "taken", "conditional", "call", "return", "exception", "trace_begin", "trace_end",
};

const char *name_cache_find(struct name_cache *names, struct images *images,
			    const struct code_location *place, uint64_t *offset)
{
	const struct image *image = place->image ? images_open(images, place->image) : NULL;
	char name[NAME_MAX_BYTES];

	if (!image)
		return NULL;

	struct symbol_match match = symbols_find(&image->files->symbols, place->address);
	struct remembered_name *recent =
		&names->recent[hash_mix(image->hash, match.start) % COUNT_OF(names->recent)];

	if (!recent->name || recent->image_hash != image->hash || recent->start != match.start) {
		image_symbol_name(image, &match, name);
		free(recent->name);
		*recent = (struct remembered_name){ image->hash, match.start, strdup(name) };
	}
	*offset = place->address - match.start;
	return recent->name && *recent->name ? recent->name : NULL;
}

void name_cache_fini(struct name_cache *names)
{
	for (size_t i = 0; i < COUNT_OF(names->recent); i++)
		free(names->recent[i].name);
}
