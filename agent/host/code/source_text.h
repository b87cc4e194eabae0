/* Lines of source files, at paths that come from a board's DWARF and so may name anything. */
#ifndef AGENT_HOST_CODE_SOURCE_TEXT_H
#define AGENT_HOST_CODE_SOURCE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

enum { SOURCE_MAX_COLUMNS = 200 };

/* Nothing is read beyond this much of a file. */
#define SOURCE_MAX_BYTES ((size_t)16 << 20)

struct source_search {
	const char *sysroot; /* tried before the host's own file; may be NULL */
	/* Ends with NULL. If it names any folder, a file that is in none of them is never read. */
	const char *const *folders;
};

/* Copies the start of line `number`, counted from 1. Returns false if there is no such line to
 * show. */
bool source_text_read(const struct source_search *search, const char *path, unsigned number,
		      char line[SOURCE_MAX_COLUMNS + 1]);

#endif
