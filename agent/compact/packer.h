/*
 * Writes rows as the frames of the compact form. It takes images, functions, full paths, blocks,
 * edges, calls and owners, and ignores other rows. Each file and connection has a packer of its
 * own, which knows what it has described there.
 *
 * It takes 18 KiB, and up to five bytes for each function and two bits for each path of a
 * decoder's.
 */
#ifndef AGENT_COMPACT_PACKER_H
#define AGENT_COMPACT_PACKER_H

#include "agent/compact/frame.h"
#include "agent/compact/record.h"

enum packing {
	PACKS_A_STREAM, /* describes each thing once between two keys */
	PACKS_WINDOWS,  /* starts each window with a key, and describes all in every row */
};

/* Gets one frame, with its newline, of at most STREAM_MAX_LINE bytes. */
typedef void packer_emitter(void *context, const char *line, size_t size);

struct packer;

/* Whether this build has CONFIG_COMPACT. Without it, packer_new() returns NULL. */
extern const bool packer_is_built;

/* Returns NULL if memory is short. */
struct packer *packer_new(enum packing packing, packer_emitter *emit, void *context);

/* Takes NULL. */
void packer_free(struct packer *packer);

/* Where the rows go. The end of a window emits its last frame. */
struct window_consumer *packer_input(struct packer *packer);

/* Emits the open frame, if there is one. */
void packer_flush(struct packer *packer);

/*
 * Says that the reader will not have the frames so far, as in a new file. The rest of an open
 * window is dropped.
 */
void packer_restart(struct packer *packer);

/* Says that the next rows are another decoder's, whose generations may repeat the last one's. */
void packer_change_decoder(struct packer *packer);

#endif
