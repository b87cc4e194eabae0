#include "decode/image/elf_file.h"

#include <gelf.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

enum { NOTES_MAX = 1024, NOTE_HEADER = 12 };

static Elf *open_elf(int fd, GElf_Ehdr *header, struct error *error)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (!elf || !gelf_getehdr(elf, header))
		error_set(error, "not an ELF file");
	else if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		error_set(error, "a big-endian ELF file, which coretap does not read");
	else
		return elf;
	elf_end(elf);
	return NULL;
}

void elf_read_build_id(struct build_id *id, int fd, uint64_t offset, uint64_t size)
{
	uint8_t notes[NOTES_MAX];
	uint64_t end = file_read_at(fd, notes, min_size(sizeof(notes), size), offset);

	for (uint64_t at = 0; at + NOTE_HEADER <= end && !id->size;) {
		uint64_t name_size = load32(notes + at), value_size = load32(notes + at + 4);
		uint64_t value = at + NOTE_HEADER + (name_size + 3) / 4 * 4;

		if (value + value_size > end)
			return;
		if (load32(notes + at + 8) == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    !memcmp(notes + at + NOTE_HEADER, "GNU", sizeof("GNU"))) {
			id->size = (uint8_t)min64(value_size, BUILD_ID_MAX);
			memcpy(id->bytes, notes + value, id->size);
		}
		at = value + (value_size + 3) / 4 * 4;
	}
}

static void read_segments(struct elf_file *file, Elf *elf, int fd)
{
	GElf_Phdr segment;
	unsigned loads = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		struct extent extent = { segment.p_vaddr, segment.p_offset, segment.p_filesz };

		if (segment.p_type == PT_LOAD && !loads++)
			file->base = extent.address - extent.offset;
		if (segment.p_type == PT_NOTE)
			elf_read_build_id(&file->build_id, fd, extent.offset, extent.size);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			file->eh_frame_hdr = extent;
		else if (segment.p_type == PT_ARM_EXIDX && !file->is_64bit)
			file->exidx = extent;
		else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
			 file->segment_count < ELF_MAX_SEGMENTS)
			file->segments[file->segment_count++] = extent;
	}
	file->has_code = file->segment_count;
}

static struct extent extent_of(const GElf_Shdr *section)
{
	return (struct extent){ section->sh_addr, section->sh_offset,
				section->sh_type == SHT_NOBITS ? 0 : section->sh_size };
}

static struct extent linked_extent(Elf *elf, const GElf_Shdr *section)
{
	GElf_Shdr linked;

	if (!gelf_getshdr(elf_getscn(elf, section->sh_link), &linked))
		return (struct extent){ 0 };
	return extent_of(&linked);
}

static void read_section(struct elf_file *file, Elf *elf, int fd, const GElf_Shdr *section,
			 const char *name)
{
	if ((section->sh_flags & SHF_EXECINSTR) && section->sh_size) {
		if (!file->code_end || section->sh_addr < file->code_start)
			file->code_start = section->sh_addr;
		file->code_end = max64(file->code_end, section->sh_addr + section->sh_size);
	}
	if (section->sh_type == SHT_SYMTAB) {
		file->symtab = extent_of(section);
		file->strtab = linked_extent(elf, section);
	} else if (section->sh_type == SHT_DYNSYM) {
		file->dynsym = extent_of(section);
		file->dynstr = linked_extent(elf, section);
	} else if (section->sh_type == SHT_GNU_versym) {
		file->versym = extent_of(section);
	} else if (section->sh_type == SHT_DYNAMIC) {
		file->dynamic = extent_of(section);
	} else if (section->sh_type == SHT_NOTE) {
		elf_read_build_id(&file->build_id, fd, section->sh_offset, section->sh_size);
	} else if (!strcmp(name, ".eh_frame")) {
		file->eh_frame = extent_of(section);
	} else if (!strcmp(name, ".plt")) {
		file->plt = extent_of(section);
	} else if (!strcmp(name, ".iplt")) {
		file->iplt = extent_of(section);
	} else if (!strcmp(name, ".rela.plt") || !strcmp(name, ".rel.plt")) {
		file->plt_relocations = extent_of(section);
		file->plt_has_addends = section->sh_type == SHT_RELA;
	} else if (!strcmp(name, ".text")) {
		file->text = extent_of(section);
		file->text.size = section->sh_size; /* which a debug file can be checked by */
		file->has_code &= section->sh_type != SHT_NOBITS;
	} else if (!strcmp(name, ".gnu_debuglink")) {
		file_read_at(fd, file->debug_link,
			     min_size(sizeof(file->debug_link) - 1, section->sh_size),
			     section->sh_offset);
		file_read_at(fd, &file->debug_link_crc, sizeof(file->debug_link_crc),
			     section->sh_offset + section->sh_size - sizeof(file->debug_link_crc));
	}
}

static void read_go_table(struct elf_file *file, int fd, struct go_sections *sections)
{
	const struct extent *names = &file->go.names;
	struct extent *strings = &file->dynstr;

	sections->is_64bit = file->is_64bit;
	sections->text = file->text;
	sections->code_start = file->code_start;
	sections->code_end = file->code_end;
	file->go = go_table_find(fd, sections);
	/* No name starts at offset 0 of a string table. */
	if (file->go.count && !strings->size)
		strings->offset = names->offset - 1;
	if (file->go.count && names->offset > strings->offset)
		strings->size = names->offset + names->size - strings->offset;
	else
		file->go = (struct go_table){ .is_damaged = true };
}

int elf_file_read(struct elf_file *file, int fd, struct error *error)
{
	GElf_Ehdr header;
	GElf_Shdr section;
	struct go_sections go = { 0 };
	size_t names = 0;
	Elf *elf = open_elf(fd, &header, error);

	if (!elf)
		return -1;
	*file = (struct elf_file){
		.is_64bit = header.e_ident[EI_CLASS] == ELFCLASS64,
		.is_arm = header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM,
		.is_relocatable = header.e_type == ET_REL,
		.entry = header.e_entry & ~UINT64_C(1),
	};
	read_segments(file, elf, fd);
	file->is_cut_short = header.e_shoff && !elf_nextscn(elf, NULL);
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);) {
		const char *name = elf_strptr(elf, names, section.sh_name);

		read_section(file, elf, fd, &section, name ? name : "");
		go_sections_note(&go, name ? name : "", extent_of(&section));
	}
	elf_end(elf);
	if (go.is_go && file->has_code && !file->symtab.size)
		read_go_table(file, fd, &go);
	return 0;
}

int elf_core_extent(int fd, uint64_t address, struct extent *extent, struct error *error)
{
	GElf_Ehdr header;
	GElf_Phdr segment;
	Elf *elf = open_elf(fd, &header, error);
	uint64_t tightest = UINT64_MAX;

	if (!elf)
		return -1;
	/* The kernel's text lies within the vmalloc area, and both have a segment. */
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t skipped = address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz ||
		    segment.p_filesz >= tightest)
			continue;
		tightest = segment.p_filesz;
		*extent =
			(struct extent){ address, segment.p_offset + skipped, tightest - skipped };
	}
	elf_end(elf);
	return tightest == UINT64_MAX ? fail(error, "it does not hold this code") : 0;
}
