#include "decode/image/search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct walk {
	const struct image_search *search;
	const char *root;
	image_visitor *visit;
	void *context;
};

static bool PRINTF_LIKE(2) offer(const struct walk *walk, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length > 0 && (size_t)length < sizeof(path) && walk->visit(walk->context, path);
}

/* perf keeps a folder for each build ID, and gdb a file; `endings` covers both. */
static bool offer_tree(const struct walk *walk, const char *folder, const char *below,
		       const char *id, const char *const *endings)
{
	for (; *endings; endings++)
		if (offer(walk, "%s%s/.build-id/%.2s/%s%s", folder, below, id, id + 2, *endings) ||
		    (!*below && offer(walk, "%s/%.2s/%s%s", folder, id, id + 2, *endings)))
			return true;
	return false;
}

static bool offer_by_id(const struct walk *walk, const struct build_id *id,
			const char *const *endings)
{
	const char *home = getenv("HOME");
	char text[2 * BUILD_ID_MAX + 1];

	if (id->size < 2)
		return false;
	build_id_text(id, text);
	for (const char *const *folder = walk->search->debug_dirs; folder && *folder; folder++)
		if (offer_tree(walk, *folder, "", text, endings))
			return true;
	return offer_tree(walk, walk->root, "/usr/lib/debug", text, endings) ||
	       (home && offer_tree(walk, home, "/.debug", text, endings));
}

static bool offer_kernel(const struct walk *walk)
{
	if (walk->search->vmlinux)
		return offer(walk, "%s", walk->search->vmlinux);
	return walk->search->sysroot && (offer(walk, "%s/vmlinux", walk->root) ||
					 offer(walk, "%s/boot/vmlinux", walk->root));
}

bool search_code(const struct image_search *search, const char *path, const struct build_id *id,
		 image_visitor *visit, void *context)
{
	static const char *const endings[] = { "/elf", "/vdso", "", ".debug", NULL };
	struct walk walk = { search, search->sysroot ? search->sysroot : "", visit, context };

	if (!strncmp(path, "[kernel", strlen("[kernel"))) {
		if (offer_kernel(&walk))
			return true;
	} else if (search->sysroot || (path[0] == '/' && !search->opener)) {
		if (offer(&walk, "%s%s%s", walk.root, path[0] == '/' ? "" : "/", path))
			return true;
	}
	return offer_by_id(&walk, id, endings);
}

bool search_debug(const struct image_search *search, const char *path, const struct build_id *id,
		  const char *debug_link, image_visitor *visit, void *context)
{
	static const char *const endings[] = { ".debug", "/debug", "/elf", "", NULL };
	struct walk walk = { search, search->sysroot ? search->sysroot : "", visit, context };
	const char *slash = strrchr(path, '/');
	int folder = slash ? (int)(slash - path) : 0;

	if (offer_by_id(&walk, id, endings))
		return true;
	return *debug_link &&
	       (offer(&walk, "%s%.*s/%s", walk.root, folder, path, debug_link) ||
		offer(&walk, "%s%.*s/.debug/%s", walk.root, folder, path, debug_link) ||
		offer(&walk, "%s/usr/lib/debug%.*s/%s", walk.root, folder, path, debug_link));
}
