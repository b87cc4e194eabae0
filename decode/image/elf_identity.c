#include "decode/image/elf_identity.h"

#include <elf.h>
#include <zlib.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

/* Of more code than this, pieces at even distances are read, so that the cost has a bound. */
enum { PIECE = 16 * KIB, MOST_READ = 1024 * PIECE };

/* Starts from the address. Reads a piece every `stride` bytes, up to the end of the file. */
static uint32_t crc_of(int fd, const struct extent *extent, uint64_t stride)
{
	uint8_t piece[PIECE];
	uLong crc = (uint32_t)extent->address;
	size_t size = PIECE;

	for (uint64_t at = 0; size == PIECE && at < extent->size; at += stride) {
		size = file_read_at(fd, piece, min_size(PIECE, extent->size - at),
				    extent->offset + at);
		crc = crc32(crc, piece, (uInt)size);
	}
	return (uint32_t)crc;
}

static uint64_t fingerprint_of(int fd, const struct extent *code)
{
	return code->size << 32 | crc_of(fd, code, (code->size / MOST_READ + 1) * PIECE);
}

/* The ELF header says where the sections are, so removing those changes it. */
static struct extent segment_without_header(const struct elf_file *elf)
{
	struct extent code = elf->segments[0];
	uint64_t header = code.offset ? 0 : min64(sizeof(Elf64_Ehdr), code.size);

	return (struct extent){ code.address + header, code.offset + header, code.size - header };
}

/* From the first executable section to the last, or only .text if those are not in one piece. */
static struct extent code_sections(const struct elf_file *elf)
{
	struct extent code = { elf->code_start, 0, elf->code_end - elf->code_start };
	uint64_t last;

	return elf->text.size && elf_code_offset(elf, code.address, &code.offset) &&
			       elf_code_offset(elf, elf->code_end - 1, &last) &&
			       last - code.offset == code.size - 1
		       ? code
		       : elf->text;
}

struct build_id elf_identify(struct open_elf file)
{
	struct extent code =
		file.elf->text.size ? code_sections(file.elf) : segment_without_header(file.elf);

	if (file.elf->build_id.size || !code.size)
		return file.elf->build_id;
	return build_id_of_fingerprint(fingerprint_of(file.fd, &code));
}

bool elf_has_fingerprint(struct open_elf file, uint64_t fingerprint)
{
	struct extent segment = segment_without_header(file.elf);
	struct extent sections = code_sections(file.elf);
	const struct extent *code = sections.size == fingerprint >> 32 ? &sections : &segment;

	return code->size == fingerprint >> 32 && fingerprint_of(file.fd, code) == fingerprint;
}

bool elf_is_linked_from(int fd, const struct elf_file *from)
{
	return *from->debug_link &&
	       crc_of(fd, &(struct extent){ .size = UINT64_MAX }, PIECE) == from->debug_link_crc;
}
