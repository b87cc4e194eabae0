#include "decode/image/symbol_names.h"

#include <stdlib.h>

#include "decode/arch/a64.h"
#include "decode/arch/aarch32.h"
#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/elf_symbols.h"

enum { COMPARED_BYTES = 64, KEPT_STRINGS = 64 * KIB, LONGEST_ROUTINE = 4 * KIB };

struct naming {
	struct symbols *symbols, labels;
	int fd;
	uint64_t strings;
	/* The start of the string table. A C library has a thousand aliases, each worth a read. */
	size_t kept_size;
	char kept[KEPT_STRINGS];
};

static void read_name(const struct naming *naming, uint32_t offset, char name[COMPARED_BYTES])
{
	size_t size = COMPARED_BYTES - 1;

	if ((uint64_t)offset + size <= naming->kept_size)
		memcpy(name, naming->kept + offset, size);
	else
		size = file_read_at(naming->fd, name, size, naming->strings + offset);
	name[size] = '\0';
}

/* The lower, the better. "name@VERSION" is kept for old programs, and "name@@VERSION" is not. */
static size_t rank_of(const char *name, enum symbol_origin origin)
{
	size_t length = strcspn(name, "@");
	size_t is_private = origin >= SYMBOL_LOCAL || (name[length] && name[length + 1] != '@');

	return is_private << 24 | strspn(name, "_") << 16 | (size_t)origin << 8 | length;
}

void symbol_drop_version(char *name)
{
	name[strcspn(name, "@")] = '\0';
}

static void consider_alias(struct naming *naming, struct symbol *symbol,
			   const struct elf_function *alias)
{
	char old[COMPARED_BYTES], new[COMPARED_BYTES];

	read_name(naming, symbol->name, old);
	read_name(naming, alias->name, new);

	int order = compare64(rank_of(new, alias->origin), rank_of(old, symbol->origin));

	if ((order ? order : strcmp(new, old)) < 0) {
		symbol->name = alias->name;
		symbol->origin = alias->origin & 7;
	}
}

/* Names such as $x and $d mark code and data, and those with a dot are the tools' own. */
static void consider_label(struct naming *naming, const struct elf_function *label)
{
	char name[COMPARED_BYTES];

	read_name(naming, label->name, name);
	if (!strchr("$.", *name))
		symbols_add(&naming->labels, label->start, label->size, label->origin, label->name);
}

static void consider(void *context, const struct elf_function *function)
{
	struct naming *naming = context;
	struct symbol_match match = symbols_find(naming->symbols, function->start);
	bool is_at_start = match.symbol && match.start == function->start;

	if (function->origin == SYMBOL_LOCAL_LABEL) {
		if (!is_at_start && !(match.symbol && match.symbol->size))
			consider_label(naming, function);
	} else if (is_at_start && match.symbol->name != function->name &&
		   (function->origin < SYMBOL_LOCAL || function->origin == match.symbol->origin)) {
		consider_alias(naming,
			       naming->symbols->entries + (match.symbol - naming->symbols->entries),
			       function);
	}
}

static struct aarch32_instruction read_instruction(const uint8_t *bytes,
						   struct aarch32_reader *reader, bool is_64bit)
{
	if (!is_64bit)
		return aarch32_read(reader, bytes);

	struct a64_branch branch = a64_classify(load32(bytes), false);

	return (struct aarch32_instruction){ .offset = branch.offset,
					     .size = A64_SIZE,
					     .kind = (uint8_t)branch.kind,
					     .is_conditional = branch.is_conditional };
}

/* Whether the code from the start of `routine` runs or jumps into `label`, and never calls it. */
static bool is_inner_label(struct open_elf code, struct span routine, uint64_t label)
{
	enum { A32_ALWAYS = 0xe };
	uint8_t bytes[LONGEST_ROUTINE + A32_SIZE] = { 0 };
	uint64_t start = label - min64(label - routine.start, LONGEST_ROUTINE / 2), offset;

	if (!code.elf->has_code || !elf_code_offset(code.elf, start, &offset))
		return true;

	size_t size = file_read_at(code.fd, bytes, min_size(LONGEST_ROUTINE, routine.end - start),
				   offset);
	/* A label does not say whether it is in Thumb code. */
	struct aarch32_reader reader = { .address = start % A32_SIZE ||
						    load32(bytes) >> 28 != A32_ALWAYS };
	uint64_t place = label - start, reached = 0;

	for (uint64_t at = 0, next; at < size; at = next) {
		uint64_t from = at + (!code.elf->is_64bit && reader.address % 2);
		struct aarch32_instruction read =
			read_instruction(bytes + at, &reader, code.elf->is_64bit);
		uint64_t target = without_thumb_bit(from + (uint64_t)read.offset);

		next = at + read.size;
		if (read.kind == BRANCH_CALL && target == place)
			return false;
		if (at > reached || at >= place)
			continue;
		if (read.kind == BRANCH_JUMP && target <= place)
			reached = max64(reached, target);
		if (read.is_conditional || !branch_can_be_taken(read.kind) ||
		    branch_is_call(read.kind))
			reached = max64(reached, next);
	}
	return reached >= place;
}

static void add_labels(struct naming *naming, struct open_elf code)
{
	struct symbols *labels = &naming->labels;
	uint64_t last = 0; /* of those that were kept */
	uint32_t kept = 0;

	symbols_sort(labels);
	for (uint32_t i = 0; i < labels->count; i++) {
		uint64_t label = labels->base + labels->entries[i].start;
		struct symbol_match match = symbols_find(naming->symbols, label);
		bool follows_label = kept && last >= match.start;

		if (!labels->entries[i].size && (match.symbol || follows_label) &&
		    is_inner_label(code, (struct span){ max64(last, match.start), match.end },
				   label))
			continue;
		last = label;
		labels->entries[kept++] = labels->entries[i];
	}
	for (const struct symbol *at = labels->entries; kept--; at++)
		symbols_add(naming->symbols, labels->base + at->start, at->size, at->origin,
			    at->name);
}

void symbol_names_load(struct symbols *symbols, struct open_elf names, struct open_elf code)
{
	const struct extent *strings = symbol_names_strings(names.elf);
	struct naming *naming = malloc(sizeof(*naming));

	elf_add_symbols(symbols, names.fd, names.elf);
	symbols_sort(symbols);
	if (!naming)
		return;
	naming->symbols = symbols;
	naming->fd = names.fd;
	naming->strings = strings->offset;
	naming->kept_size = file_read_at(names.fd, naming->kept,
					 min_size(KEPT_STRINGS, strings->size + COMPARED_BYTES),
					 strings->offset);
	/* Once small functions are left out, the labels within them would pass for functions. */
	symbols_init(&naming->labels, symbols->base,
		     symbols->least ? 0 : symbols->limit - symbols->count);
	elf_visit_functions(names.fd, names.elf, consider, naming);
	add_labels(naming, code);
	symbols_fini(&naming->labels);
	free(naming);
	symbols_sort(symbols);
}
