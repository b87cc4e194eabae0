/*
 * Finds the very file that a live process mapped: in its container, deleted or replaced, or the
 * vdso. A file is known by its inode, so a newer one at the same path is never taken for it.
 *
 * A short-lived process may be gone, and its file with it, before its trace is decoded. So the
 * newest mappings' files are held open for a few seconds.
 */
#ifndef PORTS_LINUX_SIDEBAND_MAPPED_FILES_H
#define PORTS_LINUX_SIDEBAND_MAPPED_FILES_H

#include "decode/image/search.h"

enum { HELD_FILES = 64 };

struct held_file {
	uint64_t key; /* zero if the slot is free */
	uint64_t since_ns;
	int fd;
};

struct mapped_files {
	struct image_opener base;
	struct held_file held[HELD_FILES]; /* the oldest makes way */
	unsigned next;
	int narrow_vdso; /* a copy of the 32-bit one, or -1 */
};

/* Makes `base` ready to call. The struct must not move afterwards. */
void mapped_files_init(struct mapped_files *files);

/* Closes the files that it holds. */
void mapped_files_fini(struct mapped_files *files);

/*
 * Holds the file of a mapping that was made at least `age_ns` before `now_ns`, and sets the
 * mapping's `modified_ns`.
 */
void mapped_files_hold(struct mapped_files *files, struct mapping_event *mapping, uint64_t now_ns,
		       uint64_t age_ns);

/* Copies the 32-bit vdso if this is it, since its process may be the only one that has it. */
void mapped_files_keep_vdso(struct mapped_files *files, const struct mapping_event *mapping);

/* Lets go of files whose time is up, so that their file systems can be unmounted. */
void mapped_files_expire(struct mapped_files *files, uint64_t now_ns);

#endif
