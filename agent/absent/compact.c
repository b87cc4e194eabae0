/* Stand-ins for a build without the compact form. No packer is ever made. */
#include "agent/compact/packer.h"
#include "agent/compact/tailor.h"

const bool packer_is_built = false;

struct packer *packer_new(enum packing packing, packer_emitter *emit, void *context)
{
	(void)packing, (void)emit, (void)context;
	return NULL;
}

void packer_free(struct packer *packer)
{
	(void)packer;
}

struct window_consumer *packer_input(struct packer *packer)
{
	(void)packer;
	return NULL;
}

void packer_change_decoder(struct packer *packer)
{
	(void)packer;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the real one writes there. */
size_t frame_message(char *line, size_t size)
{
	(void)line;
	return size;
}

bool tailor_make_compact(struct tailor *tailor)
{
	(void)tailor;
	return false;
}

void tailor_fini(struct tailor *tailor)
{
	(void)tailor;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the real one writes there. */
size_t tailor_rewrite(struct tailor *tailor, char lines[TAILOR_BYTES], size_t size)
{
	(void)tailor, (void)lines;
	return size;
}
