/* Functions that move a thread between stacks in ways that their branches alone do not show. */
#ifndef DECODE_COUNT_ROLES_H
#define DECODE_COUNT_ROLES_H

#include <stdbool.h>

enum function_role {
	ROLE_STUB = 1 << 0,            /* in the PLT, or a linker's veneer */
	ROLE_STARTS_PROGRAM = 1 << 1,  /* it begins at its image's entry point */
	ROLE_STARTS_THREAD = 1 << 2,   /* it has no caller */
	ROLE_FORKS = 1 << 3,           /* its system call makes a thread or a process */
	ROLE_UNWINDS = 1 << 4,         /* it may return to any caller, not only its own */
	ROLE_LOADS_CONTEXT = 1 << 5,   /* it leaves for another coroutine's stack */
	ROLE_SAVES_CONTEXT = 1 << 6,   /* its caller may be resumed later */
	ROLE_VECTORS = 1 << 7,         /* the kernel's exception vectors */
	ROLE_COLD_PART = 1 << 8,       /* split off another function, whose frame it uses */
	ROLE_UNBOUNDED = 1 << 9,       /* no symbol covers it, so it may be several functions */
	ROLE_RAISES = 1 << 10,         /* it sends its own thread a signal */
	ROLE_WATCHED = 1 << 11,        /* its calls are timed */
	ROLE_ENDS_SIGNAL = 1 << 12,    /* the trampoline that a signal's handler returns to */
	ROLE_SKIPS_CALLER = 1 << 13,   /* it ends its caller's clean-up, and lands further out */
	ROLE_GUESSED = 1 << 14,        /* it may be several functions, or part of one */
	ROLE_HAS_SUBROUTINE = 1 << 15, /* it calls a piece of itself, which may return */
};

/*
 * A function with only the second of these moves to a scheduler's stack, and calls on from there.
 */
enum { ROLES_OF_SWAP = ROLE_LOADS_CONTEXT | ROLE_SAVES_CONTEXT };
enum { ROLES_THAT_LOAD_STACKS = ROLE_LOADS_CONTEXT | ROLE_UNWINDS };

/* Their nodes have NODE_SPECIAL. */
enum { ROLES_OF_SPECIAL_NODES = ROLES_OF_SWAP | ROLE_WATCHED | ROLE_SKIPS_CALLER };

/* The roles that a function has by its name: in glibc, musl, libgcc or Linux, or from a linker. */
unsigned function_roles(const char *name);

/* Whether the name is one of setjmp's, also with "@plt". */
bool function_sets_jump(const char *name);

/* Whether it is Go's goexit, also with the suffix of an ABI. */
bool function_ends_goroutine(const char *name);

#endif
