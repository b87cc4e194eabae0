/* gen_image_read(), for programs that a real compiler built. */
#include "tests/generator/image.h"

#include <elf.h>
#include <string.h>

/* The A64 instructions that matter to trace. A distance has `bits` bits from bit `shift`. */
static const struct pattern {
	uint32_t mask, value;
	enum gen_kind kind;
	unsigned bits, shift;
} patterns[] = {
	{ 0xfc000000, 0x14000000, GEN_JUMP, 26, 0 },
	{ 0xfc000000, 0x94000000, GEN_CALL, 26, 0 },
	{ 0xff000000, 0x54000000, GEN_CONDITIONAL, 19, 5 },
	{ 0x7e000000, 0x34000000, GEN_CONDITIONAL, 19, 5 },
	{ 0x7e000000, 0x36000000, GEN_CONDITIONAL, 14, 5 },
	{ 0xfeff0000, 0xd61f0000, GEN_INDIRECT_JUMP, 0, 0 },
	{ 0xfeff0000, 0xd63f0000, GEN_INDIRECT_CALL, 0, 0 },
	{ 0xffff0000, 0xd65f0000, GEN_RETURN, 0, 0 },
	{ 0xffe0001f, 0xd4000001, GEN_SYSCALL, 0, 0 },
	{ 0xfffff0ff, 0xd50330df, GEN_BARRIER, 0, 0 },
	{ 0xffffffdf, 0xd503205f, GEN_WAIT, 0, 0 },
};

static void describe(struct gen_instruction *instruction, uint32_t word)
{
	instruction->size = 4;
	for (size_t i = 0; i < GEN_LENGTH(patterns); i++) {
		const struct pattern *pattern = &patterns[i];
		uint64_t span = UINT64_C(1) << pattern->bits;
		uint64_t distance = word >> pattern->shift & (span - 1);

		if ((word & pattern->mask) != pattern->value)
			continue;
		instruction->kind = pattern->kind;
		if (pattern->bits)
			instruction->target =
				instruction->address +
				4 * (distance < span / 2 ? distance : distance - span);
		return;
	}
}

static const void *part(const struct gen_bytes *file, uint64_t offset, uint64_t size)
{
	if (offset > file->size || size > file->size - offset)
		gen_die("the ELF file is cut short");
	return file->data + offset;
}

static void read_functions(struct gen_image *image, const struct gen_bytes *file,
			   const Elf64_Shdr *table, const Elf64_Shdr *strings)
{
	const Elf64_Sym *symbols = part(file, table->sh_offset, table->sh_size);
	const char *names = part(file, strings->sh_offset, strings->sh_size);

	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++)
		if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC ||
		    ELF64_ST_TYPE(symbols[i].st_info) == STT_GNU_IFUNC)
			gen_image_add_symbol(image, names + symbols[i].st_name, symbols[i].st_value,
					     symbols[i].st_size, true);
}

/* Start-up code in assembly has functions without a size. They reach to the next one. */
static void give_sizes(struct gen_image *image)
{
	for (size_t i = 0; i < image->symbol_count; i++) {
		struct gen_symbol *symbol = &image->symbols[i];
		uint64_t end = symbol->address < image->plt_address
				       ? image->plt_address
				       : image->address + image->code.size;

		for (size_t other = 0; !symbol->size && other < image->symbol_count; other++) {
			uint64_t start = image->symbols[other].address;

			end = start > symbol->address && start < end ? start : end;
		}
		symbol->size = symbol->size ? symbol->size : end - symbol->address;
	}
}

static void read_build_id(struct gen_image *image, const struct gen_bytes *file,
			  const Elf64_Shdr *section)
{
	const Elf64_Nhdr *note = part(file, section->sh_offset, sizeof(*note));

	if (note->n_type != NT_GNU_BUILD_ID || note->n_descsz != GEN_BUILD_ID_SIZE)
		return;
	memcpy(image->build_id,
	       part(file, section->sh_offset + sizeof(*note) + sizeof("GNU"), GEN_BUILD_ID_SIZE),
	       GEN_BUILD_ID_SIZE);
	image->has_build_id = true;
}

static void read_plt(struct gen_image *image, const struct gen_bytes *file,
		     const Elf64_Shdr *section, const Elf64_Shdr *names)
{
	const char *name = part(file, names->sh_offset + section->sh_name, 1);

	if (strcmp(name, ".plt") != 0)
		return;
	image->plt_address = section->sh_addr;
	image->plt_end = section->sh_addr + section->sh_size;
	/* The stubs of a static program lead to functions chosen at run time, and have no names. */
	gen_image_add_symbol(image, "[plt]", section->sh_addr, section->sh_size, true);
}

static const Elf64_Phdr *find_code(const struct gen_bytes *file, const Elf64_Ehdr *header)
{
	const Elf64_Phdr *segments =
		part(file, header->e_phoff, header->e_phnum * sizeof(*segments));

	for (size_t i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X)
			return &segments[i];
	gen_die("the ELF file has no code");
}

struct gen_image *gen_image_read(const char *file, const char *path)
{
	struct gen_bytes content = { 0 };

	gen_load(&content, file);

	const Elf64_Ehdr *header = part(&content, 0, sizeof(*header));

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_AARCH64)
		gen_die("%s is not an arm64 ELF file", file);

	const Elf64_Phdr *code = find_code(&content, header);
	const Elf64_Shdr *sections =
		part(&content, header->e_shoff, header->e_shnum * sizeof(*sections));
	struct gen_image *image = gen_image_new(path, code->p_vaddr, code->p_offset);

	gen_put(&image->code, part(&content, code->p_offset, code->p_filesz),
		(size_t)code->p_filesz & ~(size_t)3);
	for (size_t i = 0; i < header->e_shnum; i++) {
		if (sections[i].sh_type == SHT_SYMTAB)
			read_functions(image, &content, &sections[i],
				       &sections[sections[i].sh_link]);
		else if (sections[i].sh_type == SHT_NOTE)
			read_build_id(image, &content, &sections[i]);
		else
			read_plt(image, &content, &sections[i], &sections[header->e_shstrndx]);
	}
	image->entry = header->e_entry;
	give_sizes(image);
	gen_image_index(image);
	for (size_t offset = 0; offset < image->code.size; offset += 4) {
		uint32_t word;

		memcpy(&word, image->code.data + offset, sizeof(word));
		describe(&image->instructions[offset / 2], word);
	}
	gen_bytes_fini(&content);
	return image;
}
