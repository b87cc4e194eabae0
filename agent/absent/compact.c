/* Stand-ins for a build without the compact form. No compactor is ever made. */
#include "agent/compact/compactor.h"

const bool compactor_is_built = false;

struct compactor *compactor_new(void)
{
	return NULL;
}

void compactor_free(struct compactor *compactor)
{
	(void)compactor;
}

void compactor_restart(struct compactor *compactor)
{
	(void)compactor;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the real one writes there. */
size_t compactor_rewrite(struct compactor *compactor, char *lines, size_t size)
{
	(void)compactor, (void)lines;
	return size;
}
