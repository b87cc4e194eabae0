/* Whole paths of source files, each made once from the two parts that DWARF has. */
#ifndef AGENT_HOST_SYMBOLS_SOURCE_PATHS_H
#define AGENT_HOST_SYMBOLS_SOURCE_PATHS_H

#include <elfutils/libdw.h>

#include "decode/base/table.h"

struct source_paths {
	struct table table;
};

/* Returns -1 if memory is short. Call source_paths_fini() in either case. */
int source_paths_init(struct source_paths *paths);

/* Frees every path. The struct may be all zero. */
void source_paths_fini(struct source_paths *paths);

/*
 * The path of the unit's file with that number, or "". It has no "." and no ".." but at the start,
 * so that a file has one path whichever folder it was included from.
 */
const char *source_paths_find(struct source_paths *paths, Dwarf_Die *unit, uint64_t number);

#endif
