/* Files of `key = value` lines in [sections]. Names are compared without regard to case. */
#ifndef PORTS_TEXT_INI_H
#define PORTS_TEXT_INI_H

#include <stddef.h>

#include "ports/text/text_file.h"

struct ini_entry {
	const char *section; /* "" before the first */
	char *key, *value;   /* the value is without quotes or comment; NULL if there is no "=" */
	unsigned line;
};

struct ini {
	struct text_file file;
	struct ini_entry *entries;
	size_t count;
	char *path;
};

/* An error names the file and the line. */
int ini_read(struct ini *ini, const char *path, struct error *error);

/* Frees the entries and their text, also after a failed ini_read(). */
void ini_fini(struct ini *ini);

/* Returns the first such entry that has a value, or NULL. */
const struct ini_entry *ini_find(const struct ini *ini, const char *section, const char *key);

/* The same, but with an error that says what is missing. */
const struct ini_entry *ini_require(const struct ini *ini, const char *section, const char *key,
				    struct error *error);

/* Turns Windows' path separators into slashes, in place. */
void ini_fix_separators(char *path);

#endif
