/* The host's copies of the board's files, with their symbols and DWARF. A file is used if it has
 * the build ID or the fingerprint that ran, or if the debug link of such a file has its CRC. */
#ifndef AGENT_HOST_SYMBOLS_BINARIES_H
#define AGENT_HOST_SYMBOLS_BINARIES_H

#include "agent/cli/settings.h"
#include "agent/host/symbols/debug_info.h"
#include "agent/profile/profile.h"
#include "decode/image/search.h"
#include "decode/image/symbols.h"

/* Beyond this many files, the file that was used longest ago is closed. */
enum { BINARIES_MAX_OPEN = 256 };

struct binary {
	uint64_t image, last_used;
	int fd; /* of the file with the best symbols; -1 if none was found */
	struct elf_file elf;
	struct elf_file code; /* of a file that has the code too; zero if none was met */
	struct symbols symbols;
	char *strings; /* all of the symbols' names, once binary_linker_name() has needed them */
	struct debug_info *debug_info;
	bool has_sought_debug_info;
	struct error problem; /* why none was found, or none with symbols */
	struct error
		doubt; /* why the one that was found may be another build; its text may be "" */
};

struct binaries {
	struct image_search search;
	const char *named_file; /* optional: tried first, for an image with its build ID */
	void (*warn)(
		const char *text); /* optional: told why an image's lines are missing or unsure */
	struct binary *items;
	size_t count;
	uint64_t clock;
};

/* Fails if a folder that the settings name is missing. They must outlive it. */
int binaries_init(struct binaries *binaries, const struct decode_settings *settings,
		  struct error *error);

/* Closes every file. The struct may be all zero. */
void binaries_fini(struct binaries *binaries);

/* Never NULL. The result, and that of the next function, lasts until another image is sought. */
struct binary *binaries_find(struct binaries *binaries, const char *path,
			     const struct build_id *build_id);

/* Returns NULL if there is none. */
struct debug_info *binaries_debug_info(struct binaries *binaries, const struct image_info *image);

/* Returns a descriptor, for the caller to close, of a file that has the image's code; or -1. */
int binaries_open_code(const struct binaries *binaries, const struct image_info *image,
		       struct elf_file *elf, struct error *error);

/* The last symbol, if it has no size, ends with the code: constants may follow in its segment. */
uint64_t binary_symbol_end(const struct binary *binary, const struct symbol_match *match);

/* Writes the demangled name; "" if the match is between symbols. */
void binary_symbol_name(const struct binary *binary, const struct symbol_match *match,
			char name[NAME_MAX_BYTES]);

/* The name as the linker spells it, or "". It lasts as long as the binary. */
const char *binary_linker_name(struct binary *binary, const struct symbol *symbol);

/* Whether the host's file at `path` has this build ID or fingerprint. */
bool binary_has_build_id(const char *path, const struct build_id *build_id);

#endif
