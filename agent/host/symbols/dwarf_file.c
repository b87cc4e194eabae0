#include "agent/host/symbols/dwarf_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/host/symbols/array.h"
#include "decode/base/file.h"
#include "ports/capture/inflater.h"

enum { COMPRESSED_WITH_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which older headers lack */

static Elf_Scn *find_section(Elf *elf, const char *wanted)
{
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		/* The old form of compression puts a z before the name. */
		if (name && *name && header.sh_type != SHT_NOBITS &&
		    !strcmp(name + 1 + (name[1] == 'z'), wanted))
			return at;
	}
	return NULL;
}

const Elf_Data *dwarf_file_section(const struct dwarf_file *file, const char *name)
{
	const Elf_Data *data = elf_getdata(find_section(file->elf, name), NULL);

	return data && data->d_buf ? data : NULL;
}

static int unpack_zstd(const uint8_t *packed, size_t packed_size, uint8_t *to, size_t size,
		       struct error *error)
{
	struct inflater *inflater = inflater_new(error);
	size_t done = 0, piece = 1;

	if (!inflater)
		return fail(error, "it is compressed with zstd, which needs CONFIG_ZSTD");
	inflater_feed(inflater, packed, packed_size);
	for (; piece && done < size; done += piece) {
		piece = size - done;
		if (inflater_read(inflater, to + done, &piece, error))
			piece = 0;
	}
	inflater_free(inflater);
	return done == size ? 0 : fail(error, "a section that is compressed with zstd is damaged");
}

/* libelf reads zstd only from 0.189 on, and only if it was built to. */
static int unpack_section(struct dwarf_file *file, Elf_Scn *section, struct error *error)
{
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr packing;
	GElf_Shdr header;

	if (!gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_WITH_ZSTD ||
	    elf_compress(section, 0, 0) >= 0 || !gelf_getshdr(section, &header))
		return 0;

	Elf_Data *data = elf_getdata(section, NULL);
	size_t size = min_size(SIZE_MAX / 2, packing.ch_size);
	uint8_t *bytes = malloc(size + 1);

	if (!bytes || !ARRAY_APPEND(file->unpacked, file->unpacked_count, (void *)bytes)) {
		free(bytes);
		return fail(error, "a section that is compressed with zstd is too large");
	}
	if (unpack_zstd((const uint8_t *)data->d_buf + skipped, data->d_size - skipped, bytes, size,
			error))
		return -1;
	data->d_buf = bytes;
	data->d_type = ELF_T_BYTE;
	header.sh_size = data->d_size = size;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	return 0;
}

static int begin_dwarf(struct dwarf_file *file, struct error *error)
{
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));)
		if (unpack_section(file, at, error))
			return -1;
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->dwarf ? 0 : fail(error, "%s", dwarf_errmsg(-1));
}

static struct dwarf_file *open_alone(const char *path, struct error *problem)
{
	struct dwarf_file *file = calloc(1, sizeof(*file));
	struct error error;

	if (!file)
		return NULL;
	elf_version(EV_CURRENT);
	file->fd = file_open_regular(path, &error);
	file->elf = file->fd < 0 ? NULL : elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (file->elf && !begin_dwarf(file, &error))
		return file;
	if (file->elf && find_section(file->elf, "debug_info"))
		error_set(problem, "cannot read the DWARF of %s: %s", path, error.text);
	dwarf_file_close(file);
	return NULL;
}

/* The file that dwz has made for what several others share, as one of those names it. */
struct shared_link {
	const char *name;
	struct build_id id;
	struct dwarf_file *found;
	struct error *problem;
};

static struct build_id id_of(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)min_size(BUILD_ID_MAX, size) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

static bool has_id(const struct dwarf_file *file, const struct build_id *wanted)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
	struct build_id own = id_of(bytes, size > 0 ? (size_t)size : 0);

	return own.size && build_id_agrees(&own, wanted);
}

static bool try_shared(void *context, const char *path)
{
	struct shared_link *link = context;

	link->found = open_alone(path, link->problem);
	if (link->found && !has_id(link->found, &link->id)) {
		error_set(link->problem, "%s is from another run of dwz", path);
		dwarf_file_close(link->found);
		link->found = NULL;
	}
	return link->found;
}

static bool try_below(struct shared_link *link, const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/%s", folder, name) < (int)sizeof(path) &&
	       try_shared(link, path);
}

static bool find_shared(struct shared_link *link, const char *path,
			const struct image_search *search)
{
	const char *in_debug_dir = strstr(link->name, ".dwz/");
	char folder[PATH_MAX];

	if (*link->name != '/' && realpath(path, folder)) {
		*strrchr(folder, '/') = '\0';
		if (try_below(link, folder, link->name))
			return true;
	}
	for (const char *const *at = search->debug_dirs; at && *at; at++)
		if (try_below(link, *at, in_debug_dir ? in_debug_dir : basename(link->name)))
			return true;
	return search_debug(search, link->name, &link->id, basename(link->name), try_shared,
			    link) ||
	       try_shared(link, link->name) ||
	       (search->fetch && search->fetch(&link->id, false, try_shared, link));
}

struct dwarf_file *dwarf_file_open(const char *path, const struct image_search *search,
				   struct error *problem)
{
	struct dwarf_file *file = open_alone(path, problem);
	struct error reason = { .text = "it is not under --sysroot or --debug-dir" };
	struct shared_link link = { .problem = &reason };
	const void *id;
	ssize_t id_size = file ? dwelf_dwarf_gnu_debugaltlink(file->dwarf, &link.name, &id) : 0;

	/* libdw looks for the entries of that form in the wrong file. */
	if (file && find_section(file->elf, "debug_sup")) {
		error_set(problem,
			  "%s has been through dwz --dwarf-5, which libdw cannot follow; inlined "
			  "functions are unknown",
			  path);
		file->has_only_lines = true;
	}
	if (id_size <= 0)
		return file;
	link.id = id_of(id, (size_t)id_size);
	if (find_shared(&link, path, search)) {
		file->shared = link.found;
		dwarf_setalt(file->dwarf, file->shared->dwarf);
		return file;
	}
	error_set(problem, "the DWARF of %s needs %s, which dwz made: %s", path, link.name,
		  reason.text);
	/* Lines do without it, unless libdw has taken a wrong file by its name. */
	file->has_only_lines = true;
	if (!dwarf_getalt(file->dwarf))
		return file;
	dwarf_file_close(file);
	return NULL;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	dwarf_file_close(file->shared);
	elf_end(file->elf);
	while (file->unpacked_count)
		free(file->unpacked[--file->unpacked_count]);
	free(file->unpacked);
	if (file->fd >= 0)
		close(file->fd);
	free(file);
}
