#include "ports/linux/perf/filter.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/elf_symbols.h"
#include "ports/linux/os/kernel_text.h"
#include "ports/text/number.h"
#include "ports/text/text_file.h"

/* Takes "START/SIZE"; leaves any other text as it was. */
static bool parse_range(char *text, struct extent *range)
{
	char *slash = strchr(text, '/');

	if (!slash)
		return false;
	*slash = '\0';

	bool is_range = parse_number(text, &range->offset) && parse_number(slash + 1, &range->size);

	*slash = '/';
	return is_range;
}

static bool has_name(int fd, uint64_t offset, const char *name)
{
	char found[512];
	size_t size = strlen(name) + 1;

	return size <= sizeof(found) && file_read_at(fd, found, size, offset) == size &&
	       !memcmp(found, name, size);
}

static bool find_function(int fd, const struct elf_file *elf, const char *name,
			  struct symbol_match *match)
{
	const struct extent *names = elf->symtab.size ? &elf->strtab : &elf->dynstr;
	struct symbols symbols;
	uint32_t at = 0;

	symbols_init(&symbols, elf->segments[0].address, UINT32_MAX / sizeof(struct symbol));
	elf_add_symbols(&symbols, fd, elf);
	while (at < symbols.count && !has_name(fd, names->offset + symbols.entries[at].name, name))
		at++;

	bool is_found = at < symbols.count;

	if (is_found) {
		uint64_t start = symbols.base + symbols.entries[at].start;

		symbols_sort(&symbols);
		*match = symbols_find(&symbols, start);
	}
	symbols_fini(&symbols);
	return is_found;
}

static int resolve_in_file(int fd, const char *name, struct extent *range, struct error *error)
{
	struct elf_file elf;
	struct symbol_match match;

	if (elf_file_read(&elf, fd, error))
		return -1;
	if (!elf.segment_count)
		return fail(error, "the file holds no code");

	const struct extent *first = elf.segments, *last = first + elf.segment_count - 1;

	*range = (struct extent){ 0, first->offset, last->offset + last->size - first->offset };
	if (!strcmp(name, "*"))
		return 0;
	if (find_function(fd, &elf, name, &match)) {
		for (const struct extent *segment = first; segment <= last; segment++) {
			uint64_t into = match.start - segment->address;

			if (into >= segment->size)
				continue;
			range->offset = segment->offset + into;
			range->size = min64(match.end - match.start, segment->size - into);
			return 0;
		}
	}
	return fail(error, "the file has no function %s", name);
}

static int resolve_in_kernel(const char *name, struct extent *range, struct error *error)
{
	struct kernel_symbol symbol;

	if (kernel_symbol_find(name, &symbol, error))
		return fail_within(error, "without @FILE it names a function of the kernel");
	if (symbol.end <= symbol.start)
		return fail(error, "its size is not known; give ADDRESS/SIZE");
	*range = (struct extent){ 0, symbol.start, symbol.end - symbol.start };
	return 0;
}

static int resolve(struct filters *filters, char *text, struct extent *range, struct error *error)
{
	char *at = strchr(text, '@');

	if (at)
		*at = '\0';

	char *name = text_trim(text);
	bool is_range = parse_range(name, range);

	if (!at && is_range)
		return 0;
	if (!at && !strchr(name, '/'))
		return resolve_in_kernel(name, range, error);

	int fd = file_open_regular(at ? text_trim(at + 1) : name, error);

	if (fd < 0)
		return -1;

	struct statfs system;

	filters->has_overlay_file |=
		!fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
	filters->files[filters->file_count++] = fd;
	return is_range ? 0 : resolve_in_file(fd, at ? name : "*", range, error);
}

int filters_add(struct filters *filters, const char *text, struct error *error)
{
	static const char keyword[] = "filter ";
	size_t skipped = strncmp(text, keyword, strlen(keyword)) ? 0 : strlen(keyword);
	char *end = filters->text + strlen(filters->text);
	unsigned files_before = filters->file_count;
	char copy[PATH_MAX];
	struct extent range;

	if (filters->count == MAX_FILTERS)
		return fail(error, "the kernel takes at most %d filters", MAX_FILTERS);
	snprintf(copy, sizeof(copy), "%s", text + skipped);
	if (resolve(filters, copy, &range, error))
		return fail_within(error, "--filter %s", text);
	end += sprintf(end, "%sfilter 0x%" PRIx64 "/0x%" PRIx64, filters->count++ ? "," : "",
		       range.offset, range.size);
	if (filters->file_count > files_before)
		sprintf(end, "@/proc/self/fd/%d", filters->files[files_before]);
	return 0;
}

void filters_fini(struct filters *filters)
{
	while (filters->file_count)
		close(filters->files[--filters->file_count]);
}
