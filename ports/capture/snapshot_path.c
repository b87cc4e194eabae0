#include "ports/capture/snapshot_path.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "ports/text/ini.h"

/* Respells the last part of `path`, which starts at `part`, as its folder has it. */
static void match_case(char *path, char *part)
{
	part[-1] = '\0';

	DIR *folder = opendir(path);

	part[-1] = '/';
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!strcasecmp(entry->d_name, part)) {
			memcpy(part, entry->d_name, strlen(part));
			break;
		}
	}
	closedir(folder);
}

bool snapshot_path(char path[PATH_MAX], const char *folder, const char *name)
{
	if (*name == '/')
		folder = "";
	int length = (int)strlen(folder);

	length -= length && folder[length - 1] == '/';
	if (snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name + (*name == '/')) >= PATH_MAX)
		return false;

	char *part = path + length + 1;

	ini_fix_separators(part);
	for (;;) {
		char *slash = strchr(part, '/');

		if (slash)
			*slash = '\0';
		if (access(path, F_OK))
			match_case(path, part);
		if (!slash)
			return !access(path, F_OK);
		*slash = '/';
		part = slash + 1;
	}
}
