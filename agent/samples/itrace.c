#include "agent/samples/itrace.h"

#include <ctype.h>
#include <stdlib.h>

enum { DEFAULT_PERIOD = 100000, DEFAULT_LAST_BRANCHES = 64, DEFAULT_CALLERS = 16 };

static int take_period(struct itrace *itrace, const char **text, struct error *error)
{
	static const struct {
		char name[8];
		uint64_t ns;
	} units[] = { { "ms", NS_PER_MS }, { "us", 1000 }, { "ns", 1 }, { "i", 0 }, { "", 1 } };
	char *rest;
	size_t unit = 0;

	itrace->period = DEFAULT_PERIOD;
	if (!isdigit((unsigned char)**text))
		return 0;

	uint64_t number = max64(strtoull(*text, &rest, 10), 1);

	while (strncmp(rest, units[unit].name, strlen(units[unit].name)) != 0)
		unit++;
	*text = rest + strlen(units[unit].name);
	itrace->is_period_in_ns = units[unit].ns;
	if (__builtin_mul_overflow(number, max64(units[unit].ns, 1), &itrace->period) ||
	    itrace->period > INT64_MAX)
		return fail(error, "the period is too long");
	return 0;
}

static int take_depth(uint32_t *depth, uint32_t usual, const char **text, struct error *error)
{
	char *rest;

	*depth = usual;
	if (!isdigit((unsigned char)**text))
		return 0;

	uint64_t number = strtoull(*text, &rest, 10);

	*text = rest;
	*depth = (uint32_t)number;
	return number && number <= SAMPLE_MAX_STACK
		       ? 0
		       : fail(error, "a stack must have 1 to %d entries", SAMPLE_MAX_STACK);
}

static int take_letter(struct itrace *itrace, const char **text, struct error *error)
{
	enum { GAPS = FLAG_TRACE_BEGIN | FLAG_TRACE_END };
	struct sampler_settings *sampler = &itrace->sampler;
	char letter = *(*text)++;

	switch (letter) {
	case 'i':
		return take_period(itrace, text, error);
	case 'l':
		return take_depth(&sampler->last_branches, DEFAULT_LAST_BRANCHES, text, error);
	case 'g':
		return take_depth(&sampler->callers, DEFAULT_CALLERS, text, error);
	case 'b':
		sampler->branch_flags |= FLAG_BRANCH | FLAG_EXCEPTION | GAPS;
		return 0;
	case 'c':
		sampler->branch_flags |= FLAG_CALL | GAPS;
		return 0;
	case 'r':
		sampler->branch_flags |= FLAG_RETURN | GAPS;
		return 0;
	case 'e': /* Errors are always reported. */
	case ',':
		return 0;
	default:
		return fail(
			error,
			"'%c' is not one of i, b, c, r, l and g; a period ends in i, ms, us or ns",
			letter);
	}
}

int itrace_parse(struct itrace *itrace, const char *text, struct error *error)
{
	const struct sampler_settings *sampler = &itrace->sampler;

	*itrace = (struct itrace){ 0 };
	while (*text)
		if (take_letter(itrace, &text, error))
			return fail_within(error, "--itrace");
	if (!itrace->period &&
	    (!sampler->branch_flags || sampler->last_branches || sampler->callers))
		itrace->period = DEFAULT_PERIOD;
	return 0;
}
