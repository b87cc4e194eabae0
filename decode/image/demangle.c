#include "decode/image/demangle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ runtime, which OpenCSD brings in. Its header is not C. */
char *cxa_demangle(const char *name, char *buffer, size_t *size,
		   int *status) __asm__("__cxa_demangle");

void demangle(char *name, size_t size)
{
	char *plain = strncmp(name, "_Z", 2) ? NULL : cxa_demangle(name, NULL, NULL, NULL);

	if (plain)
		snprintf(name, size, "%s", plain);
	free(plain);
}
