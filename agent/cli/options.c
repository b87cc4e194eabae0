#include "agent/cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "agent/cli/help.h"
#include "agent/cli/options_file.h"

enum { MAX_OPTIONS = 96, FIRST_LONG_ONLY = 256 };

struct general_settings {
	const char *config;
	bool wants_help;
};

static const struct option_spec general_options[] = {
	{ "config", 0, OPTION_PATH, offsetof(struct general_settings, config), "FILE",
	  "read options from FILE, one \"name = value\" a line" },
	{ "help", 'h', OPTION_FLAG, offsetof(struct general_settings, wants_help), NULL,
	  "show this" },
	{ .name = "" },
};

/* Every option of a command, in the forms that getopt_long wants. */
struct parser {
	struct option_group options[MAX_OPTIONS]; /* each with one spec */
	struct option longs[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 3];
	int count;
};

static void add_group(struct parser *parser, const struct option_group *group)
{
	for (const struct option_spec *spec = group->specs;
	     *spec->name && parser->count < MAX_OPTIONS; spec++) {
		bool has_value = spec->type != OPTION_FLAG;
		char *letters = parser->letters + strlen(parser->letters);

		parser->options[parser->count] = (struct option_group){ spec, group->values };
		parser->longs[parser->count] = (struct option){ spec->name, has_value, NULL,
								FIRST_LONG_ONLY + parser->count };
		parser->count++;
		letters[0] = spec->letter;
		letters[1] = spec->letter && has_value ? ':' : '\0';
	}
}

static const struct option_group *option_for(const struct parser *parser, int code)
{
	for (int i = 0; i < parser->count; i++)
		if (code == FIRST_LONG_ONLY + i || code == parser->options[i].specs->letter)
			return &parser->options[i];
	return NULL;
}

/* Sets either the general options or all the others. */
static int take_options(const struct parser *parser, int argc, char **argv, const void *general,
			bool wants_general, struct error *error)
{
	optind = 0;
	opterr = 0;
	for (int code;
	     (code = getopt_long(argc, argv, parser->letters, parser->longs, NULL)) != -1;) {
		const struct option_group *option = option_for(parser, code);

		if (code == ':')
			return fail(error, "%s needs a value", argv[optind - 1]);
		if (!option && optopt > 0 && optopt < FIRST_LONG_ONLY)
			return fail(error, "unknown option -%c", optopt);
		if (!option)
			return fail(error, "unknown option %s", argv[optind - 1]);
		if ((option->values == general) == wants_general &&
		    option_set(option->specs, option->values, optarg, error))
			return fail_within(error, "--%s", option->specs->name);
	}
	return 0;
}

static int check_operands(const struct command *command, const struct operands *operands,
			  struct error *error)
{
	if (operands->count < command->min_operands)
		return fail(error, "%s needs %s", command->name, command->operands);
	if (operands->count > command->max_operands)
		return fail(error,
			    "too many arguments, from \"%s\" on: %s takes at most %d, not %d",
			    operands->items[command->max_operands], command->name,
			    command->max_operands, operands->count);
	return 0;
}

bool options_parse(const struct command *command, const struct option_group *groups, int argc,
		   char **argv, struct operands *operands, int *status)
{
	struct general_settings general = { 0 };
	struct parser parser = { .letters = ":" };
	struct error error;

	if (command->runs_operands)
		memcpy(parser.letters, "+:", sizeof("+:"));
	for (const struct option_group *group = groups; group->specs; group++)
		add_group(&parser, group);
	add_group(&parser, &(struct option_group){ general_options, &general });

	int result = take_options(&parser, argc, argv, &general, true, &error);

	if (general.wants_help) {
		help_print(command, parser.options, (size_t)parser.count);
		*status = STATUS_OK;
		return false;
	}
	if (!result && general.config)
		result = options_read_file(groups, general.config, &error);
	if (!result)
		result = take_options(&parser, argc, argv, &general, false, &error);
	*operands = (struct operands){ argv + optind, argc - optind };
	if (!result && !check_operands(command, operands, &error))
		return true;
	*status = log_misuse(command, "%s", error.text);
	return false;
}
