/* The function names that a stripped file may still hold: MiniDebugInfo, and Go's own table. */
#ifndef DECODE_IMAGE_EMBEDDED_SYMBOLS_H
#define DECODE_IMAGE_EMBEDDED_SYMBOLS_H

#include "decode/image/elf_file.h"

/*
 * Writes them, with the dynamic symbols, to a scratch file. Returns its descriptor, and in `names`
 * a description like that of `file` whose symtab and strtab are in the scratch file.
 *
 * Returns -1 if there are none, as a build without the host tools always does. It sets `error` only
 * if some are there and cannot be read.
 */
int embedded_symbols_open(struct open_elf file, struct elf_file *names, struct error *error);

#endif
