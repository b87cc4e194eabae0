/*
 * Chooses where probes can time an A64 function without changing what it does.
 *
 * The kernel's return probes replace the return address, which breaks C++ exceptions, backtraces
 * and Go. So each way out of the function gets a plain probe instead. Every site is an instruction
 * that the kernel emulates, and so does not run out of line.
 */
#ifndef PORTS_LINUX_WATCH_PROBE_SITES_H
#define PORTS_LINUX_WATCH_PROBE_SITES_H

#include "decode/image/function_search.h"
#include "decode/image/symbols.h"

enum site_kind {
	SITE_ENTRY,       /* within the first few instructions, with the link register intact */
	SITE_RETURN,      /* its own */
	SITE_TAIL_RETURN, /* that of a function to which it jumps, and which others may call */
	SITE_ESCAPE,      /* a tail call that cannot be followed */
};

enum { MAX_SITES = 64 };

struct probe_sites {
	struct {
		uint64_t offset; /* in the file */
		enum site_kind kind;
	} all[MAX_SITES];
	unsigned count;
};

/* Returns false if the function at `start` cannot be timed so. */
bool probe_sites_find(struct probe_sites *sites, struct open_elf file, struct symbols *symbols,
		      uint64_t start);

#endif
