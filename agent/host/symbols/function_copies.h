/*
 * Where one compilation unit's functions are in the code. The compiler may make many copies of a
 * function: bodies of their own, which are its clones, and those that it inlines.
 */
#ifndef AGENT_HOST_SYMBOLS_FUNCTION_COPIES_H
#define AGENT_HOST_SYMBOLS_FUNCTION_COPIES_H

#include "agent/host/symbols/line_table.h"
#include "agent/host/symbols/source_paths.h"

struct source_frame {
	const char *function; /* as the linker spells it; "" if unknown */
	const char *file;     /* the whole path, or "" */
	unsigned line;        /* 0 for code that the compiler gave no line */
};

struct function_copy {
	struct span entry; /* from where it is entered to the end of that stretch of its code */
	struct source_frame declaration;
	struct source_frame call; /* of an inlined copy; its function is "" */
	size_t caller;            /* the number of the copy that it is inlined in, from 1; or 0 */
	bool is_rest;             /* of a function that was split, and is entered in the caller */
	bool is_incidental;       /* the compiler's own, or a lambda, or within another function */
};

struct copy_range;

struct function_copies {
	struct function_copy *items; /* each after its caller */
	struct copy_range *ranges;
	size_t count, range_count;
};

/*
 * Reads those whose code is in `lines`, which leaves out what the linker dropped. Of bodies at one
 * address it keeps the first. Returns -1 if memory is short; what was read can still be used.
 */
int function_copies_read(struct function_copies *copies, Dwarf_Die *unit,
			 const struct line_table *lines, struct source_paths *paths);

/* The struct may be all zero. */
void function_copies_fini(struct function_copies *copies);

/* The innermost copy around the address, or NULL. */
const struct function_copy *function_copies_at(const struct function_copies *copies,
					       uint64_t address);

/* NULL for a body. */
static inline const struct function_copy *function_copy_caller(const struct function_copies *copies,
							       const struct function_copy *copy)
{
	return copy->caller ? &copies->items[copy->caller - 1] : NULL;
}

#endif
