#include "agent/host/symbols/binaries.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/demangle.h"
#include "decode/image/elf_symbols.h"

enum { MAX_SYMBOLS = 1 << 22 };

/* One search through all the places where an image's files may be. */
struct binary_search {
	struct binary *binary;
	const struct build_id *wanted;
	char debug_link[sizeof(((struct elf_file *)0)->debug_link)];
	/* Takes over `fd`, a file of the image. Returns true if no better one is needed. */
	bool (*take)(struct binary *binary, int fd, const struct elf_file *elf);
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
						   .vmlinux = settings->vmlinux } };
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

bool binary_has_build_id(const char *path, const struct build_id *build_id)
{
	struct elf_file elf;
	int fd = build_id->size ? open_elf(path, &elf) : -1;

	if (fd >= 0)
		close(fd);
	return fd >= 0 && is_same_build(build_id, &elf.build_id);
}

static bool try_path(void *context, const char *path)
{
	struct binary_search *search = context;
	struct elf_file elf;
	int fd = open_elf(path, &elf);

	if (fd < 0)
		return false;
	if (!is_same_build(search->wanted, &elf.build_id)) {
		error_set(&search->binary->problem, "%s has another build ID", path);
		close(fd);
		return false;
	}
	if (!search->debug_link[0])
		memcpy(search->debug_link, elf.debug_link, sizeof(search->debug_link));
	return search->take(search->binary, fd, &elf);
}

static void search_files(const struct binaries *binaries, struct binary_search *search,
			 const char *path)
{
	char debug_link[sizeof(search->debug_link)];

	if ((binaries->named_file && search->wanted->size &&
	     try_path(search, binaries->named_file)) ||
	    search_code(&binaries->search, path, search->wanted, try_path, search))
		return;
	/* The code of a raw dump was named by its path on this machine. */
	if ((*path != '/' || search->wanted->size) && try_path(search, path))
		return;
	memcpy(debug_link, search->debug_link, sizeof(debug_link));
	search_debug(&binaries->search, path, search->wanted, debug_link, try_path, search);
}

static bool take_symbols(struct binary *binary, int fd, const struct elf_file *elf)
{
	if (elf->has_code)
		binary->code = *elf;
	if (binary->fd >= 0 && !elf->symtab.size) {
		close(fd);
		return false;
	}
	if (binary->fd >= 0)
		close(binary->fd);
	binary->fd = fd;
	binary->elf = *elf;
	return elf->symtab.size;
}

static bool take_debug_info(struct binary *binary, int fd, const struct elf_file *elf)
{
	binary->debug_info = debug_info_open(fd, elf->segments[0].address);
	return binary->debug_info;
}

static void load_symbols(struct binary *binary)
{
	const struct elf_file *elf = &binary->elf;

	symbols_init(&binary->symbols, elf->segments[0].address, MAX_SYMBOLS);
	elf_add_symbols(&binary->symbols, binary->fd, elf,
			elf->symtab.size ? &elf->symtab : &elf->dynsym);
	symbols_sort(&binary->symbols);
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
		error_set(&binary->problem, "not found under --sysroot or --debug-dir");
		search_files(binaries,
			     &(struct binary_search){ binary, build_id, "", take_symbols }, path);
		if (binary->fd >= 0)
			load_symbols(binary);
	}
	binary->last_used = ++binaries->clock;
	return binary;
}

struct debug_info *binaries_debug_info(struct binaries *binaries, const struct image_info *image)
{
	struct binary *binary = binaries_find(binaries, image->path, &image->build_id);

	if (!binary->has_sought_debug_info && binary->fd >= 0)
		search_files(
			binaries,
			&(struct binary_search){ binary, &image->build_id, "", take_debug_info },
			image->path);
	binary->has_sought_debug_info = true;
	return binary->debug_info;
}

static bool take_code(struct binary *binary, int fd, const struct elf_file *elf)
{
	if (!elf->has_code) {
		close(fd);
		return false;
	}
	binary->fd = fd;
	binary->code = *elf;
	return true;
}

int binaries_open_code(const struct binaries *binaries, const struct image_info *image,
		       struct elf_file *elf, struct error *error)
{
	struct binary found = { .fd = -1 };

	error_set(&found.problem, "give --sysroot or --debug-dir");
	search_files(binaries, &(struct binary_search){ &found, &image->build_id, "", take_code },
		     image->path);
	*elf = found.code;
	return found.fd >= 0 ? found.fd
			     : fail(error, "the host lacks the code of %s: %s", image->path,
				    found.problem.text);
}

void binary_symbol_name(const struct binary *binary, const struct symbol_match *match,
			char name[NAME_MAX_BYTES])
{
	const struct elf_file *elf = &binary->elf;
	uint64_t names = elf->symtab.size ? elf->strtab.offset : elf->dynstr.offset;
	size_t length = match->symbol ? file_read_at(binary->fd, name, NAME_MAX_BYTES - 1,
						     names + symbol_name_offset(match->symbol))
				      : 0;

	name[length] = '\0';
	demangle(name, NAME_MAX_BYTES);
}
