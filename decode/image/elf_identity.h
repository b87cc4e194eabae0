/*
 * Tells one build of a file from another where there is no build ID.
 *
 * A fingerprint has the size of the code in its upper half, and a CRC-32 of the code and its
 * address in the lower. Stripping a file or changing its run path leaves it as it is. The code is
 * .text, or in a file without sections the first executable segment. docs/protocol.md has the exact
 * rule.
 */
#ifndef DECODE_IMAGE_ELF_IDENTITY_H
#define DECODE_IMAGE_ELF_IDENTITY_H

#include "decode/image/elf_file.h"

/* The build ID, or else the stand-in with the fingerprint, for which it reads up to 16 MiB. */
struct build_id elf_identify(struct open_elf file);

/* Whether the file holds the code that has this fingerprint. */
bool elf_has_fingerprint(struct open_elf file, uint64_t fingerprint);

/* Whether all of the file open as `fd` has the CRC that the .gnu_debuglink of `from` gives. */
bool elf_is_linked_from(int fd, const struct elf_file *from);

#endif
