/* The description of one option, and how text becomes the option's value. */
#ifndef AGENT_CLI_OPTION_SPEC_H
#define AGENT_CLI_OPTION_SPEC_H

#include <stdbool.h>
#include <stddef.h>

#include "decode/base/error.h"

/* With the type of the field that each fills. */
enum option_type {
	OPTION_FLAG,     /* bool */
	OPTION_TEXT,     /* const char * */
	OPTION_PATH,     /* const char *; in a file, Windows' separators are taken too */
	OPTION_TEXTS,    /* struct text_list; may be repeated */
	OPTION_PATHS,    /* struct text_list */
	OPTION_NUMBER,   /* uint64_t */
	OPTION_SIZE,     /* uint64_t, in bytes */
	OPTION_DURATION, /* uint64_t, in nanoseconds */
	OPTION_CHOICE,   /* unsigned: which of the words in `value_name`, such as "auto|opencsd" */
};

enum { TEXT_LIST_MAX = 64 };

struct text_list {
	const char *items[TEXT_LIST_MAX + 1]; /* ends with NULL */
	size_t count;
};

struct option_spec {
	char name[23]; /* with room for its terminator; an empty one ends a list */
	char letter;   /* or 0 */
	enum option_type type;
	unsigned offset; /* in the group's values */
	const char *value_name;
	const char *help;
};

struct option_group {
	const struct option_spec *specs; /* NULL ends a list */
	void *values;                    /* holds the defaults beforehand */
};

/* Sets one option from text; a flag's may be NULL. The error does not repeat the option's name. */
int option_set(const struct option_spec *spec, void *values, const char *text, struct error *error);

#endif
