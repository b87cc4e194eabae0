/*
 * Mappings that take turns at one address within a chunk, as libraries do after dlclose(). Trace
 * without timestamps does not date a mapping, but it does show the system calls that make it.
 *
 * So a replacement waits until the code that it replaces has run, and the process then maps a file.
 * A turn is guessed, and counted as that, if the old code ran and no such call followed, or if the
 * last replacement's code runs on after one more. In a process that has not been seen to map a
 * file, a replacement holds from the chunk's start.
 */
#ifndef DECODE_TASK_REPLACEMENTS_H
#define DECODE_TASK_REPLACEMENTS_H

#include "decode/task/exec_context.h"

/* The steps in mapping a file. */
enum file_call { FILE_CALL_NONE, FILE_CALL_OPEN, FILE_CALL_MAP, FILE_CALL_CLOSE };

/* Whether a process has a replacement that was made after the earliest time that it may be at. */
static inline bool replacements_may_be_ahead(const struct exec_context *where)
{
	return where->process && where->process->replaced_time > where->not_before;
}

/* Whether replacements_note_call() has any use for the process's system calls. */
static inline bool replacements_want_calls(const struct exec_context *where)
{
	return replacements_may_be_ahead(where) || (where->process && !where->process->maps_files);
}

/* In these three, `exec_time` names the program that the process is running. */

/* The first replacement that the trace has yet to reach, or NULL. */
const struct mapping *replacements_next(const struct tasks *tasks, const struct exec_context *where,
					uint64_t exec_time);

/* The process runs code at `address`, which was found in `mapping`. */
void replacements_note_run(struct tasks *tasks, const struct exec_context *where,
			   uint64_t exec_time, const struct mapping *mapping, uint64_t address);

/* The process makes a system call. Returns whether code that has been found must be found again. */
bool replacements_note_call(struct tasks *tasks, const struct exec_context *where,
			    uint64_t exec_time, enum file_call call);

#endif
