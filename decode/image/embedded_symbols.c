#include "decode/image/embedded_symbols.h"

#include <gelf.h>
#include <lzma.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/image/elf_symbols.h"

#define MOST_UNPACKED (512 * MIB)
#define MOST_XZ_MEMORY (128 * MIB)

/*
 * The scratch file. It has each source's string table, and then one table of symbols whose names
 * count from the start of the file.
 */
struct gathered {
	int fd;
	bool is_64bit, has_failed;
	uint64_t size;
	uint64_t strings; /* where those of the current source are */
	size_t waiting;
	uint8_t buffer[16 * KIB];
};

static void flush(struct gathered *gathered)
{
	gathered->has_failed |= file_write(gathered->fd, gathered->buffer, gathered->waiting) != 0;
	gathered->waiting = 0;
}

static void append(struct gathered *gathered, const void *bytes, size_t size)
{
	if (gathered->waiting + size > sizeof(gathered->buffer))
		flush(gathered);
	memcpy(gathered->buffer + gathered->waiting, bytes, size);
	gathered->waiting += size;
	gathered->size += size;
}

/* Returns where the copy is. */
static uint64_t append_strings(struct gathered *gathered, int fd, const struct extent *strings)
{
	uint64_t start = gathered->size;
	uint8_t piece[sizeof(gathered->buffer)];
	size_t size;

	for (uint64_t at = 0;
	     (size = file_read_at(fd, piece, min_size(sizeof(piece), strings->size - at),
				  strings->offset + at));
	     at += size)
		append(gathered, piece, size);
	append(gathered, "", 1);
	return start;
}

static void append_symbol(void *context, const struct elf_function *function)
{
	static const uint8_t kinds[] = {
		[SYMBOL_GLOBAL] = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		[SYMBOL_WEAK] = ELF64_ST_INFO(STB_WEAK, STT_FUNC),
		[SYMBOL_LOCAL] = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
		[SYMBOL_LABEL] = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
		[SYMBOL_LOCAL_LABEL] = ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE),
	};
	enum { SOME_SECTION = 1 };
	struct gathered *gathered = context;
	uint32_t name = (uint32_t)(gathered->strings + function->name);
	uint8_t kind = kinds[function->origin];

	if (function->is_resolver)
		kind = (uint8_t)ELF64_ST_INFO(ELF64_ST_BIND(kind), STT_GNU_IFUNC);
	if (gathered->is_64bit)
		append(gathered,
		       &(Elf64_Sym){ name, kind, 0, SOME_SECTION, function->start, function->size },
		       sizeof(Elf64_Sym));
	else
		append(gathered,
		       &(Elf32_Sym){ name, (uint32_t)function->start, (uint32_t)function->size,
				     kind, 0, SOME_SECTION },
		       sizeof(Elf32_Sym));
}

static struct extent find_debug_data(int fd)
{
	struct extent found = { 0 };
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		if (name && header.sh_type != SHT_NOBITS && !strcmp(name, ".gnu_debugdata"))
			found = (struct extent){ header.sh_addr, header.sh_offset, header.sh_size };
	}
	elf_end(elf);
	return found;
}

static int unpack_xz(int from, const struct extent *packed, int to, struct error *error)
{
	uint8_t in[16 * KIB], out[16 * KIB];
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret state = lzma_stream_decoder(&stream, MOST_XZ_MEMORY, 0);
	bool is_written = true;

	while (state == LZMA_OK && is_written && stream.total_out < MOST_UNPACKED) {
		if (!stream.avail_in) {
			stream.next_in = in;
			stream.avail_in = file_read_at(
				from, in, min_size(sizeof(in), packed->size - stream.total_in),
				packed->offset + stream.total_in);
		}
		stream.next_out = out;
		stream.avail_out = sizeof(out);
		state = lzma_code(&stream, LZMA_RUN);
		is_written = !file_write(to, out, sizeof(out) - stream.avail_out);
	}
	if (!is_written)
		error_set(error, "cannot write a scratch file: %m");
	else if (state != LZMA_STREAM_END)
		error_set(error, state == LZMA_OK || state == LZMA_MEMLIMIT_ERROR
					 ? "it is too large"
					 : "it is damaged, or not packed with xz");
	lzma_end(&stream);
	return is_written && state == LZMA_STREAM_END ? 0 : -1;
}

/* MiniDebugInfo is an ELF file with the symbols that the dynsym lacks. Returns that, or -1. */
static int open_mini_debug_info(int from, const struct extent *section, struct elf_file *elf,
				struct error *error)
{
	int fd = file_open_scratch(error);

	if (fd >= 0 && !unpack_xz(from, section, fd, error) && !elf_file_read(elf, fd, error))
		return fd;
	if (fd >= 0)
		close(fd);
	return fail_within(error, "cannot read .gnu_debugdata");
}

/* `mini.fd` is -1 if there is none. */
static int gather(struct open_elf file, struct open_elf mini, struct elf_file *names,
		  struct error *error)
{
	struct gathered gathered = { .fd = file_open_scratch(error),
				     .is_64bit = file.elf->is_64bit };

	if (gathered.fd < 0)
		return -1;
	append(&gathered, "", 1);

	uint64_t dynamic_strings = append_strings(&gathered, file.fd, &file.elf->dynstr);
	uint64_t mini_strings = append_strings(&gathered, mini.fd, &mini.elf->strtab);

	*names = *file.elf;
	names->go.count = 0;
	names->strtab = (struct extent){ .size = gathered.size };
	gathered.strings = dynamic_strings;
	elf_visit_functions(file.fd, file.elf, append_symbol, &gathered);
	gathered.strings = mini_strings;
	elf_visit_functions(mini.fd, mini.elf, append_symbol, &gathered);
	names->symtab =
		(struct extent){ 0, names->strtab.size, gathered.size - names->strtab.size };
	flush(&gathered);
	if (!gathered.has_failed)
		return gathered.fd;
	error_set(error, "cannot write a scratch file: %m");
	close(gathered.fd);
	return -1;
}

int embedded_symbols_open(struct open_elf file, struct elf_file *names, struct error *error)
{
	struct extent debug_data = find_debug_data(file.fd);
	struct elf_file mini = { 0 };

	if (file.elf->go.is_damaged)
		error_set(error, "its Go function table is damaged, or of an unknown form");

	int mini_fd =
		debug_data.size ? open_mini_debug_info(file.fd, &debug_data, &mini, error) : -1;
	int fd = -1;

	/* Its sections may have been removed, and labels count only within code. */
	mini.code_start = file.elf->code_start;
	mini.code_end = file.elf->code_end;
	if (file.elf->go.count || mini.symtab.size)
		fd = gather(file, (struct open_elf){ mini_fd, &mini }, names, error);
	if (mini_fd >= 0)
		close(mini_fd);
	return fd;
}
