/* Finds the functions of an ELF file that a user means by a name. */
#ifndef DECODE_IMAGE_FUNCTION_SEARCH_H
#define DECODE_IMAGE_FUNCTION_SEARCH_H

#include "decode/image/elf_file.h"

enum { MAX_FOUND_FUNCTIONS = 32 };

struct found_functions {
	uint64_t starts[MAX_FOUND_FUNCTIONS]; /* each once; any further ones are left out */
	unsigned count;
	uint64_t resolver; /* if the name is an IFUNC's, and else 0 */
};

/*
 * Whether a demangled symbol is `name`, with or without its parameters or version, or is a
 * compiler's clone of it. A cold part is none.
 */
bool symbol_means(const char *symbol, const char *name);

/*
 * Looks at every symbol of `names`, and not only the best of each address. An IFUNC stands for all
 * that its A64 resolver can choose. `name` may also be an address in the file at `path`, as in
 * "libc.so.6+0x8e410".
 */
void function_search(struct found_functions *found, const char *name, const char *path,
		     struct open_elf code, struct open_elf names);

#endif
