#include "decode/image/search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct file_search {
	const struct image_search *search;
	const char *root;
	image_visitor *visit;
	void *context;
};

static bool PRINTF_LIKE(2) offer(const struct file_search *files, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length > 0 && (size_t)length < sizeof(path) && files->visit(files->context, path);
}

/* perf keeps a folder for each build ID, and gdb a file; `endings` covers both. */
static bool offer_tree(const struct file_search *files, const char *folder, const char *below,
		       const char *id, const char *const *endings)
{
	for (; *endings; endings++)
		if (offer(files, "%s%s/.build-id/%.2s/%s%s", folder, below, id, id + 2, *endings) ||
		    (!*below && offer(files, "%s/%.2s/%s%s", folder, id, id + 2, *endings)))
			return true;
	return false;
}

static bool offer_by_id(const struct file_search *files, const struct build_id *id,
			const char *const *endings)
{
	const char *home = getenv("HOME");
	char text[2 * BUILD_ID_MAX + 1];

	if (id->size < 2 || !build_id_text(id, text, NULL))
		return false;
	for (const char *const *folder = files->search->debug_dirs; folder && *folder; folder++)
		if (offer_tree(files, *folder, "", text, endings))
			return true;
	return offer_tree(files, files->root, "/usr/lib/debug", text, endings) ||
	       (home && offer_tree(files, home, "/.debug", text, endings));
}

static bool offer_kernel(const struct file_search *files)
{
	if (files->search->vmlinux)
		return offer(files, "%s", files->search->vmlinux);
	return files->search->sysroot && (offer(files, "%s/vmlinux", files->root) ||
					  offer(files, "%s/boot/vmlinux", files->root));
}

/* Only the build ID tells which of the two a process had. */
static bool offer_vdsos(const struct file_search *files, const struct build_id *id)
{
	const struct vdso_paths *vdsos = files->search->vdsos;

	return vdsos && id->size && !build_id_fingerprint(id) &&
	       (offer(files, "%s", vdsos->of_width[1]) || offer(files, "%s", vdsos->of_width[0]));
}

/*
 * The kernel marks the path of a file that was deleted while in use. What is at that path now may
 * be another build, so the mark is dropped only if an ID can tell.
 */
static int length_to_use(const char *path, const struct build_id *id)
{
	const char *mark = strstr(path, " (deleted)");

	return (int)(mark && id->size ? (size_t)(mark - path) : strlen(path));
}

bool search_code(const struct image_search *search, const char *path, const struct build_id *id,
		 image_visitor *visit, void *context)
{
	static const char *const endings[] = { "/elf", "/vdso", "", ".debug", NULL };
	struct file_search files = { search, search->sysroot ? search->sysroot : "", visit,
				     context };

	if (!strcmp(path, VDSO_PATH) && offer_vdsos(&files, id))
		return true;
	if (!strncmp(path, "[kernel", strlen("[kernel"))) {
		if (offer_kernel(&files))
			return true;
	} else if (search->sysroot || (path[0] == '/' && !search->opener)) {
		if (offer(&files, "%s%s%.*s", files.root, path[0] == '/' ? "" : "/",
			  length_to_use(path, id), path))
			return true;
	}
	return offer_by_id(&files, id, endings);
}

bool search_debug(const struct image_search *search, const char *path, const struct build_id *id,
		  const char *debug_link, image_visitor *visit, void *context)
{
	static const char *const endings[] = { ".debug", "/debug", "/elf", "", NULL };
	struct file_search files = { search, search->sysroot ? search->sysroot : "", visit,
				     context };
	const char *slash = strrchr(path, '/');
	int folder = slash ? (int)(slash - path) : 0;
	const char *name = *debug_link ? debug_link : basename(path);
	int length = length_to_use(name, id);

	if (offer_by_id(&files, id, endings))
		return true;
	if (!*debug_link && (!id->size || !search->sysroot))
		return false;
	return (*debug_link && offer(&files, "%s%.*s/%s", files.root, folder, path, name)) ||
	       offer(&files, "%s%.*s/.debug/%.*s", files.root, folder, path, length, name) ||
	       offer(&files, "%s/usr/lib/debug%.*s/%.*s%s", files.root, folder, path, length, name,
		     *debug_link ? "" : ".debug");
}
