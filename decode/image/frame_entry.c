#include "decode/image/frame_entry.h"

#include "decode/base/bytes.h"
#include "decode/base/file.h"

/* The first words of an FDE. Compilers write its start as a 32-bit distance. */
enum { LENGTH, CIE_POINTER, START, SIZE, FDE_WORDS };

enum { WORD = sizeof(uint32_t) };

#define NO_ENTRY UINT64_MAX

static bool has_address(const uint32_t *fde, uint64_t place, uint64_t address)
{
	return fde[CIE_POINTER] &&
	       address - (place + START * WORD + (uint64_t)(int32_t)fde[START]) < fde[SIZE];
}

/* Returns the address of the last FDE that starts no later than `address`. */
static uint64_t search_table(const struct image_files *files, uint64_t address)
{
	enum { TABLE_OFFSET = 12 };
	const struct extent *table = &files->elf.eh_frame_hdr;
	uint64_t found = NO_ENTRY;
	int32_t row[2];

	for (uint64_t low = 0, high = (table->size - TABLE_OFFSET) / sizeof(row); low < high;) {
		uint64_t middle = (low + high) / 2;

		if (file_read_at(files->code_fd, row, sizeof(row),
				 table->offset + TABLE_OFFSET + middle * sizeof(row)) ==
			    sizeof(row) &&
		    table->address + (uint64_t)row[0] <= address) {
			found = table->address + (uint64_t)row[1];
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

/* For static programs, which may have no table. `buffer` is only room to work in. */
static uint64_t search_section(const struct image_files *files, uint64_t address, uint8_t *buffer,
			       size_t room)
{
	const struct extent *section = &files->elf.eh_frame;
	uint32_t fde[FDE_WORDS];

	for (uint64_t at = 0, first = 0, end = 0; at < section->size;
	     at += WORD + (uint64_t)fde[LENGTH]) {
		if (at + sizeof(fde) > end) {
			first = at;
			end = at + file_read_at(files->code_fd, buffer, room, section->offset + at);
		}
		if (at + sizeof(fde) > end)
			break;
		memcpy(fde, buffer + (at - first), sizeof(fde));
		if (has_address(fde, section->address + at, address))
			return section->address + at;
	}
	return NO_ENTRY;
}

/* Copies the CIE or FDE at an address. Returns its size, or 0 if it does not fit. */
static size_t copy_record(const struct image_files *files, uint64_t place, uint8_t *to, size_t room)
{
	const struct extent *known =
		files->elf.eh_frame.size ? &files->elf.eh_frame : &files->elf.eh_frame_hdr;
	size_t got = file_read_at(files->code_fd, to, room, place - known->address + known->offset);

	return got >= FDE_WORDS * WORD && load32(to) <= got - WORD ? WORD + load32(to) : 0;
}

size_t frame_entry_read(struct frame_entry *entry, const struct image_files *files,
			uint64_t address)
{
	/* Version 1, a 32-bit distance to the records, and neither a count nor a table. */
	static const uint32_t bare_table[] = { 0xffff1b01, WORD };
	enum { SHORTEST_TABLE = 20, LONGEST_CIE = 128 };
	uint64_t place =
		files->elf.eh_frame_hdr.size >= SHORTEST_TABLE
			? search_table(files, address)
			: search_section(files, address, entry->records, sizeof(entry->records));
	uint32_t fde[FDE_WORDS];

	if (place == NO_ENTRY)
		return 0;

	size_t size = copy_record(files, place, entry->records + LONGEST_CIE,
				  sizeof(entry->records) - LONGEST_CIE);

	memcpy(fde, entry->records + LONGEST_CIE, sizeof(fde));

	size_t cie_size = size && has_address(fde, place, address)
				  ? copy_record(files, place + WORD - fde[CIE_POINTER],
						entry->records, LONGEST_CIE)
				  : 0;

	if (!cie_size)
		return 0;
	memmove(entry->records + cie_size, entry->records + LONGEST_CIE, size);
	fde[CIE_POINTER] = (uint32_t)cie_size + WORD;
	memcpy(entry->records + cie_size, fde, sizeof(fde));
	memcpy(entry->table_header, bare_table, sizeof(bare_table));
	entry->header = (Elf64_Ehdr){ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
						   ELFDATA2LSB, EV_CURRENT },
				      .e_machine = EM_AARCH64,
				      .e_phoff = offsetof(struct frame_entry, segment),
				      .e_phentsize = sizeof(entry->segment),
				      .e_phnum = 1 };
	/* The FDE keeps its address, since its start is a distance from there. */
	entry->segment = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME,
				       .p_offset = offsetof(struct frame_entry, table_header),
				       .p_vaddr = place - cie_size - sizeof(bare_table),
				       .p_filesz = sizeof(bare_table) };
	return offsetof(struct frame_entry, records) + cie_size + size;
}
