/*
 * Turns run-time addresses into places in images, for one CPU.
 *
 * Sideband runs ahead of trace, so a process may already have mappings that the trace has not
 * reached, and may have called exec. What is known about the trace's time picks among them.
 */
#ifndef DECODE_TASK_ADDRESS_SPACE_H
#define DECODE_TASK_ADDRESS_SPACE_H

#include "decode/task/replacements.h"

/* Run-time addresses from `start` for `size` bytes are `image`'s own plus `bias`. */
struct region {
	uint64_t start, size, bias;
	uint32_t image;
};

/* Hands out tags: numbers that stand for a mapping set, so that a cache's key can be short. */
struct tags {
	uint32_t next;
	uint32_t floor; /* tags up to this one have lapsed */
};

enum { TAG_BITS = 20, REGIONS_CACHED = 4 };

struct address_space {
	struct tasks *tasks;
	struct tags *tags;
	int32_t cpu;
	struct exec_context where;
	struct mapping_set mapping_set;
	uint32_t tag; /* 0 if tags have run out */
	struct region recent[REGIONS_CACHED];
	unsigned next_recent;
};

/* Makes every tag lapse, as it must when the kernel's mappings change. */
void tags_lapse(struct tags *tags);

/* Returns true if tags start again from one, which voids caches. Call it between chunks. */
bool tags_recycle(struct tags *tags, struct tasks *tasks);

/*
 * Says where and when the CPU runs from now on. It picks the mappings in force, and sets `tag`.
 * `where->process` must stay in place until the next call or the end of the chunk.
 */
void address_space_enter(struct address_space *space, const struct exec_context *where);

/* Whether the mappings in force are the owner's last, so that no later time can change them. */
static inline bool address_space_is_settled(const struct address_space *space)
{
	const struct exec_context *where = &space->where;
	const struct task *owner = where->process ? where->process : &space->tasks->kernel;

	return where->not_before >= owner->latest.cutoff && !replacements_may_be_ahead(where);
}

/*
 * Returns the region with code at `address`, valid until the next call, or NULL. In that case
 * `*image` is the image that is mapped there but unusable, or 0 if nothing is.
 */
const struct region *address_space_find(struct address_space *space, uint64_t address,
					uint32_t *image);

/*
 * For trace without time, which resumes at `address`: if that is where the process's next program
 * starts, the exec has happened.
 */
void address_space_notice_exec(struct address_space *space, uint64_t address);

/*
 * The process runs user code at `address`. If only a later program of the process has a mapping
 * there, that exec has happened. Unlike address_space_find(), this opens no image.
 */
void address_space_reach(struct address_space *space, uint64_t address);

/* What code is at an address, the least telling first. */
enum landing { LANDING_NOWHERE, LANDING_IN_CODE, LANDING_AT_FUNCTION, LANDING_AT_PROGRAM };

/* Looks in all of a process's programs, or in the kernel. It changes no address space. */
enum landing address_space_landing(struct address_space *space, const struct task *owner,
				   uint64_t address);

/* The process makes that system call, which may bring a replacement into force. */
void address_space_note_call(struct address_space *space, enum file_call call);

/* Whether the program that `process` runs at this point of the trace is out of scope. */
bool address_space_runs_ignored_program(const struct address_space *space,
					const struct task *process);

#endif
