#include "decode/count/roles.h"

#include <stdbool.h>

#include "decode/base/bytes.h"

enum { SWAPS_CONTEXT = ROLE_LOADS_CONTEXT | ROLE_SAVES_CONTEXT };

/* Without the underscores in front, which differ among a function's aliases. */
static const struct {
	const char *name;
	unsigned roles;
} known[] = {
	{ "Fork", ROLE_FORKS },
	{ "Unwind_ForcedUnwind", ROLE_UNWINDS },
	{ "Unwind_RaiseException", ROLE_UNWINDS },
	{ "Unwind_Resume", ROLE_UNWINDS | ROLE_SKIPS_CALLER },
	{ "Unwind_Resume_or_Rethrow", ROLE_UNWINDS },
	{ "abort", ROLE_RAISES },
	{ "gsignal", ROLE_RAISES },
	{ "raise", ROLE_RAISES },
	{ "clone", ROLE_FORKS },
	{ "clone3", ROLE_FORKS },
	{ "default_rt_sa_restorer", ROLE_ENDS_SIGNAL },
	{ "default_sa_restorer", ROLE_ENDS_SIGNAL },
	{ "fork", ROLE_FORKS },
	{ "jump_fcontext", SWAPS_CONTEXT },
	{ "kernel_rt_sigreturn", ROLE_ENDS_SIGNAL },
	{ "libunwind_Registers_arm64_jumpto", ROLE_UNWINDS },
	{ "longjmp", ROLE_UNWINDS },
	{ "primary_switched", ROLE_STARTS_THREAD },
	{ "secondary_switched", ROLE_STARTS_THREAD },
	{ "ret_from_fork", ROLE_STARTS_THREAD },
	{ "restore_core_regs", ROLE_UNWINDS },
	{ "restore_rt", ROLE_ENDS_SIGNAL },
	{ "setcontext", ROLE_LOADS_CONTEXT },
	{ "siglongjmp", ROLE_UNWINDS },
	{ "swapcontext", SWAPS_CONTEXT },
	{ "thread_start", ROLE_STARTS_THREAD },
	{ "vectors", ROLE_VECTORS },
	{ "vfork", ROLE_FORKS },
};

static bool ends_with(const char *name, const char *suffix)
{
	size_t length = strlen(name), size = strlen(suffix);

	return length > size && !strcmp(name + length - size, suffix);
}

/* Linkers add these for a branch that is too far, or that must change the instruction set. */
static bool is_veneer(const char *name)
{
	return !strncmp(name, "__", 2) &&
	       (ends_with(name, "_veneer") || ends_with(name, "_from_thumb") ||
		ends_with(name, "_from_arm") ||
		((name[2] == 'A' || name[2] == 'T') && strstr(name, "Thunk_")));
}

unsigned function_roles(const char *name)
{
	const char *bare = name + strspn(name, "_");

	/* Other functions may well be called "start". */
	if (!strcmp(name, "_start"))
		return ROLE_STARTS_THREAD;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (bare[0] == known[i].name[0] && !strcmp(bare, known[i].name))
			return known[i].roles;
	if (is_veneer(name))
		return ROLE_STUB;
	return strstr(name, ".cold") ? ROLE_COLD_PART : 0;
}
