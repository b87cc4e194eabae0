/* How the user names a function. */
#ifndef AGENT_HOST_CODE_FUNCTION_NAME_H
#define AGENT_HOST_CODE_FUNCTION_NAME_H

#include <stdbool.h>
#include <string.h>

/* Whether it is that name, or an overload or a compiler's copy of it: "f(int)", "f.part.0". */
static inline bool function_name_matches(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);

	return !strncmp(name, wanted, length) && strchr("(.", name[length]);
}

#endif
