#include "decode/image/function_search.h"

#include <stdlib.h>

#include "decode/arch/a64.h"
#include "decode/base/file.h"
#include "decode/image/demangle.h"
#include "decode/image/elf_symbols.h"

struct search {
	struct found_functions *found;
	const char *name;
	const char *word; /* the name's last identifier, which a mangled symbol has too */
	size_t word_size;
	struct open_elf code;
	int names_fd;
	const struct extent *strings;
};

bool symbol_means(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol, name, length) &&
	       (!symbol[length] || (strchr("(.@ ", symbol[length]) &&
				    !strstr(symbol + length, ".cold") && !strstr(symbol, "@plt")));
}

static void add_start(struct found_functions *found, uint64_t start)
{
	for (unsigned i = 0; i < found->count; i++)
		if (found->starts[i] == start)
			return;
	if (found->count < MAX_FOUND_FUNCTIONS)
		found->starts[found->count++] = start;
}

/* A resolver makes the address of each choice with an ADRP and an ADD. */
static void add_choices(const struct search *search, uint64_t resolver, uint64_t size)
{
	enum { LONGEST_RESOLVER = 256, REGISTERS = 32, PAGE_BITS = 12, ADRP_BITS = 21 };
	const struct elf_file *elf = search->code.elf;
	uint64_t pages[REGISTERS] = { 0 }, offset;
	uint32_t code[LONGEST_RESOLVER];

	if (!elf->is_64bit || !elf_code_offset(elf, resolver, &offset))
		return;
	size = file_read_at(search->code.fd, code, min_size(sizeof(code), size), offset);
	for (size_t i = 0; i < size / A64_SIZE; i++) {
		uint64_t distance = bits_of(code[i], 23, 5) << 2 | bits_of(code[i], 30, 29);
		uint64_t address = pages[bits_of(code[i], 9, 5)] + bits_of(code[i], 21, 10);

		distance -= (distance >> (ADRP_BITS - 1)) << ADRP_BITS;
		if (a64_is_adrp(code[i]))
			pages[bits_of(code[i], 4, 0)] =
				(((resolver + i * A64_SIZE) >> PAGE_BITS) + distance) << PAGE_BITS;
		else if (a64_is_add_immediate(code[i]) && address >> PAGE_BITS &&
			 elf_code_offset(elf, address, &offset))
			add_start(search->found, address);
	}
}

static void try_symbol(void *context, const struct elf_function *function)
{
	const struct search *search = context;
	char symbol[NAME_MAX_BYTES / 2];

	symbol[file_read_at(search->names_fd, symbol, sizeof(symbol) - 1,
			    search->strings->offset + function->name)] = '\0';
	if (!memmem(symbol, strlen(symbol), search->word, search->word_size))
		return;
	if (strcmp(symbol, search->name) != 0)
		demangle(symbol, sizeof(symbol));
	if (!symbol_means(symbol, search->name) && strcmp(symbol, search->name) != 0)
		return;
	if (function->is_resolver) {
		search->found->resolver = function->start;
		add_choices(search, function->start, function->size);
	} else {
		add_start(search->found, function->start);
	}
}

/* Most files lack the word altogether, which is far quicker to see than each symbol's name. */
static bool has_word(const struct search *search)
{
	char text[8 * KIB];

	for (uint64_t at = 0; at < search->strings->size; at += sizeof(text) - search->word_size)
		if (memmem(text,
			   file_read_at(search->names_fd, text, sizeof(text),
					search->strings->offset + at),
			   search->word, search->word_size))
			return true;
	return false;
}

static void choose_word(struct search *search)
{
	const char *end = search->name + strcspn(search->name, "(<"), *start = end;

	while (start > search->name && !strchr(":~ ", start[-1]))
		start--;
	search->word = start;
	search->word_size = strstr(search->name, "operator") ? 0 : (size_t)(end - start);
}

void function_search(struct found_functions *found, const char *name, const char *path,
		     struct open_elf code, struct open_elf names)
{
	const struct elf_file *elf = names.elf;
	struct search search = { .found = found,
				 .name = name,
				 .code = code,
				 .names_fd = names.fd,
				 .strings = elf->symtab.size ? &elf->strtab : &elf->dynstr };
	size_t length = strlen(basename(path));

	found->count = 0;
	found->resolver = 0;
	choose_word(&search);
	if (!strncmp(name, basename(path), length) && !strncmp(name + length, "+0x", 3))
		add_start(found, strtoull(name + length + 1, NULL, 16));
	else if (has_word(&search))
		elf_visit_functions(names.fd, elf, try_symbol, &search);
}
