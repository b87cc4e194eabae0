#include "decode/image/image.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/code_sweep.h"
#include "decode/image/demangle.h"
#include "decode/image/elf_identity.h"
#include "decode/image/elf_symbols.h"
#include "decode/image/embedded_symbols.h"
#include "decode/image/function_search.h"
#include "decode/image/symbol_names.h"

/* The search for one file. `problem` is what was wrong with the first candidate that existed. */
struct candidate {
	const struct build_id *wanted;
	const struct elf_file *code; /* whose debug file is wanted; NULL if the code itself is */
	int fd;
	struct elf_file elf;
	struct error problem;
};

static int check_candidate(struct candidate *candidate, int fd, struct error *error)
{
	struct elf_file *elf = &candidate->elf;
	uint64_t fingerprint = build_id_fingerprint(candidate->wanted);
	char text[2 * BUILD_ID_MAX + 1];

	if (elf_file_read(elf, fd, error))
		return -1;
	if (!elf->is_arm)
		return fail(error, "built for another architecture");
	if (candidate->code && !elf->symtab.size)
		return fail_as(error, ERROR_IMAGE_NOT_FOUND, "it holds no symbols");
	if (!fingerprint && candidate->wanted->size && !elf->build_id.size)
		return fail(error, "it has no build ID, so it is not the file that ran");
	if (!fingerprint && !build_id_agrees(candidate->wanted, &elf->build_id))
		return fail(error, "its build ID is %s, so it is not the file that ran",
			    build_id_text(&elf->build_id, text, ""));
	if (elf->is_relocatable)
		return fail_as(error, ERROR_MODULE_DIFFERS,
			       "a module's file differs from its loaded code");
	if (!candidate->code && !elf->has_code)
		return fail(error, "it holds no code");
	if (!fingerprint || elf_has_fingerprint((struct open_elf){ fd, elf }, fingerprint) ||
	    (candidate->code && elf_is_linked_from(fd, candidate->code)))
		return 0;
	return fail(error, "its checksum differs, so it is from another build");
}

/* Takes over `fd`. */
static bool try_descriptor(struct candidate *candidate, int fd, const char *name)
{
	struct error error;

	if (!check_candidate(candidate, fd, &error)) {
		candidate->fd = fd;
		return true;
	}
	if (!candidate->problem.text[0] && error.code != ERROR_IMAGE_NOT_FOUND)
		error_set_code(&candidate->problem, error.code, "refused %s: %s", name, error.text);
	close(fd);
	return false;
}

static bool try_path(void *context, const char *path)
{
	struct candidate *candidate = context;
	struct error error;
	int fd = file_open_regular(path, &error);

	if (fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != EISDIR &&
	    !candidate->problem.text[0])
		candidate->problem = error;
	return fd >= 0 && try_descriptor(candidate, fd, path);
}

static bool is_anonymous(const char *path)
{
	static const char prefixes[][12] = { "//anon", "[anon", "[heap", "[stack", "/dev/zero" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return !*path;
}

static int find_elf(const struct image *image, const struct image_search *search,
		    struct candidate *code, struct error *error)
{
	if (image->kind == MAPPING_ELF && try_path(code, image->path))
		return 0;
	if (image->kind == MAPPING_FILE && search->opener) {
		int fd = search->opener->open(search->opener, image->pid, image->path, image->inode,
					      &code->problem);

		if (fd >= 0 && try_descriptor(code, fd, "the mapped file"))
			return 0;
	}
	if (search_code(search, image->path, code->wanted, try_path, code) ||
	    (search->fetch && search->fetch(code->wanted, true, try_path, code)))
		return 0;
	if (code->problem.text[0])
		return fail_as(error, code->problem.code, "%s", code->problem.text);
	if (image->kind == MAPPING_KERNEL || image->kind == MAPPING_MODULE)
		return fail_as(error, ERROR_NO_KERNEL_TEXT, "no kernel text");
	if (search->sysroot)
		return fail(error, "not found under %s or by build ID", search->sysroot);
	return fail_as(error, ERROR_IMAGE_NOT_FOUND, "not found");
}

static void find_watched(struct image *image, const struct timing_settings *timing,
			 struct open_elf code, struct open_elf names)
{
	struct image_files *files = image->files;
	struct found_functions found;

	for (unsigned i = 0; timing && i < timing->watch_count; i++) {
		uint16_t bit = (uint16_t)(1U << i);

		function_search(&found, timing->watches[i].function, image->path, code, names);
		if (!found.count && !found.resolver)
			continue;

		struct watched_start *all = reallocarray(
			files->watched, files->watched_count + found.count + 1, sizeof(*all));

		if (!all)
			return;
		files->watched = all;
		*(found.count ? &image->found_watches : &image->ifunc_watches) |= bit;
		if (found.resolver)
			all[files->watched_count++] =
				(struct watched_start){ found.resolver, bit, true };
		while (found.count)
			all[files->watched_count++] =
				(struct watched_start){ found.starts[--found.count], bit, false };
	}
}

/* Leaves `fd` at -1 if there is nothing better than the dynamic symbols. */
static void find_names(const struct image *image, const struct image_search *search,
		       struct candidate *debug)
{
	if (!search_debug(search, image->path, debug->wanted, debug->code->debug_link, try_path,
			  debug) &&
	    !(search->fetch && search->fetch(debug->wanted, false, try_path, debug)))
		debug->fd = embedded_symbols_open(
			(struct open_elf){ image->files->code_fd, debug->code }, &debug->elf,
			&debug->problem);
}

static void load_elf_symbols(struct image *image, const struct image_search *search,
			     const struct elf_file *elf, struct diagnostics *diagnostics)
{
	struct image_files *files = image->files;
	struct candidate debug = { .wanted = &image->build_id, .code = elf, .fd = -1 };
	struct open_elf code = { files->code_fd, elf }, names = code;

	if (!elf->symtab.size)
		find_names(image, search, &debug);
	if (debug.fd >= 0)
		names = (struct open_elf){ files->names_fd = debug.fd, &debug.elf };
	else if (debug.problem.text[0])
		diagnostics_warn(diagnostics, ERROR_BAD_IMAGE, "%s has unnamed functions: %s",
				 image->path, debug.problem.text);
	files->names_offset = symbol_names_strings(names.elf)->offset;
	symbol_names_load(&files->symbols, names, code);
	find_watched(image, search->timing, code, names);
	elf_add_plt_stubs(&files->symbols, files->code_fd, elf);
	symbols_sort(&files->symbols);
	/*
	 * Also with a symtab, so that a stripped board and its host agree on where functions start.
	 */
	elf_add_unwind_entries(&files->symbols, files->code_fd, elf);
}

static int open_elf(struct image *image, const struct image_search *search,
		    struct diagnostics *diagnostics, struct error *error)
{
	struct image_files *files = image->files;
	struct candidate code = { .wanted = &image->build_id };

	if (is_anonymous(image->path))
		return fail(error, "code made at run time (JIT) has no file to decode against");
	if (!strcmp(image->path, "[sigpage]") || !strcmp(image->path, "[vectors]"))
		return fail(error, "the kernel makes this page, so it has no file");
	if (find_elf(image, search, &code, error))
		return -1;
	files->code_fd = code.fd;
	/* A build ID or a fingerprint has been checked, and outranks a date. */
	if (image->modified_ns && !image->build_id.size && image_is_rewritten(image))
		return fail(error, "it has been rewritten since it ran");
	files->elf = code.elf;
	if (!build_id_fingerprint(&image->build_id))
		image->build_id = elf_identify((struct open_elf){ code.fd, &code.elf });
	image->entry = code.elf.entry;
	image->is_64bit = code.elf.is_64bit;
	if (image->kind == MAPPING_KERNEL &&
	    !elf_symbol_address(code.fd, &code.elf, image->anchor, &files->anchor_address))
		return fail(error, "the vmlinux has no symbol %s to place it by", image->anchor);
	files->symbols.base = files->elf.segments[0].address;
	if (files->symbols.limit)
		load_elf_symbols(image, search, &code.elf, diagnostics);
	return 0;
}

/* Addresses count from the start of the kernel or module, which keeps KASLR's secret. */
static int open_core(struct image *image, const struct image_search *search,
		     struct kallsyms *kallsyms, struct diagnostics *diagnostics,
		     struct error *error)
{
	struct image_files *files = image->files;
	struct extent *text = &files->elf.segments[0];

	files->is_core = true;
	files->code_fd = file_open_regular(search->kcore, error);
	if (files->code_fd < 0)
		return -1;
	if (elf_core_extent(files->code_fd, image->first_mapping.address, text, error))
		return fail_within(error, "%s", search->kcore);
	text->address = 0;
	text->size = min64(text->size, image->first_mapping.size);
	files->elf.segment_count = 1;
	if (kallsyms->path) {
		files->names_fd =
			kallsyms_load(kallsyms, &files->symbols, image->kind == MAPPING_MODULE,
				      image->first_mapping.address, text->size, error);
		if (files->names_fd < 0)
			diagnostics_warn(diagnostics, ERROR_BAD_IMAGE, "%s", error->text);
	}
	return 0;
}

static int open_dump(struct image *image, struct error *error)
{
	struct image_files *files = image->files;

	files->code_fd = file_open_regular(image->path, error);
	files->elf.segments[0] = image->first_mapping;
	files->elf.segment_count = 1;
	files->symbols.base = image->first_mapping.address;
	return files->code_fd < 0 ? -1 : 0;
}

static int open_files(struct image *image, const struct image_search *search,
		      struct kallsyms *kallsyms, struct diagnostics *diagnostics,
		      struct error *error)
{
	bool is_kernel = image->kind == MAPPING_KERNEL || image->kind == MAPPING_MODULE;
	bool prefers_vmlinux = image->kind == MAPPING_KERNEL && search->vmlinux;

	if (image->kind == MAPPING_DUMP)
		return open_dump(image, error);
	if (is_kernel && search->kcore && !prefers_vmlinux)
		return open_core(image, search, kallsyms, diagnostics, error);
	return open_elf(image, search, diagnostics, error);
}

void image_open(struct image *image, const struct image_search *search, struct kallsyms *kallsyms,
		size_t symbol_limit, struct diagnostics *diagnostics)
{
	struct error error = { 0 };
	char id[2 * BUILD_ID_MAX + 1];

	image->files = malloc(sizeof(*image->files));
	if (image->files) {
		*image->files = (struct image_files){ .code_fd = -1, .names_fd = -1 };
		symbols_init(&image->files->symbols, 0, symbol_limit);
	} else {
		error_set(&error, "out of memory");
	}
	if (!image->files || open_files(image, search, kallsyms, diagnostics, &error)) {
		diagnostics_warn(diagnostics, error.code, "%s (build ID %s) is not decoded: %s",
				 image->path, build_id_text(&image->build_id, id, "unknown"),
				 error.text);
		image_close(image);
		image->state = IMAGE_UNUSABLE;
		return;
	}

	struct symbols *symbols = &image->files->symbols;

	symbols_sort(symbols);
	if (symbols->dropped && image->state == IMAGE_UNTRIED) {
		diagnostics_lose(diagnostics, LOSS_EVICTED_SYMBOLS, symbols->dropped);
		diagnostics_warn(diagnostics, ERROR_SYMBOLS_DROPPED,
				 "%s: functions under %" PRIu32
				 " bytes go unnamed, for lack of memory",
				 image->path, symbols->least);
	}
	image->modified_ns = file_modified_ns(image->files->code_fd);
	image->state = IMAGE_USABLE;
}

bool image_is_rewritten(const struct image *image)
{
	return !image->files->is_core &&
	       file_modified_ns(image->files->code_fd) != image->modified_ns;
}

void image_close(struct image *image)
{
	struct image_files *files = image->files;

	if (!files)
		return;
	if (files->code_fd >= 0)
		close(files->code_fd);
	if (files->names_fd >= 0)
		close(files->names_fd);
	symbols_fini(&files->symbols);
	free(files->watched);
	free(files);
	image->files = NULL;
}

struct symbol_match image_find_symbol(const struct image *image, uint64_t address)
{
	struct image_files *files = image->files;

	return code_sweep_find(&files->symbols, (struct open_elf){ files->code_fd, &files->elf },
			       address);
}

void image_symbol_name(const struct image *image, const struct symbol_match *match,
		       char name[NAME_MAX_BYTES])
{
	const struct image_files *files = image->files;
	const struct symbol *symbol = match->symbol;
	bool is_stub = symbol && symbol->origin == SYMBOL_PLT;
	size_t room = NAME_MAX_BYTES - sizeof("@plt");
	uint32_t offset = symbol_name_offset(symbol);
	size_t length = 0;

	if (is_stub && offset &&
	    file_read_at(files->code_fd, &offset, sizeof(offset),
			 files->elf.dynsym.offset + offset) < sizeof(offset))
		offset = 0;
	if (offset) {
		int fd = is_stub || files->names_fd < 0 ? files->code_fd : files->names_fd;
		uint64_t table = is_stub ? files->elf.dynstr.offset : files->names_offset;

		length = file_read_at(fd, name, room, table + offset);
	}
	name[length] = '\0';
	symbol_drop_version(name);
	demangle(name, room);
	length = strlen(name);
	if (is_stub)
		snprintf(name + length, NAME_MAX_BYTES - length, "%s", length ? "@plt" : "[plt]");
}
