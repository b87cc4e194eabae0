/* Finds the functions in an ELF file: symbols, PLT stubs, and what the unwind tables give away. */
#ifndef DECODE_IMAGE_ELF_SYMBOLS_H
#define DECODE_IMAGE_ELF_SYMBOLS_H

#include "decode/image/symbols.h"

/*
 * Adds the functions and global labels of the symtab, or without one of the dynsym. Which of
 * several names stays for one address is left to chance; symbol_names.h chooses.
 */
void elf_add_symbols(struct symbols *symbols, int fd, const struct elf_file *file);

/*
 * Adds a symbol for each PLT stub. Its `name` is the offset of an entry in the dynsym, whose first
 * word is that of the name in the dynamic string table. Few stubs ever run, so that is left for
 * then.
 */
void elf_add_plt_stubs(struct symbols *symbols, int fd, const struct elf_file *file);

/* Adds unnamed functions, so that a stripped image still has call paths and block paths. */
void elf_add_unwind_entries(struct symbols *symbols, int fd, const struct elf_file *file);

/* Visits each symbol $a, $t, $x and $d, which starts A32, T32 or A64 code, or data within code. */
typedef void mapping_symbol_visitor(void *context, uint64_t address, char letter);
void elf_visit_mapping_symbols(int fd, const struct elf_file *file, mapping_symbol_visitor *visit,
			       void *context);

struct elf_function {
	uint64_t start, size;
	uint32_t name; /* offset in the string table */
	enum symbol_origin origin;
	bool is_resolver; /* of an IFUNC */
};

/* Visits each function and code label: of the symtab, or else of the dynsym and Go's table. */
typedef void elf_function_visitor(void *context, const struct elf_function *function);
void elf_visit_functions(int fd, const struct elf_file *file, elf_function_visitor *visit,
			 void *context);

/* Finds a symbol of any type by name, in the symtab. */
bool elf_symbol_address(int fd, const struct elf_file *file, const char *name, uint64_t *address);

#endif
