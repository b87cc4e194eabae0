#include "decode/image/mangled_name.h"

#include <ctype.h>
#include <string.h>

/* Whether `at` is a substitution or a template parameter, such as S_, S1A_ or T0_. */
static bool is_reference(const char *at)
{
	if (*at != 'S' && *at != 'T')
		return false;
	return at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
}

static bool is_pack_expansion(const char *at)
{
	return !strncmp(at, "Dp", 2) || !strncmp(at, "sp", 2);
}

/*
 * A reference stands for a part that is already complete, so for no more than all the text so far.
 * A part that holds several references ends with an E, unless it is a pointer to member (M). Each
 * pack expansion repeats its part once for each of the pack's members, which begin with a J.
 */
double mangled_cost(const char *name)
{
	const char *pack = strchr(name, 'J');
	double total = 0, complete = 0, repeats = 1;
	unsigned open_members = 0;

	for (const char *at = name; *at; at++) {
		total += is_reference(at) ? complete : 1;
		open_members += *at == 'M' ? 2 : 0;
		if (*at == 'E' || complete < 1 ||
		    (is_reference(at) && open_members && open_members--))
			complete = total;
		if (pack && is_pack_expansion(at))
			repeats *= (double)strlen(pack);
	}
	return total * repeats;
}

bool mangled_has_pack(const char *name)
{
	return strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ") || strstr(name, "sP");
}

char *mangled_rust_hash(char *name)
{
	enum { MARK = 3, DIGITS = 16 };

	for (char *at = name; (at = strpbrk(at, "1:")); at++) {
		bool is_mangled = !strncmp(at, "17h", MARK);

		if ((is_mangled || !strncmp(at, "::h", MARK)) &&
		    strspn(at + MARK, "0123456789abcdef") == DIGITS &&
		    (is_mangled ? at[MARK + DIGITS] == 'E'
				: !isalnum((unsigned char)at[MARK + DIGITS])))
			return at;
	}
	return NULL;
}
