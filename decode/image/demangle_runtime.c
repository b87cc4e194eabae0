/* Without libiberty: the C++ runtime's demangler, which cannot be stopped once it has begun. */
#include "decode/image/demangle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decode/image/mangled_name.h"

#define MAX_COST 500e3

/* OpenCSD brings the runtime in. Its header is not C. */
char *cxa_demangle(const char *name, char *buffer, size_t *size,
		   int *status) __asm__("__cxa_demangle");

void demangle(char *name, size_t size)
{
	if (strncmp(name, "_Z", 2) != 0 || mangled_rust_hash(name) || mangled_cost(name) > MAX_COST)
		return;

	char *plain = cxa_demangle(name, NULL, NULL, NULL);

	if (plain)
		snprintf(name, size, "%s", plain);
	free(plain);
}
