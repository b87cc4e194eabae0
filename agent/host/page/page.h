/*
 * One self-contained HTML page: its body, the shared style sheet, its data as JSON, and a script.
 */
#ifndef AGENT_HOST_PAGE_PAGE_H
#define AGENT_HOST_PAGE_PAGE_H

#include "agent/output/json.h"
#include "decode/base/error.h"

/* Declares `name` as the text of a file in the source tree. List the file in agent/build.mk. */
#define PAGE_EMBED(name, path)                                                            \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" \
		".incbin \"" path "\"\n.byte 0\n.popsection");                            \
	extern const char(name)[]

struct page {
	FILE *to, *data;
	struct json
		json; /* the members of the object that the script finds in the element "data" */
	char buffer[BUFSIZ];
};

/* Writes all that goes before the data. Fails, having written nothing, if memory is short. */
int page_begin(struct page *page, FILE *to, const char *body, struct error *error);

/* Closes the data, and writes the scripts as one. The list ends with NULL. */
void page_end(struct page *page, const char *const *scripts);

#endif
