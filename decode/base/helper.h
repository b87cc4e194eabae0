/*
 * A second thread that does jobs for one owner, in the order in which they were given. A job is a
 * function and some bytes, which are copied into a ring of fixed size. The owner waits only when
 * that is full, or when it asks to.
 */
#ifndef DECODE_BASE_HELPER_H
#define DECODE_BASE_HELPER_H

#include <stdbool.h>
#include <stddef.h>

enum { HELPER_MAX_JOB = 20 << 10 };

struct helper;

/* `bytes` are the job's own, aligned to eight. */
typedef void helper_job(void *bytes);

/* Starts the thread, which takes no signals, with a ring of about `bytes`. NULL on failure. */
struct helper *helper_new(size_t bytes);

/* Waits for all jobs, and ends the thread. Takes NULL. */
void helper_free(struct helper *helper);

/* Adds a job, and returns room for its `size` bytes, which the owner fills before its next call. */
void *helper_add(struct helper *helper, helper_job *job, size_t size);

/* Jobs are handed over in batches. This hands over those so far, if they have `least` bytes. */
void helper_hand_over(struct helper *helper, size_t least);

/* Whether every job that was handed over is done. */
bool helper_is_idle(const struct helper *helper);

/* Returns when all jobs are done, and all that they wrote can be read. */
void helper_wait(struct helper *helper);

/* Whether the caller is a job. Any thread may ask. */
bool helper_is_calling(const struct helper *helper);

#endif
