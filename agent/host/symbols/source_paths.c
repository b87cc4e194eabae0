#include "agent/host/symbols/source_paths.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/model/row.h"

enum { MAX_PATHS = 1 << 24 };

struct source_path {
	uint64_t unit, number; /* the key */
	char *text;
};

enum { KEY_SIZE = offsetof(struct source_path, text) };

int source_paths_init(struct source_paths *paths)
{
	return table_init(&paths->table, TABLE_FIRST_ROWS, sizeof(struct source_path), KEY_SIZE);
}

void source_paths_fini(struct source_paths *paths)
{
	for (uint32_t i = 1; i < paths->table.count; i++)
		free(((struct source_path *)table_row(&paths->table, i))->text);
	table_fini(&paths->table);
}

/* The path is the build machine's, so there are no symbolic links to ask. */
static void fold_dots(char *path)
{
	char *root = path + (*path == '/'), *to = root;
	size_t depth = 0; /* of the names that a ".." can take back */

	for (const char *from = root; *from; from += strspn(from, "/")) {
		size_t length = strcspn(from, "/");
		bool is_up = length == 2 && !strncmp(from, "..", length);

		if (is_up && depth) {
			char *slash = memrchr(root, '/', (size_t)(to - root));

			to = slash ? slash : root;
			depth--;
		} else if (is_up ? root == path : length > (*from == '.')) {
			if (to > root)
				*to++ = '/';
			to = (char *)memmove(to, from, length) + length;
			depth += !is_up;
		}
		from += length;
	}
	*to = '\0';
}

static char *make_path(Dwarf_Die *unit, uint64_t number)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	const char *file = dwarf_getsrcfiles(unit, &files, NULL)
				   ? NULL
				   : dwarf_filesrc(files, (size_t)number, NULL, NULL);
	const char *folder =
		dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
	size_t length = folder ? strlen(folder) : 0;
	char *path;

	/* libdw's name for file 0, before DWARF 5. */
	if (!file || !*file || !strcmp(file, "???"))
		return NULL;

	/* libdw has put the unit's folder before some names already. */
	bool is_whole =
		!length || *file == '/' || (!strncmp(file, folder, length) && file[length] == '/');

	if (asprintf(&path, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", file) < 0)
		return NULL;
	fold_dots(path);
	path[strnlen(path, NAME_MAX_BYTES - 1)] = '\0';
	return path;
}

const char *source_paths_find(struct source_paths *paths, Dwarf_Die *unit, uint64_t number)
{
	struct source_path key = { (uintptr_t)unit->cu, number, NULL };
	uint32_t found = table_find(&paths->table, &key, KEY_SIZE);

	if (!found && table_make_room(&paths->table, 1, MAX_PATHS))
		return "";

	struct source_path *path =
		table_row(&paths->table, found ? found : table_add(&paths->table, &key));

	if (!found)
		path->text = make_path(unit, number);
	return path->text ? path->text : "";
}
