/* Source lines and inlined frames from one file's DWARF. Strings last until it is closed. */
#ifndef AGENT_HOST_SYMBOLS_DEBUG_INFO_H
#define AGENT_HOST_SYMBOLS_DEBUG_INFO_H

#include "agent/host/symbols/function_copies.h"
#include "decode/image/elf_file.h"
#include "decode/image/search.h"

enum { SOURCE_MAX_FRAMES = 32 };

struct debug_info;

/*
 * `elf` describes the file at `path`. Returns NULL if that has no DWARF that can be read. `problem`
 * is set if it has some, of which all or a part cannot be used.
 */
struct debug_info *debug_info_open(const char *path, const struct elf_file *elf,
				   const struct image_search *search, struct error *problem);

/* Frees the information and closes its file. Also takes NULL. */
void debug_info_close(struct debug_info *info);

/*
 * Gives the line of the instruction at `address`, then the call of each inlined function around it,
 * outwards. Returns how many frames there are: 0 if the address is unknown, or `info` is NULL.
 */
size_t debug_info_frames(struct debug_info *info, uint64_t address,
			 struct source_frame frames[SOURCE_MAX_FRAMES]);

/* Finds where the function around `address` is declared. `info` may be NULL. */
bool debug_info_function(struct debug_info *info, uint64_t address, struct source_frame *frame);

enum place_kind {
	PLACE_ENTRY,     /* of a copy of a function, with its declaration */
	PLACE_OPENING,   /* the first statement at such an entry */
	PLACE_STATEMENT, /* any other */
	PLACE_FOLDED,    /* the first line of code whose instructions other source has too */
};

struct source_place {
	enum place_kind kind;
	uint64_t address;
	struct source_frame frame;
	/*
	 * The copy of the function that has the line. A statement that the optimiser has moved out
	 * of its own copy has the body that it is in. NULL if the DWARF describes no function here.
	 */
	const struct function_copy *copy;
};

/*
 * Visits all of the linked code once, each stretch in order of address. Folded code has only its
 * PLACE_FOLDED. Fails if some DWARF is damaged or memory is short, after visiting the rest.
 */
typedef void source_visitor(void *context, const struct source_place *place);
int debug_info_visit(struct debug_info *info, source_visitor *visit, void *context);

/* Whether the last debug_info_visit() found the code at this address to be folded. */
bool debug_info_is_folded(struct debug_info *info, uint64_t address);

/* Writes the demangled name, and returns `text`. */
const char *source_function(const struct source_frame *frame, char text[NAME_MAX_BYTES]);

#endif
