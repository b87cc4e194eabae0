#include "agent/cli/command.h"

#include <stdarg.h>
#include <stdio.h>

#include "agent/cli/hint.h"
#include "agent/cli/progress.h"
#include "decode/base/utf8.h"

void log_message(const char *format, ...)
{
	char text[2048], safe[sizeof(text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	progress_hide();
	fprintf(stderr, "coretap: %s\n", utf8_printable(safe, sizeof(safe), text));
}

void log_warning(const char *text)
{
	log_message("warning: %s", text);
}

int log_failure(const struct error *error)
{
	log_message("%s%s", error->text, hint_for(error->code));
	return STATUS_FAILED;
}

int log_misuse(const struct command *command, const char *format, ...)
{
	struct error mistake;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(mistake.text, sizeof(mistake.text), format, arguments);
	va_end(arguments);
	log_message("%s; see \"coretap %s --help\"", mistake.text, command->name);
	return STATUS_USAGE;
}
