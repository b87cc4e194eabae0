#include "agent/cli/options_file.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "ports/text/ini.h"

/* "Buffer_Size" and "--buffer-size" both name buffer-size. */
static bool names(const char *key, const char *name)
{
	for (key += strspn(key, "-"); *key && *name; key++, name++)
		if ((*key == '_' || *key == ' ' ? '-' : tolower((unsigned char)*key)) != *name)
			return false;
	return *key == *name;
}

static int take_entry(const struct option_group *groups, const struct ini_entry *entry,
		      struct error *error)
{
	for (; groups->specs; groups++) {
		for (const struct option_spec *spec = groups->specs; *spec->name; spec++) {
			if (!names(entry->key, spec->name))
				continue;
			if (entry->value &&
			    (spec->type == OPTION_PATH || spec->type == OPTION_PATHS))
				ini_fix_separators(entry->value);
			if (option_set(spec, groups->values, entry->value, error))
				return fail_within(error, "%s", spec->name);
			return 0;
		}
	}
	if (!entry->value && strpbrk(entry->key, " \t:"))
		return fail(error, "expected \"name = value\", not \"%s\"", entry->key);
	return fail(error, "this command has no option \"%s\"", entry->key);
}

int options_read_file(const struct option_group *groups, const char *path, struct error *error)
{
	static struct ini ini;

	ini_fini(&ini);
	if (ini_read(&ini, path, error))
		return -1;
	for (size_t i = 0; i < ini.count; i++)
		if (take_entry(groups, &ini.entries[i], error))
			return fail_within(error, "%s:%u", path, ini.entries[i].line);
	return 0;
}
