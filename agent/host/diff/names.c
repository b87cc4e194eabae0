#include "agent/host/diff/names.h"

#include <stdio.h>

#include "agent/host/diff/origin.h"
#include "decode/image/mangled_name.h"

struct named_image {
	enum origin origin;
	bool is_in[SIDES];
	struct build_id builds[SIDES];
	char file[];
};

struct compared_function {
	uint64_t image; /* of those that have a function of this name, the likeliest to be own */
	bool is_runtime, is_pooled;
	char name[];
};

static void *find(const struct top_k *table, uint64_t key)
{
	const struct top_k_row *row = top_k_find(table, &key, sizeof(key));

	return row ? top_k_value(row) : NULL;
}

static void *find_or_add(struct top_k *table, uint64_t key, size_t value_size)
{
	return top_k_add_exactly(table, &key, sizeof(key), value_size, 0);
}

static int link_id(struct top_k *ids, uint64_t id, uint64_t key)
{
	uint64_t *link = find_or_add(ids, id, sizeof(key));

	if (!link)
		return -1;
	*link = key;
	return 0;
}

static uint64_t key_of_id(const struct top_k *ids, uint64_t id)
{
	const uint64_t *link = find(ids, id);

	return link ? *link : 0;
}

int names_init(struct names *names)
{
	*names = (struct names){ 0 };
	return top_k_init(&names->functions, 0) || top_k_init(&names->images, 0) ||
			       top_k_init(&names->function_ids, 0) ||
			       top_k_init(&names->image_ids, 0)
		       ? -1
		       : 0;
}

void names_fini(struct names *names)
{
	top_k_fini(&names->functions);
	top_k_fini(&names->images);
	top_k_fini(&names->function_ids);
	top_k_fini(&names->image_ids);
}

int names_start_run(struct names *names)
{
	top_k_clear(&names->function_ids);
	return names_add_function(
		names, &(struct function_row){ .ref.id = FUNCTION_ELIDED, .name = "[...]" });
}

int names_add_image(struct names *names, enum side side, const struct image_row *image)
{
	const char *file = basename(image->path);
	size_t length = strnlen(file, NAME_MAX_BYTES - 1);
	uint64_t key = hash_bytes(1, file, length);
	struct named_image *named = find_or_add(&names->images, key, sizeof(*named) + length + 1);

	if (!named)
		return -1;
	if (!*named->file)
		memcpy(named->file, file, length);
	if (!named->is_in[side]) {
		named->origin = (enum origin)max64(named->origin, origin_of_image(image->path));
		named->builds[side] = image->build_id;
		named->is_in[side] = true;
	}
	return link_id(&names->image_ids, image->id, key);
}

static void strip_suffixes(char *name)
{
	static const char *const suffixes[] = { " [clone ", ".constprop.", ".isra.", ".part.",
						".cold",    ".lto_priv.",  ".llvm.", ".__uniq." };

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		char *suffix = strstr(name + 1, suffixes[i]);

		if (suffix)
			*suffix = '\0';
	}

	/* Rust's hash changes from build to build. Older recordings have it in their names. */
	char *hash = mangled_rust_hash(name);

	if (hash)
		*hash = '\0';
}

/* A recording from 0.2.0 has no fingerprints, so the lack of one is no sign of another build. */
static bool was_rebuilt(const struct named_image *image)
{
	const struct build_id *base = &image->builds[BASE], *new = &image->builds[NEW];

	if (build_id_fingerprint(base) || build_id_fingerprint(new))
		return !build_id_agrees(base, new);
	return !base->size != !new->size || !build_id_agrees(base, new);
}

static enum origin origin_of(const struct named_image *image)
{
	return image ? image->origin : ORIGIN_RUNTIME;
}

int names_add_function(struct names *names, const struct function_row *function)
{
	if (find(&names->function_ids, function->ref.id))
		return 0;

	uint64_t image_key = key_of_id(&names->image_ids, function->ref.image_id);
	const struct named_image *image = find(&names->images, image_key);
	char name[NAME_MAX_BYTES];

	if (*function->name)
		snprintf(name, sizeof(name), "%s", function->name);
	else
		snprintf(name, sizeof(name), "[unnamed in %.900s]",
			 image ? image->file : "[unknown]");
	strip_suffixes(name);

	uint64_t frame = names_frame_of_text(name);
	struct compared_function *compared =
		find_or_add(&names->functions, frame, sizeof(*compared) + strlen(name) + 1);

	if (!compared)
		return -1;
	if (!*compared->name) {
		compared->image = image_key;
		compared->is_pooled = !*function->name;
		compared->is_runtime = !compared->is_pooled && origin_is_runtime_function(name);
		memcpy(compared->name, name, strlen(name) + 1);
	}
	if (origin_of(image) > origin_of(find(&names->images, compared->image)))
		compared->image = image_key;
	return link_id(&names->function_ids, function->ref.id, frame);
}

uint64_t names_frame_of_id(const struct names *names, uint64_t id)
{
	return key_of_id(&names->function_ids, id);
}

uint64_t names_frame_of_text(const char *name)
{
	return hash_bytes(1, name, strlen(name));
}

const char *names_text(const struct names *names, uint64_t frame)
{
	const struct compared_function *function = find(&names->functions, frame);

	return function ? function->name : "[unknown]";
}

static const struct named_image *image_of(const struct names *names, uint64_t frame)
{
	const struct compared_function *function = find(&names->functions, frame);

	return function ? find(&names->images, function->image) : NULL;
}

bool names_image_is_in_both(const struct names *names, uint64_t frame)
{
	const struct named_image *image = image_of(names, frame);

	return image && image->is_in[BASE] && image->is_in[NEW];
}

bool names_is_own(const struct names *names, uint64_t frame)
{
	const struct compared_function *function = find(&names->functions, frame);
	const struct named_image *image = image_of(names, frame);

	if (!function || !image || function->is_runtime)
		return false;
	/* On a board, the user's libraries are installed beside the system's. A rebuild tells. */
	if (image->origin == ORIGIN_INSTALLED)
		return names_image_is_in_both(names, frame) && was_rebuilt(image);
	return image->origin == ORIGIN_PROGRAM;
}

bool names_is_pooled(const struct names *names, uint64_t frame)
{
	const struct compared_function *function = find(&names->functions, frame);

	return function && function->is_pooled;
}
