#include "decode/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set_code(struct error *error, enum error_code code, const char *format, ...)
{
	va_list arguments;

	error->code = code;
	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
}

void error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	error->code = ERROR_OTHER;
	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);

	size_t used = strlen(error->text);
	size_t room = sizeof(error->text) - used;

	if (room > sizeof(": "))
		snprintf(error->text + used, room, ": %.*s", (int)(room - sizeof(": ")),
			 cause.text);
}
