#include "agent/cli/command.h"

#include <stdarg.h>
#include <stdio.h>

#include "agent/cli/progress.h"
#include "decode/base/utf8.h"

void say(const char *format, ...)
{
	char text[2048], safe[sizeof(text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	progress_hide();
	fprintf(stderr, "coretap: %s\n", utf8_printable(safe, sizeof(safe), text));
}

void say_warning(const char *text)
{
	say("warning: %s", text);
}

int say_failure(const struct error *error)
{
	say("%s", error->text);
	return STATUS_FAILED;
}

int say_misuse(const struct command *command, const char *format, ...)
{
	struct error mistake;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(mistake.text, sizeof(mistake.text), format, arguments);
	va_end(arguments);
	say("%s; see \"coretap %s --help\"", mistake.text, command->name);
	return STATUS_USAGE;
}
