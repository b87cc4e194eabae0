/* One image's functions, sorted by address. Names stay in a file until they are asked for. */
#ifndef DECODE_IMAGE_SYMBOLS_H
#define DECODE_IMAGE_SYMBOLS_H

#include "decode/image/elf_file.h"

/* Which string table holds a symbol's name, and how good that name is. Better names sort first. */
enum symbol_origin {
	SYMBOL_PLT,
	SYMBOL_GLOBAL,
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_LABEL, /* has no type, as in much assembly code */
	SYMBOL_LOCAL_LABEL,
	SYMBOL_UNNAMED, /* the unwind tables or the code say that a function starts here */
};

struct symbol {
	uint32_t start;     /* from the table's base */
	uint32_t size : 29; /* zero: up to the next symbol */
	uint32_t origin : 3;
	uint32_t name; /* offset in its string table; for a stub, see elf_add_plt_stubs() */
};

/*
 * In place of an unnamed symbol's name, if its bounds are unsure: a linker merges the like unwind
 * entries of 32-bit functions, and a sweep of such code has to guess more than one of A64.
 */
enum { MAY_BE_SEVERAL = 1 };

enum { SWEEP_DISTRICTS = 256 };

struct symbols {
	struct symbol *entries;
	uint32_t count, allocated;
	uint32_t sorted, sought; /* how many are in order; where the last search among them ended */
	uint32_t limit;          /* beyond it, the smallest functions are left out */
	uint32_t least;          /* the size below which they are */
	uint64_t dropped;        /* how many were */
	uint64_t base;
	/* Optional, half a byte a symbol: how many start before each multiple of 1 <<
	 * `guide_shift`. */
	uint32_t *guide, guide_size, guide_shift;
	bool is_in_use; /* so that when it is full, it takes no more and drops none */
	bool is_swept[SWEEP_DISTRICTS]; /* for decode/image/code_sweep.h: equal parts of the code */
};

struct symbol_match {
	uint64_t start, end;
	const struct symbol *symbol; /* NULL between symbols */
};

/* Zero, where a string table has "", if the symbol has no name or is NULL. */
static inline uint32_t symbol_name_offset(const struct symbol *symbol)
{
	return symbol && symbol->origin != SYMBOL_UNNAMED ? symbol->name : 0;
}

/* Starts an empty table for at most `limit` symbols, within 4 GiB from `base`. */
void symbols_init(struct symbols *symbols, uint64_t base, size_t limit);

/* Frees the entries. */
void symbols_fini(struct symbols *symbols);

/* Adds one, in any order. When the table is full the smallest go, counted in `dropped`. */
void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, enum symbol_origin origin,
		 uint32_t name);

/* Makes what was added findable. Of several symbols at one address, the best named stays.
 * An unnamed one that is added afterwards takes no room if one of these has its address. */
void symbols_sort(struct symbols *symbols);

/* Every address is in one match, and matches do not overlap. It sees only sorted symbols. */
struct symbol_match symbols_find(const struct symbols *symbols, uint64_t address);

#endif
