#include "decode/count/roles.h"

#include "decode/base/bytes.h"

/* Without the underscores in front, which differ among a function's aliases. */
static const struct {
	char name[26];
	uint16_t roles;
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
	{ "kernel_rt_sigreturn", ROLE_ENDS_SIGNAL },
	{ "longjmp", ROLE_UNWINDS },
	{ "primary_switched", ROLE_STARTS_THREAD },
	{ "secondary_switched", ROLE_STARTS_THREAD },
	{ "ret_from_fork", ROLE_STARTS_THREAD },
	{ "restore_core_regs", ROLE_UNWINDS },
	{ "restore_rt", ROLE_ENDS_SIGNAL },
	{ "runtime.main", ROLE_STARTS_THREAD },
	{ "setcontext", ROLE_LOADS_CONTEXT },
	{ "siglongjmp", ROLE_UNWINDS },
	{ "swapcontext", ROLES_OF_SWAP },
	{ "thread_start", ROLE_STARTS_THREAD },
	{ "vectors", ROLE_VECTORS },
	{ "vfork", ROLE_FORKS },
};

/*
 * Linkers add stubs for a branch that is too far, or that must change the instruction set.
 * Compilers add them for indirect calls that are hardened against speculation.
 */
static bool is_stub(const char *name)
{
	static const char endings[][12] = { "_veneer", "_from_thumb", "_from_arm" };
	static const char beginnings[][21] = { "__call_indirect_x", "__llvm_slsblr_thunk_" };
	const char *added = strrchr(name, '$');
	size_t length = strlen(name);

	/* mold names a stub after its function. */
	if (added && (!strncmp(added, "$plt", 4) || !strncmp(added, "$thunk", 6)))
		return true;
	if (strncmp(name, "__", 2) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (length > strlen(endings[i]) &&
		    !strcmp(name + length - strlen(endings[i]), endings[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(beginnings); i++)
		if (!strncmp(name, beginnings[i], strlen(beginnings[i])))
			return true;
	return (name[2] == 'A' || name[2] == 'T') && strstr(name, "Thunk_");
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
	if (is_stub(name))
		return ROLE_STUB;
	return strstr(name, ".cold") ? ROLE_COLD_PART : 0;
}

bool function_sets_jump(const char *name)
{
	name += strspn(name, "_");
	name += strncmp(name, "sig", 3) ? 0 : 3;
	return !strncmp(name, "setjmp", 6) && (!name[6] || name[6] == '@');
}

bool function_ends_goroutine(const char *name)
{
	static const char goexit[] = "runtime.goexit";
	size_t length = sizeof(goexit) - 1;

	return !strncmp(name, goexit, length) && (!name[length] || name[length] == '.');
}
