#include "decode/sample/sample.h"

#include <stdlib.h>

#include "decode/image/images.h"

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

	struct symbol_match match = image_find_symbol(image, place->address);
	/* A file that has been rewritten keeps its hash, and gets another ID. */
	uint64_t key = image->hash + image->id;
	struct remembered_name *recent =
		&names->recent[hash_mix(key, match.start) % COUNT_OF(names->recent)];

	if (!recent->name || recent->image_hash != key || recent->start != match.start) {
		image_symbol_name(image, &match, name);
		free(recent->name);
		*recent = (struct remembered_name){ key, match.start, strdup(name) };
	}
	*offset = place->address - match.start;
	return recent->name && *recent->name ? recent->name : NULL;
}

void name_cache_fini(struct name_cache *names)
{
	for (size_t i = 0; i < COUNT_OF(names->recent); i++)
		free(names->recent[i].name);
}

const char *place_image(const struct sample *sample, const struct code_location *place)
{
	return sample->images->slots[place->image].path;
}

bool place_is_in_kernel(const struct sample *sample, const struct code_location *place)
{
	return mapping_is_kernel(sample->images->slots[place->image].kind);
}

bool place_mapping(const struct sample *sample, const struct code_location *place,
		   struct mapping_event *mapping, uint64_t *hash)
{
	const struct image *image = place->image ? images_open(sample->images, place->image) : NULL;
	const struct extent *segment =
		image ? image_segment_at(image->files, place->address) : NULL;

	if (!segment || place_is_in_kernel(sample, place))
		return false;
	*mapping = (struct mapping_event){ .start = segment->address + place->pc - place->address,
					   .size = segment->size,
					   .offset = segment->offset,
					   .path = image->path,
					   .build_id = image->build_id };
	*hash = hash_mix(image->hash, mapping->start);
	return true;
}
