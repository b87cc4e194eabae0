#include "ports/text/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "decode/base/bytes.h"

struct suffix {
	char text[8];
	uint64_t scale; /* 0 ends a list */
};

/* Returns what follows the number, or NULL. */
static const char *take_number(const char *text, uint64_t *value)
{
	char *rest;

	if (!isdigit((unsigned char)text[0]))
		return NULL;
	errno = 0;
	*value = strtoull(text, &rest, strncasecmp(text, "0x", 2) ? 10 : 16);
	return errno ? NULL : rest;
}

bool parse_number(const char *text, uint64_t *value)
{
	const char *rest = take_number(text, value);

	return rest && !*rest;
}

static bool parse_scaled(const char *text, const struct suffix *suffixes, uint64_t *value)
{
	enum { FINEST = 1000000 };
	uint64_t whole = 0, fraction = 0, denominator = 1;
	const char *rest = text[0] == '.' && text[1] ? text : take_number(text, &whole);

	if (!rest)
		return false;
	for (rest += *rest == '.'; isdigit((unsigned char)*rest); rest++) {
		if (denominator < FINEST) {
			fraction = fraction * 10 + (uint64_t)(*rest - '0');
			denominator *= 10;
		}
	}
	rest += strspn(rest, " ");
	for (; suffixes->scale; suffixes++)
		if (!strcasecmp(rest, suffixes->text))
			return !__builtin_mul_overflow(whole, suffixes->scale, value) &&
			       !__builtin_add_overflow(
				       *value, fraction * suffixes->scale / denominator, value);
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct suffix suffixes[] = {
		{ "", 1 },          { "B", 1 },          { "K", KIB },         { "KB", KIB },
		{ "KiB", KIB },     { "M", MIB },        { "MB", MIB },        { "MiB", MIB },
		{ "G", KIB * MIB }, { "GB", KIB * MIB }, { "GiB", KIB * MIB }, { "", 0 },
	};

	return parse_scaled(text, suffixes, bytes);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct suffix suffixes[] = {
		{ "", NS_PER_SECOND },
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ "", 0 },
	};

	return parse_scaled(text, suffixes, ns);
}

bool parse_boolean(const char *text, bool *value)
{
	static const char words[][8] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}
