#include "agent/host/symbols/binaries.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/demangle.h"
#include "decode/image/elf_identity.h"
#include "decode/image/embedded_symbols.h"
#include "decode/image/symbol_names.h"
#include "ports/debuginfod/client.h"

enum { MAX_SYMBOLS = 1 << 22 };

/* One search through all the places where an image's files may be. */
struct binary_search {
	const struct binaries *binaries;
	const struct build_id *wanted;
	/* Takes over `fd`, a file of the image. Returns true if no better one is needed. */
	bool (*take)(struct binary_search *search, const char *path, int fd,
		     const struct elf_file *elf);
	bool wants_code;
	struct binary *binary;
	int code_fd;            /* of `binary->code`, while symbols are sought */
	struct elf_file linker; /* the first file of the image that has a debug link */
	bool is_following_link;
	struct error problem, doubt; /* the first refusal; and about the last file that was taken */
};

static int check_exists(const char *option, const char *path, struct error *error)
{
	return path && access(path, R_OK) ? fail(error, "%s %s: %s", option, path, strerror(errno))
					  : 0;
}

int binaries_init(struct binaries *binaries, const struct decode_settings *settings,
		  struct error *error)
{
	*binaries = (struct binaries){ .search = { .sysroot = settings->sysroot,
						   .debug_dirs = settings->debug_dirs.items,
						   .vmlinux = settings->vmlinux,
						   .fetch = debuginfod_fetcher() } };
	for (const char *const *folder = settings->debug_dirs.items; *folder; folder++)
		if (check_exists("--debug-dir", *folder, error))
			return -1;
	if (check_exists("--sysroot", settings->sysroot, error) ||
	    check_exists("--vmlinux", settings->vmlinux, error))
		return -1;
	binaries->items = calloc(BINARIES_MAX_OPEN, sizeof(struct binary));
	return binaries->items ? 0 : fail(error, "out of memory");
}

static void close_binary(struct binary *binary)
{
	debug_info_close(binary->debug_info);
	symbols_fini(&binary->symbols);
	free(binary->strings);
	if (binary->fd >= 0)
		close(binary->fd);
}

void binaries_fini(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->count; i++)
		close_binary(&binaries->items[i]);
	free(binaries->items);
	*binaries = (struct binaries){ 0 };
}

static bool is_same_build(const struct build_id *a, const struct build_id *b)
{
	return !a->size == !b->size && build_id_agrees(a, b);
}

/* Returns the descriptor, or -1. */
static int open_elf(const char *path, struct elf_file *elf)
{
	struct error ignored;
	int fd = file_open_regular(path, &ignored);

	if (fd < 0 || (!elf_file_read(elf, fd, &ignored) && elf->is_arm && !elf->is_relocatable))
		return fd;
	close(fd);
	return -1;
}

static bool is_the_build(struct open_elf file, const struct build_id *wanted)
{
	uint64_t fingerprint = build_id_fingerprint(wanted);

	return fingerprint ? elf_has_fingerprint(file, fingerprint)
			   : is_same_build(wanted, &file.elf->build_id);
}

bool binary_has_build_id(const char *path, const struct build_id *build_id)
{
	struct elf_file elf;
	int fd = build_id->size ? open_elf(path, &elf) : -1;
	bool has_it = fd >= 0 && is_the_build((struct open_elf){ fd, &elf }, build_id);

	if (fd >= 0)
		close(fd);
	return has_it;
}

/* Returns why the file is refused, or NULL. Sets `doubt` if it is taken on weak evidence. */
static const char *judge(const struct binary_search *search, struct open_elf file,
			 const char **doubt)
{
	uint64_t fingerprint = build_id_fingerprint(search->wanted);
	bool has_id = search->wanted->size && !fingerprint;

	if (search->wanted->size && is_the_build(file, search->wanted))
		return NULL;
	if (has_id || (!fingerprint && file.elf->build_id.size))
		return "has another build ID";
	if (search->is_following_link && !elf_is_linked_from(file.fd, &search->linker))
		return "fails the debug link's CRC, so it is from another build";
	if (!fingerprint)
		*doubt = "the recording has no build ID or fingerprint";
	if (!fingerprint || search->is_following_link)
		return NULL;
	if (file.elf->has_code || (file.elf->text.size != fingerprint >> 32 &&
				   file.elf->code_end - file.elf->code_start != fingerprint >> 32))
		return "has other code than ran, so it is from another build";
	*doubt = "it has no build ID, and of its code only the size";
	return NULL;
}

static bool try_path(void *context, const char *path)
{
	struct binary_search *search = context;
	struct elf_file elf;
	int fd = open_elf(path, &elf);

	if (fd < 0)
		return false;

	const char *doubt = NULL, *refusal = judge(search, (struct open_elf){ fd, &elf }, &doubt);

	if (refusal) {
		/* A link may have the name of the file that it is in, which then comes up again. */
		if (!*search->problem.text && (elf.symtab.size || !search->is_following_link))
			error_set(&search->problem, "%s %s", path, refusal);
		close(fd);
		return false;
	}
	if (doubt)
		error_set(&search->doubt, "%s is used unchecked, as %s", path, doubt);
	if (!*search->linker.debug_link)
		search->linker = elf;
	return search->take(search, path, fd, &elf);
}

/* A fingerprint names no file, so this is how a comparison finds the files of a second build. */
static bool try_debug_dirs_as_roots(struct binary_search *search, const char *path)
{
	char name[PATH_MAX];

	for (const char *const *at = search->binaries->search.debug_dirs;
	     search->wanted->size && *at; at++)
		if (snprintf(name, sizeof(name), "%s%s", *at, path) < (int)sizeof(name) &&
		    try_path(search, name))
			return true;
	return false;
}

static void search_files(struct binary_search *search, const char *path)
{
	const struct image_search *places = &search->binaries->search;
	const char *named_file = search->binaries->named_file;
	char debug_link[sizeof(search->linker.debug_link)];

	if ((named_file && search->wanted->size && try_path(search, named_file)) ||
	    search_code(places, path, search->wanted, try_path, search) ||
	    try_debug_dirs_as_roots(search, path))
		return;
	/* The code of a raw dump was named by its path on this machine. */
	if ((*path != '/' || search->wanted->size) && try_path(search, path))
		return;
	memcpy(debug_link, search->linker.debug_link, sizeof(debug_link));
	search->is_following_link = *debug_link;
	if (search_debug(places, path, search->wanted, debug_link, try_path, search) ||
	    !places->fetch || places->fetch(search->wanted, search->wants_code, try_path, search))
		return;
	/* A stripped program still has its dynamic symbols, and perhaps Go's table. */
	if (!search->wants_code && search->binary->fd < 0)
		places->fetch(search->wanted, true, try_path, search);
}

static bool take_symbols(struct binary_search *search, const char *path, int fd,
			 const struct elf_file *elf)
{
	struct binary *binary = search->binary;

	if (elf->has_code && search->code_fd < 0) {
		binary->code = *elf;
		search->code_fd = dup(fd);
	}
	if (binary->fd >= 0 && !elf->symtab.size) {
		close(fd);
		return false;
	}
	if (binary->fd >= 0)
		close(binary->fd);
	binary->fd = fd;
	binary->elf = *elf;
	error_set(&binary->problem, "%s is %s; give a copy with symbols", path,
		  elf->is_cut_short ? "cut short" : "stripped too");
	return elf->symtab.size;
}

static void take_embedded_symbols(struct binary_search *search)
{
	struct binary *binary = search->binary;
	struct elf_file names;
	int fd = embedded_symbols_open((struct open_elf){ search->code_fd, &binary->code }, &names,
				       &search->problem);

	if (fd < 0)
		return;
	close(binary->fd);
	binary->fd = fd;
	binary->elf = names;
}

static void load_binary(const struct binaries *binaries, struct binary *binary, const char *path,
			const struct build_id *build_id)
{
	struct binary_search search = { binaries, build_id, take_symbols, .binary = binary,
					.code_fd = -1 };
	const char *sysroot = binaries->search.sysroot;

	if (sysroot && *path == '/')
		error_set(&binary->problem, "not found at %s%s, or by build ID", sysroot, path);
	else
		error_set(&binary->problem, "not found under --sysroot or --debug-dir");
	search_files(&search, path);
	if (search.code_fd >= 0 && !binary->elf.symtab.size)
		take_embedded_symbols(&search);
	if (*search.problem.text)
		binary->problem = search.problem;
	binary->doubt = search.doubt;
	if (binary->fd >= 0) {
		symbols_init(&binary->symbols, binary->elf.segments[0].address, MAX_SYMBOLS);
		symbol_names_load(&binary->symbols, (struct open_elf){ binary->fd, &binary->elf },
				  (struct open_elf){ search.code_fd, &binary->code });
	}
	if (search.code_fd >= 0)
		close(search.code_fd);
}

static struct binary *make_room(struct binaries *binaries)
{
	struct binary *oldest = binaries->items;

	if (binaries->count < BINARIES_MAX_OPEN)
		return &binaries->items[binaries->count++];
	for (size_t i = 1; i < binaries->count; i++)
		if (binaries->items[i].last_used < oldest->last_used)
			oldest = &binaries->items[i];
	close_binary(oldest);
	return oldest;
}

struct binary *binaries_find(struct binaries *binaries, const char *path,
			     const struct build_id *build_id)
{
	uint64_t image = image_id_of(path, build_id);
	struct binary *binary = binaries->items, *end = binary + binaries->count;

	/* A file that the board knows by many names is loaded once. */
	while (binary < end && binary->image != image &&
	       !(build_id->size && is_same_build(build_id, &binary->elf.build_id)))
		binary++;
	if (binary == end) {
		binary = make_room(binaries);
		*binary = (struct binary){ .image = image, .fd = -1 };
		load_binary(binaries, binary, path, build_id);
	}
	binary->last_used = ++binaries->clock;
	return binary;
}

static bool take_debug_info(struct binary_search *search, const char *path, int fd,
			    const struct elf_file *elf)
{
	struct error problem = { 0 };

	close(fd);
	search->binary->debug_info =
		debug_info_open(path, elf, &search->binaries->search, &problem);
	if (search->binary->debug_info || *problem.text)
		search->problem = problem;
	return search->binary->debug_info;
}

struct debug_info *binaries_debug_info(struct binaries *binaries, const struct image_info *image)
{
	struct binary *binary = binaries_find(binaries, image->path, &image->build_id);

	if (binary->has_sought_debug_info)
		return binary->debug_info;
	binary->has_sought_debug_info = true;

	struct binary_search search = { binaries, &image->build_id, take_debug_info,
					.binary = binary };

	search_files(&search, image->path);

	struct error *warning =
		*search.problem.text || !binary->debug_info ? &search.problem : &search.doubt;

	if (binaries->warn && *warning->text) {
		error_prefix(warning, "source lines of %s", image->path);
		binaries->warn(warning->text);
	}
	return binary->debug_info;
}

static bool take_code(struct binary_search *search, const char *path, int fd,
		      const struct elf_file *elf)
{
	(void)path;
	if (!elf->has_code) {
		close(fd);
		return false;
	}
	search->binary->fd = fd;
	search->binary->code = *elf;
	return true;
}

int binaries_open_code(const struct binaries *binaries, const struct image_info *image,
		       struct elf_file *elf, struct error *error)
{
	struct binary found = { .fd = -1 };
	struct binary_search search = { binaries, &image->build_id, take_code, .wants_code = true,
					.binary = &found };

	search_files(&search, image->path);
	*elf = found.code;
	return found.fd >= 0 ? found.fd
			     : fail(error, "the host lacks the code of %s: %s", image->path,
				    *search.problem.text ? search.problem.text
							 : "give --sysroot or --debug-dir");
}

uint64_t binary_symbol_end(const struct binary *binary, const struct symbol_match *match)
{
	uint64_t code_end = binary->elf.code_end;

	return match->start < code_end ? min64(match->end, code_end) : match->end;
}

void binary_symbol_name(const struct binary *binary, const struct symbol_match *match,
			char name[NAME_MAX_BYTES])
{
	uint64_t names = symbol_names_strings(&binary->elf)->offset;
	size_t length = match->symbol ? file_read_at(binary->fd, name, NAME_MAX_BYTES - 1,
						     names + symbol_name_offset(match->symbol))
				      : 0;

	name[length] = '\0';
	symbol_drop_version(name);
	demangle(name, NAME_MAX_BYTES);
}

const char *binary_linker_name(struct binary *binary, const struct symbol *symbol)
{
	const struct extent *strings = symbol_names_strings(&binary->elf);
	size_t size = min_size(INT32_MAX, strings->size), offset = symbol_name_offset(symbol);

	if (!binary->strings && (binary->strings = calloc(size + 1, 1)))
		file_read_at(binary->fd, binary->strings, size, strings->offset);
	if (!binary->strings || offset >= size)
		return "";
	symbol_drop_version(binary->strings + offset);
	return binary->strings + offset;
}
