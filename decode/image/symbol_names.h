/*
 * Loads an image's functions under the names that a programmer would use.
 *
 * Of several names for one address, the best is public, has the fewest underscores in front, is not
 * weak, and is shortest, in that order. A local label in assembly names a function if no symbol's
 * size covers it, and the code before it calls it or never reaches it.
 */
#ifndef DECODE_IMAGE_SYMBOL_NAMES_H
#define DECODE_IMAGE_SYMBOL_NAMES_H

#include "decode/image/symbols.h"

/*
 * Fills an empty table, and sorts it. The symbols are the symtab of `names`, or else its dynsym. If
 * `code` lacks the code, only local labels that follow the end of a function are taken.
 */
void symbol_names_load(struct symbols *symbols, struct open_elf names, struct open_elf code);

/* The string table that those symbols' names are in. */
static inline const struct extent *symbol_names_strings(const struct elf_file *names)
{
	return names->symtab.size ? &names->strtab : &names->dynstr;
}

/* Cuts "name@VERSION" or "name@@VERSION", as a full symbol table has it, to the name. */
void symbol_drop_version(char *name);

#endif
