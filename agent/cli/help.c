#include "agent/cli/help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 28, LINE_WIDTH = 80 };

/* Goes on from column `at`, breaking between words and indenting each further line. */
static void print_wrapped(const char *text, int at, int indent)
{
	for (bool is_first = true; *text; text += strspn(text, " ")) {
		int length = (int)strcspn(text, " ");

		if (is_first ? at > indent - (indent > 0) * 2 : at + 1 + length > LINE_WIDTH) {
			putchar('\n');
			at = 0;
		}
		at += printf("%*s%.*s", at < indent ? indent - at : at > 0, "", length, text);
		text += length;
		is_first = false;
	}
	putchar('\n');
}

void help_print(const struct command *command, const struct option_group *options, size_t count)
{
	printf("Usage: coretap %s [OPTIONS] %s\n\n", command->name, command->operands);
	print_wrapped(command->description, 0, 0);
	printf("\nOptions:\n");
	for (size_t i = 0; i < count; i++) {
		const struct option_spec *spec = options[i].specs;
		int at = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

		at += printf("--%s", spec->name);
		if (spec->value_name)
			at += printf(" %s", spec->value_name);
		print_wrapped(spec->help, at, HELP_COLUMN);
	}
	printf("\nExample:\n  %s\n", command->example);
}
