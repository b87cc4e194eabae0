#include "ports/text/ini.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Strips quotes; outside them, a # or ; after white space starts a comment. */
static char *clean_value(char *value)
{
	value = text_trim(value);

	char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (closing) {
		*closing = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++) {
		if (strchr("#;", *at) && (at == value || strchr(" \t", at[-1]))) {
			*at = '\0';
			break;
		}
	}
	return text_trim(value);
}

static int parse_lines(struct ini *ini, struct error *error)
{
	const char *section = "";

	for (char *line; (line = text_file_next(&ini->file));) {
		char *end = strchr(line, *line == '[' ? ']' : '=');

		if (*line == '[' && !end)
			return fail(error, "%s:%u: the section name has no closing ]", ini->path,
				    ini->file.line);
		if (end)
			*end = '\0';
		if (*line == '[')
			section = text_trim(line + 1);
		else
			ini->entries[ini->count++] =
				(struct ini_entry){ section, clean_value(line),
						    end ? clean_value(end + 1) : NULL,
						    ini->file.line };
	}
	return 0;
}

int ini_read(struct ini *ini, const char *path, struct error *error)
{
	size_t lines = 1;

	*ini = (struct ini){ 0 };
	if (text_file_read(&ini->file, path, error))
		return -1;
	for (const char *at = ini->file.text; *at; at++)
		lines += *at == '\n' || *at == '\r';
	ini->path = strdup(path);
	ini->entries = calloc(lines, sizeof(*ini->entries));
	if (!ini->path || !ini->entries)
		error_set(error, "%s: out of memory", path);
	else if (!parse_lines(ini, error))
		return 0;
	ini_fini(ini);
	return -1;
}

void ini_fini(struct ini *ini)
{
	text_file_fini(&ini->file);
	free(ini->entries);
	free(ini->path);
	*ini = (struct ini){ 0 };
}

const struct ini_entry *ini_find(const struct ini *ini, const char *section, const char *key)
{
	for (size_t i = 0; i < ini->count; i++) {
		const struct ini_entry *entry = &ini->entries[i];

		if (entry->value && !strcasecmp(entry->key, key) &&
		    !strcasecmp(entry->section, section))
			return entry;
	}
	return NULL;
}

const struct ini_entry *ini_require(const struct ini *ini, const char *section, const char *key,
				    struct error *error)
{
	const struct ini_entry *entry = ini_find(ini, section, key);

	if (!entry)
		error_set(error, "%s: [%s] has no line \"%s = ...\"", ini->path, section, key);
	return entry;
}

void ini_fix_separators(char *path)
{
	while ((path = strchr(path, '\\')))
		*path = '/';
}
