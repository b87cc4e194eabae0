#include "decode/image/elf_symbols.h"

#include <elf.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

/* Reads a section's entries a few thousand bytes at a time. */
struct entry_reader {
	int fd;
	uint64_t offset, left;
	size_t entry_size, at, filled;
	uint8_t buffer[12 * KIB]; /* divides by every entry size */
};

static void entries_open(struct entry_reader *reader, int fd, const struct extent *section,
			 size_t entry_size)
{
	reader->fd = fd;
	reader->offset = section->offset;
	reader->left = section->size;
	reader->entry_size = entry_size;
	reader->at = reader->filled = 0;
}

static const uint8_t *entries_next(struct entry_reader *reader)
{
	if (reader->filled - reader->at < reader->entry_size) {
		size_t wanted = min_size(sizeof(reader->buffer), reader->left);

		reader->filled = file_read_at(reader->fd, reader->buffer, wanted, reader->offset);
		reader->offset += reader->filled;
		reader->left -= reader->filled;
		reader->at = 0;
		if (reader->filled < reader->entry_size)
			return NULL;
	}
	reader->at += reader->entry_size;
	return reader->buffer + reader->at - reader->entry_size;
}

static size_t symbol_size(const struct elf_file *file)
{
	return file->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static Elf64_Sym parse_symbol(const struct elf_file *file, const uint8_t *bytes)
{
	Elf64_Sym wide;
	Elf32_Sym narrow;

	if (file->is_64bit) {
		memcpy(&wide, bytes, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, bytes, sizeof(narrow));
	return (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			    narrow.st_shndx, narrow.st_value, narrow.st_size };
}

static bool is_in_code(const struct elf_file *file, uint64_t address)
{
	for (unsigned i = 0; i < file->segment_count; i++)
		if (address - file->segments[i].address < file->segments[i].size)
			return true;
	return false;
}

/*
 * A symbol with no size lasts up to the next. But _init ends with its section, and where _start is
 * the only name that is left, it must not take all the code after it.
 */
static uint64_t size_for(const struct elf_file *file, uint64_t start)
{
	enum { LONGEST_START = 64 };

	if (start == (file->entry & ~UINT64_C(1)) && !file->symtab.size)
		return LONGEST_START;
	return start < file->plt.address && file->plt.address < file->text.address &&
			       start == file->code_start
		       ? file->plt.address - start
		       : 0;
}

/* Returns false unless the symbol is a function, or a label within code. */
static bool parse_function(const struct elf_file *file, const uint8_t *bytes,
			   struct elf_function *function)
{
	Elf64_Sym symbol = parse_symbol(file, bytes);
	unsigned type = ELF64_ST_TYPE(symbol.st_info), binding = ELF64_ST_BIND(symbol.st_info);

	*function = (struct elf_function){
		.start = symbol.st_value & ~UINT64_C(1), /* bit 0 marks Thumb code */
		.size = symbol.st_size,
		.name = symbol.st_name,
		.origin = type == STT_NOTYPE
				  ? (binding == STB_LOCAL ? SYMBOL_LOCAL_LABEL : SYMBOL_LABEL)
			  : binding == STB_LOCAL ? SYMBOL_LOCAL
			  : binding == STB_WEAK  ? SYMBOL_WEAK
						 : SYMBOL_GLOBAL,
		.is_resolver = type == STT_GNU_IFUNC,
	};
	function->size = function->size ? function->size : size_for(file, function->start);
	if (symbol.st_shndx == SHN_UNDEF || !symbol.st_name)
		return false;
	if (type == STT_NOTYPE)
		return symbol.st_shndx != SHN_ABS && function->start >= file->code_start &&
		       function->start < file->code_end;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static void add_function(void *symbols, const struct elf_function *function)
{
	if (function->origin != SYMBOL_LOCAL_LABEL)
		symbols_add(symbols, function->start, function->size, function->origin,
			    function->name);
}

void elf_add_symbols(struct symbols *symbols, int fd, const struct elf_file *file)
{
	elf_visit_functions(fd, file, add_function, symbols);
}

void elf_visit_mapping_symbols(int fd, const struct elf_file *file, mapping_symbol_visitor *visit,
			       void *context)
{
	struct entry_reader reader;

	entries_open(&reader, fd, &file->symtab, symbol_size(file));
	for (const uint8_t *bytes; (bytes = entries_next(&reader));) {
		Elf64_Sym symbol = parse_symbol(file, bytes);
		char name[3] = "";

		if (symbol.st_info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) ||
		    symbol.st_value - file->code_start >= file->code_end - file->code_start)
			continue;
		file_read_at(fd, name, sizeof(name), file->strtab.offset + symbol.st_name);
		if (name[0] == '$' && name[1] && strchr("atxd", name[1]) &&
		    (!name[2] || name[2] == '.'))
			visit(context, symbol.st_value, name[1]);
	}
}

struct plt_layout {
	uint8_t header, stub;
};

/* Linkers differ, and BTI and pointer authentication lengthen stubs; the section's size tells. */
static bool find_plt_layout(const struct elf_file *file, uint64_t stubs, bool has_tls_trampoline,
			    struct plt_layout *layout)
{
	static const struct plt_layout a64[] = { { 32, 16 }, { 32, 24 }, { 0, 16 }, { 0, 24 } };
	static const struct plt_layout a32[] = { { 20, 12 }, { 20, 16 }, { 32, 16 }, { 16, 16 } };
	enum { TLS_TRAMPOLINE = 32 };

	for (size_t i = 0; i < COUNT_OF(a64); i++) {
		*layout = file->is_64bit ? a64[i] : a32[i];

		uint64_t size = layout->header + stubs * layout->stub;

		if (file->plt.size == size ||
		    (has_tls_trampoline && file->plt.size == size + TLS_TRAMPOLINE))
			return true;
	}
	return false;
}

/* Returns false for a TLS descriptor, which is listed with the stubs but has none. */
static bool parse_relocation(const struct elf_file *file, const uint8_t *bytes, uint64_t *symbol)
{
	uint64_t info = file->is_64bit ? load64(bytes + 8) : load32(bytes + 4);

	*symbol = file->is_64bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
	return file->is_64bit ? ELF64_R_TYPE(info) != R_AARCH64_TLSDESC
			      : ELF32_R_TYPE(info) != R_ARM_TLS_DESC;
}

/*
 * GNU ld puts `bx pc` and a filler before each A32 stub that Thumb code jumps to. So a PLT's stubs
 * may differ in size, and this reads the size of the one at `offset`, given that of its A32 part.
 */
static uint64_t size_with_thumb_part(int fd, uint64_t offset, uint64_t size)
{
	enum { BX_PC = 0x4778, THUMB_PART = 4 };
	uint16_t first = 0;

	file_read_at(fd, &first, sizeof(first), offset);
	return size + (first == BX_PC ? THUMB_PART : 0);
}

/* Whether it is GNU ld's for A32, and then the layout without any Thumb parts. */
static bool find_gnu_a32_layout(int fd, const struct elf_file *file, struct plt_layout *layout)
{
	enum { HEADER = 20, LDR_PC_FROM_LR = 3, SHORT_STUB = 12, LONG_STUB = 16 };
	uint32_t words[HEADER / 4 + 2] = { 0 };

	file_read_at(fd, words, sizeof(words), file->plt.offset);

	/* The first instruction is `add ip, pc`, and a long stub's sets bits 28 and up. */
	uint32_t first =
		words[HEADER / 4 + (size_with_thumb_part(fd, file->plt.offset + HEADER, 0) > 0)];

	*layout = (struct plt_layout){ HEADER, first >> 8 == 0xe28fc2 ? LONG_STUB : SHORT_STUB };
	return !file->is_64bit && words[LDR_PC_FROM_LR] == 0xe5bef008 && first >> 12 == 0xe28fc;
}

void elf_add_plt_stubs(struct symbols *symbols, int fd, const struct elf_file *file)
{
	size_t entry_size = (size_t)(file->is_64bit ? 8 : 4) * (file->plt_has_addends ? 3 : 2);
	struct entry_reader reader;
	struct plt_layout layout;
	const uint8_t *bytes;
	uint64_t stubs = 0, symbol;

	if (file->iplt.size)
		symbols_add(symbols, file->iplt.address, file->iplt.size, SYMBOL_PLT, 0);
	if (!file->plt.size)
		return;
	entries_open(&reader, fd, &file->plt_relocations, entry_size);
	while ((bytes = entries_next(&reader)))
		stubs += parse_relocation(file, bytes, &symbol);

	bool sizes_vary = find_gnu_a32_layout(fd, file, &layout);

	if (!sizes_vary &&
	    !find_plt_layout(file, stubs, stubs < file->plt_relocations.size / entry_size,
			     &layout)) {
		symbols_add(symbols, file->plt.address, file->plt.size, SYMBOL_PLT, 0);
		return;
	}
	if (layout.header)
		symbols_add(symbols, file->plt.address, layout.header, SYMBOL_PLT, 0);

	uint64_t at = layout.header;

	entries_open(&reader, fd, &file->plt_relocations, entry_size);
	while (at < file->plt.size && (bytes = entries_next(&reader))) {
		if (!parse_relocation(file, bytes, &symbol))
			continue;

		uint64_t size =
			sizes_vary ? size_with_thumb_part(fd, file->plt.offset + at, layout.stub)
				   : layout.stub;

		symbols_add(symbols, file->plt.address + at, size, SYMBOL_PLT,
			    (uint32_t)(symbol * symbol_size(file)));
		at += size;
	}
}

static void add_eh_frame_entries(struct symbols *symbols, int fd, const struct extent *header)
{
	/*
	 * Version 1, and a sorted table of 32-bit offsets from the header: all that linkers write.
	 */
	static const uint8_t usual_form[] = { 0x01, 0x1b, 0x03, 0x3b };
	enum { TABLE_OFFSET = 12, ENTRY_SIZE = 8, SIZE_OFFSET = 12, LONG_FUNCTION = 4096 };
	struct entry_reader reader;
	uint8_t form[sizeof(usual_form)];
	/* Sizes cost reads. In a large table they are had only where much code may lack entries. */
	int64_t longest = header->size / ENTRY_SIZE < LONG_FUNCTION ? 0 : LONG_FUNCTION;
	uint8_t near[KIB];
	uint64_t near_at = 0, near_size = 0;

	if (header->size < TABLE_OFFSET ||
	    file_read_at(fd, form, sizeof(form), header->offset) < sizeof(form) ||
	    memcmp(form, usual_form, sizeof(form)) != 0)
		return;
	entries_open(
		&reader, fd,
		&(struct extent){ 0, header->offset + TABLE_OFFSET, header->size - TABLE_OFFSET },
		ENTRY_SIZE);
	for (const uint8_t *bytes = entries_next(&reader); bytes;) {
		int64_t start = (int32_t)load32(bytes), description = (int32_t)load32(bytes + 4);
		uint64_t at = header->offset + (uint64_t)description + SIZE_OFFSET;
		uint32_t size = 0;

		bytes = entries_next(&reader);
		if (!bytes || (int32_t)load32(bytes) - start > longest) {
			if (at < near_at || at - near_at + sizeof(size) > near_size)
				near_size = file_read_at(fd, near, sizeof(near), near_at = at);
			size = near_size < sizeof(size) ? 0 : load32(near + (at - near_at));
		}
		symbols_add(symbols, header->address + (uint64_t)start, size, SYMBOL_UNNAMED, 0);
	}
}

/* For static programs, which get no table. Compilers write each start as a 32-bit distance. */
static void add_frame_descriptions(struct symbols *symbols, int fd, const struct elf_file *file)
{
	enum { LENGTH, CIE_POINTER, START, SIZE, WORDS };
	const struct extent *section = &file->eh_frame;
	uint32_t words[WORDS];
	uint8_t buffer[12 * KIB];
	uint64_t buffered_at = 0, buffered = 0;

	for (uint64_t at = 0; at + sizeof(words) <= section->size;
	     at += sizeof(*words) + (uint64_t)words[LENGTH]) {
		if (at + sizeof(words) > buffered_at + buffered) {
			buffered_at = at;
			buffered = file_read_at(fd, buffer, sizeof(buffer), section->offset + at);
			if (buffered < sizeof(words))
				return;
		}
		memcpy(words, buffer + (at - buffered_at), sizeof(words));
		if (!words[LENGTH])
			return;

		uint64_t start = section->address + at + START * sizeof(*words) +
				 (uint64_t)(int64_t)(int32_t)words[START];

		if (words[CIE_POINTER] && is_in_code(file, start))
			symbols_add(symbols, start, words[SIZE], SYMBOL_UNNAMED, 0);
	}
}

static void add_exidx_entries(struct symbols *symbols, int fd, const struct extent *index)
{
	enum { ENTRY_SIZE = 8, CANNOT_UNWIND = 1 };
	struct entry_reader reader;
	uint32_t place = (uint32_t)index->address;

	entries_open(&reader, fd, index, ENTRY_SIZE);
	for (const uint8_t *bytes; (bytes = entries_next(&reader)); place += ENTRY_SIZE) {
		uint32_t distance = load32(bytes); /* signed, in 31 bits */
		uint32_t how =
			load32(bytes + 4); /* whole if its top bit is set; else it points to more */

		distance |= (distance << 1) & UINT32_C(0x80000000);
		symbols_add(symbols, (place + distance) & ~UINT32_C(1), 0, SYMBOL_UNNAMED,
			    how == CANNOT_UNWIND || how >> 31 ? MAY_BE_SEVERAL : 0);
	}
}

void elf_add_unwind_entries(struct symbols *symbols, int fd, const struct elf_file *file)
{
	if (file->eh_frame_hdr.size)
		add_eh_frame_entries(symbols, fd, &file->eh_frame_hdr);
	else
		add_frame_descriptions(symbols, fd, file);
	add_exidx_entries(symbols, fd, &file->exidx);
}

struct go_visit {
	elf_function_visitor *visit;
	void *context;
	uint32_t first_name; /* in the dynamic strings */
};

static void pass_on_go_function(void *context, uint64_t start, uint64_t size, uint32_t name)
{
	const struct go_visit *go = context;

	go->visit(go->context, &(struct elf_function){ start, size, go->first_name + name,
						       .origin = SYMBOL_GLOBAL });
}

void elf_visit_functions(int fd, const struct elf_file *file, elf_function_visitor *visit,
			 void *context)
{
	enum { VERSION_IS_HIDDEN = 0x8000 };
	struct entry_reader reader, versions;
	struct elf_function function;

	entries_open(&reader, fd, file->symtab.size ? &file->symtab : &file->dynsym,
		     symbol_size(file));
	entries_open(&versions, fd, &file->versym, sizeof(Elf32_Versym));
	for (const uint8_t *bytes; (bytes = entries_next(&reader));) {
		const uint8_t *version = file->symtab.size ? NULL : entries_next(&versions);

		if (!parse_function(file, bytes, &function))
			continue;
		/* Such a name is kept for old programs, and no new one can call it. */
		if (version && (load16(version) & VERSION_IS_HIDDEN))
			function.origin = SYMBOL_LOCAL;
		visit(context, &function);
	}
	go_table_visit(
		&file->go, fd, pass_on_go_function,
		&(struct go_visit){ visit, context,
				    (uint32_t)(file->go.names.offset - file->dynstr.offset) });
}

bool elf_symbol_address(int fd, const struct elf_file *file, const char *name, uint64_t *address)
{
	struct entry_reader reader;
	size_t size = strlen(name) + 1;
	char found[64];

	entries_open(&reader, fd, &file->symtab, symbol_size(file));
	for (const uint8_t *bytes; size <= sizeof(found) && (bytes = entries_next(&reader));) {
		Elf64_Sym symbol = parse_symbol(file, bytes);

		if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
		    file_read_at(fd, found, size, file->strtab.offset + symbol.st_name) == size &&
		    !memcmp(found, name, size)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}
