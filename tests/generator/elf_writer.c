#include "tests/generator/elf_writer.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_FIXED_ADDRESS 0x400000 /* lower code is written as position-independent */
#define NOTE_OFFSET 0x200
#define TEXT_SECTION 1

struct writer {
	const struct gen_image *image;
	enum gen_elf_form form;
	size_t word; /* bytes in an address */
	struct gen_bytes file, sections, section_names;
	unsigned section_count;
};

uint64_t gen_elf_got_slot(const struct gen_image *image, size_t index)
{
	return (image->address & ~(GEN_PAGE_SIZE - 1)) + 0x100000 + 8 * (3 + index);
}

static void put_header(struct gen_bytes *out, size_t word, unsigned type, unsigned segments,
		       uint64_t section_offset, unsigned sections)
{
	bool wide = word == 8;
	size_t size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, wide ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT
	};

	gen_put(out, ident, sizeof(ident));
	gen_put_number(out, type, 2);
	gen_put_number(out, wide ? EM_AARCH64 : EM_ARM, 2);
	gen_put_number(out, EV_CURRENT, 4);
	gen_put_zeros(out, word);
	gen_put_number(out, size, word);
	gen_put_number(out, section_offset, word);
	gen_put_number(out, wide ? 0 : EF_ARM_EABI_VER5, 4);
	gen_put_number(out, size, 2);
	gen_put_number(out, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
	gen_put_number(out, segments, 2);
	gen_put_number(out, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2);
	gen_put_number(out, sections, 2);
	gen_put_number(out, sections ? sections - 1 : 0, 2);
}

static void put_segment(struct gen_bytes *out, size_t word, Elf64_Phdr segment)
{
	const uint64_t words[] = { segment.p_offset, segment.p_vaddr, segment.p_vaddr,
				   segment.p_filesz, segment.p_memsz };

	gen_put_number(out, segment.p_type, 4);
	if (word == 8)
		gen_put_number(out, segment.p_flags, 4);
	for (size_t i = 0; i < GEN_LENGTH(words); i++)
		gen_put_number(out, words[i], word);
	if (word == 4)
		gen_put_number(out, segment.p_flags, 4);
	gen_put_number(out, segment.p_type == PT_LOAD ? GEN_PAGE_SIZE : 4, word);
}

static Elf64_Phdr code_segment(const struct gen_image *image, uint64_t bias, bool has_code)
{
	return (Elf64_Phdr){ .p_type = PT_LOAD,
			     .p_flags = PF_R | PF_X,
			     .p_offset = image->file_offset,
			     .p_vaddr = image->address + bias,
			     .p_filesz = has_code ? image->code.size : 0,
			     .p_memsz = image->code.size };
}

static unsigned add_section(struct writer *writer, const char *name, Elf64_Shdr section)
{
	struct gen_bytes *out = &writer->sections;

	gen_put_number(out, gen_put_string(&writer->section_names, name), 4);
	gen_put_number(out, section.sh_type, 4);
	gen_put_number(out, section.sh_flags, writer->word);
	gen_put_number(out, section.sh_addr, writer->word);
	gen_put_number(out, section.sh_offset, writer->word);
	gen_put_number(out, section.sh_size, writer->word);
	gen_put_number(out, section.sh_link, 4);
	gen_put_number(out, section.sh_info, 4);
	gen_put_number(out, section.sh_type ? 4 : 0, writer->word);
	gen_put_number(out, section.sh_entsize, writer->word);
	return writer->section_count++;
}

/* Moves `content` to the end of the file. */
static unsigned add_table(struct writer *writer, const char *name, Elf64_Shdr section,
			  struct gen_bytes *content)
{
	gen_align(&writer->file, 8);
	section.sh_offset = writer->file.size;
	section.sh_size = content->size;
	gen_put(&writer->file, content->data, content->size);
	gen_bytes_fini(content);
	return add_section(writer, name, section);
}

static unsigned add_code(struct writer *writer, const char *name, uint64_t start, uint64_t end)
{
	const struct gen_image *image = writer->image;

	return add_section(writer, name,
			   (Elf64_Shdr){ .sh_type = writer->form == GEN_ELF_DEBUG_ONLY
							    ? SHT_NOBITS
							    : SHT_PROGBITS,
					 .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					 .sh_addr = start,
					 .sh_offset = image->file_offset + start - image->address,
					 .sh_size = end - start });
}

struct symbol_table {
	struct gen_bytes entries, names;
};

static size_t symbol_size(const struct writer *writer)
{
	return writer->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static void put_function(const struct writer *writer, struct symbol_table *table,
			 const struct gen_symbol *symbol, unsigned section)
{
	struct gen_bytes *out = &table->entries;

	if (!out->size) {
		gen_put_zeros(out, symbol_size(writer));
		gen_put_string(&table->names, "");
	}
	gen_put_number(out, gen_put_string(&table->names, symbol->name), 4);
	if (writer->word == 4)
		gen_put_number(out, symbol->address | symbol->size << 32, 8);
	gen_put_number(out, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 2);
	gen_put_number(out, section, 2);
	if (writer->word == 8) {
		gen_put_number(out, symbol->address, 8);
		gen_put_number(out, symbol->size, 8);
	}
}

static unsigned add_symbol_table(struct writer *writer, struct symbol_table *table, bool dynamic)
{
	unsigned names = add_table(writer, dynamic ? ".dynstr" : ".strtab",
				   (Elf64_Shdr){ .sh_type = SHT_STRTAB }, &table->names);

	return add_table(writer, dynamic ? ".dynsym" : ".symtab",
			 (Elf64_Shdr){ .sh_type = dynamic ? SHT_DYNSYM : SHT_SYMTAB,
				       .sh_link = names,
				       .sh_info = 1,
				       .sh_entsize = symbol_size(writer) },
			 &table->entries);
}

static void add_functions(struct writer *writer)
{
	const struct gen_image *image = writer->image;
	struct symbol_table table = { 0 };

	for (size_t i = 0; i < image->symbol_count; i++) {
		struct gen_symbol symbol = image->symbols[i];

		if (!symbol.is_function || !symbol.size || gen_image_is_stub(image, symbol.address))
			continue;
		symbol.address |= gen_image_instruction(image, symbol.address)->isa == GEN_T32;
		put_function(writer, &table, &symbol, TEXT_SECTION);
	}
	add_symbol_table(writer, &table, false);
}

/* As in a linked file, stubs have no symbols: only relocations tell what they are for. */
static void add_relocations(struct writer *writer, unsigned plt)
{
	const struct gen_image *image = writer->image;
	struct symbol_table table = { 0 };
	struct gen_bytes relocations = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < image->symbol_count; i++) {
		const char *name = image->symbols[i].name;

		if (!gen_image_is_stub(image, image->symbols[i].address))
			continue;

		struct gen_symbol import = { .name = gen_format("%.*s", (int)strcspn(name, "@"),
								name) };

		put_function(writer, &table, &import, SHN_UNDEF);
		free(import.name);
		gen_put_number(&relocations, gen_elf_got_slot(image, count++), 8);
		gen_put_number(&relocations, ELF64_R_INFO(count, R_AARCH64_JUMP_SLOT), 8);
		gen_put_zeros(&relocations, 8);
	}
	add_table(writer, ".rela.plt",
		  (Elf64_Shdr){ .sh_type = SHT_RELA,
				.sh_link = add_symbol_table(writer, &table, true),
				.sh_info = plt,
				.sh_entsize = sizeof(Elf64_Rela) },
		  &relocations);
}

/* Everything but the headers at the start of the file, for which it leaves room. */
static void put_content(struct writer *writer)
{
	const struct gen_image *image = writer->image;
	uint64_t end = image->address + image->code.size;
	struct gen_bytes *file = &writer->file;

	add_section(writer, "", (Elf64_Shdr){ 0 });
	add_code(writer, ".text", image->address, image->plt_address ? image->plt_address : end);
	gen_put_zeros(file, NOTE_OFFSET);
	if (image->has_build_id) {
		const Elf64_Nhdr header = { sizeof("GNU"), GEN_BUILD_ID_SIZE, NT_GNU_BUILD_ID };
		struct gen_bytes note = { 0 };

		gen_put(&note, &header, sizeof(header));
		gen_put_string(&note, "GNU");
		gen_put(&note, image->build_id, GEN_BUILD_ID_SIZE);
		add_table(writer, ".note.gnu.build-id", (Elf64_Shdr){ .sh_type = SHT_NOTE }, &note);
	}
	if (writer->form != GEN_ELF_DEBUG_ONLY) {
		gen_put_zeros(file, (size_t)image->file_offset - file->size);
		gen_put(file, image->code.data, image->code.size);
		if (image->plt_address)
			add_relocations(writer, add_code(writer, ".plt", image->plt_address, end));
	}
	if (writer->form != GEN_ELF_STRIPPED)
		add_functions(writer);
	add_section(writer, ".shstrtab",
		    (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				  .sh_offset = file->size,
				  .sh_size = writer->section_names.size + sizeof(".shstrtab") });
	gen_put(file, writer->section_names.data, writer->section_names.size);
	gen_align(file, 8);
}

void gen_elf_save(const struct gen_image *image, enum gen_elf_form form, const char *folder,
		  const char *name)
{
	struct writer writer = { image, form,
				 .word = image->instructions[0].isa == GEN_A64 ? 8 : 4 };
	const size_t note_size = sizeof(Elf64_Nhdr) + sizeof("GNU") + GEN_BUILD_ID_SIZE;
	struct gen_bytes headers = { 0 };

	put_content(&writer);
	put_header(&headers, writer.word, image->address < FIRST_FIXED_ADDRESS ? ET_DYN : ET_EXEC,
		   image->has_build_id ? 2 : 1, writer.file.size, writer.section_count);
	put_segment(&headers, writer.word, code_segment(image, 0, form != GEN_ELF_DEBUG_ONLY));
	if (image->has_build_id)
		put_segment(&headers, writer.word,
			    (Elf64_Phdr){ PT_NOTE, PF_R, NOTE_OFFSET, .p_filesz = note_size });
	gen_patch_number(&headers, offsetof(Elf64_Ehdr, e_entry), image->entry, writer.word);
	memcpy(writer.file.data, headers.data, headers.size);
	gen_put(&writer.file, writer.sections.data, writer.sections.size);
	gen_save(&writer.file, "%s%s", folder, name ? name : image->path);

	gen_bytes_fini(&headers);
	gen_bytes_fini(&writer.file);
	gen_bytes_fini(&writer.sections);
	gen_bytes_fini(&writer.section_names);
}

void gen_elf_save_by_build_id(const struct gen_image *image, enum gen_elf_form form,
			      const char *folder, const char *suffix)
{
	char digits[2 * GEN_BUILD_ID_SIZE + 1];
	char *name = gen_format("/.build-id/%.2s/%s%s", gen_image_build_id(image, digits),
				digits + 2, suffix);

	gen_elf_save(image, form, folder, name);
	free(name);
}

void gen_elf_core(struct gen_bytes *out, const struct gen_image *image, uint64_t bias)
{
	put_header(out, 8, ET_CORE, 1, 0, 0);
	put_segment(out, 8, code_segment(image, bias, true));
	gen_put_zeros(out, (size_t)image->file_offset - out->size);
	gen_put(out, image->code.data, image->code.size);
}
