#include "decode/base/helper.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"

enum { CACHE_LINE = 64, ALIGNMENT = 8, BATCH_BYTES = HELPER_MAX_JOB + 2 * CACHE_LINE };

/* Most waits are shorter than this, and so shorter than it takes to wake a thread. */
enum { SPIN_NS = 100000 };

struct job {
	_Alignas(ALIGNMENT) helper_job *run; /* NULL after a batch's last */
	size_t size;
};

/* A number that one thread raises, and the other may wait for. It has a cache line to itself. */
struct progress {
	_Alignas(CACHE_LINE) atomic_uint count;
	atomic_bool has_sleeper;
};

struct helper {
	struct progress handed, done; /* batches */
	_Alignas(CACHE_LINE) char *batches;
	unsigned batch_count; /* a power of two */
	bool is_ending;       /* the helper's own */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	_Alignas(CACHE_LINE) size_t used; /* of the batch that is being filled */
};

static void advance(struct helper *helper, struct progress *progress)
{
	progress->count++;
	if (!progress->has_sleeper)
		return;
	pthread_mutex_lock(&helper->lock);
	pthread_cond_broadcast(&helper->changed);
	pthread_mutex_unlock(&helper->lock);
}

static bool has_reached(const struct progress *progress, unsigned count)
{
	return (int)(progress->count - count) >= 0;
}

static void await(struct helper *helper, struct progress *progress, unsigned count)
{
	if (has_reached(progress, count))
		return;
	for (uint64_t end = monotonic_ns() + SPIN_NS; monotonic_ns() < end;)
		if (has_reached(progress, count))
			return;
	pthread_mutex_lock(&helper->lock);
	progress->has_sleeper = true;
	while (!has_reached(progress, count))
		pthread_cond_wait(&helper->changed, &helper->lock);
	progress->has_sleeper = false;
	pthread_mutex_unlock(&helper->lock);
}

static struct job *job_at(const struct helper *helper, unsigned batch, size_t offset)
{
	return (void *)(helper->batches + (size_t)(batch % helper->batch_count) * BATCH_BYTES +
			offset);
}

static void *work(void *argument)
{
	struct helper *helper = argument;

	for (unsigned batch = 0; !helper->is_ending; batch++) {
		await(helper, &helper->handed, batch + 1);
		for (struct job *job = job_at(helper, batch, 0); job->run;
		     job = (void *)((char *)job + job->size))
			job->run(job + 1);
		advance(helper, &helper->done);
	}
	return NULL;
}

struct helper *helper_new(size_t bytes)
{
	struct helper *helper = aligned_alloc(CACHE_LINE, sizeof(*helper));
	unsigned count = 2;
	sigset_t all, before;

	if (!helper)
		return NULL;
	while (count <= bytes / BATCH_BYTES / 2)
		count *= 2;
	*helper = (struct helper){ .batches = malloc((size_t)count * BATCH_BYTES),
				   .batch_count = count,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool has_failed = !helper->batches || pthread_create(&helper->thread, NULL, work, helper);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!has_failed)
		return helper;
	free(helper->batches);
	free(helper);
	return NULL;
}

static void end(void *bytes)
{
	(*(struct helper **)bytes)->is_ending = true;
}

void helper_free(struct helper *helper)
{
	if (!helper)
		return;
	*(struct helper **)helper_add(helper, end, sizeof(struct helper *)) = helper;
	helper_hand_over(helper, 0);
	pthread_join(helper->thread, NULL);
	free(helper->batches);
	free(helper);
}

void helper_hand_over(struct helper *helper, size_t least)
{
	if (!helper->used || helper->used < least)
		return;
	job_at(helper, helper->handed.count, helper->used)->run = NULL;
	helper->used = 0;
	advance(helper, &helper->handed);
}

void *helper_add(struct helper *helper, helper_job *job, size_t size)
{
	assert(size <= HELPER_MAX_JOB);
	size = sizeof(struct job) + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (helper->used + size + sizeof(struct job) > BATCH_BYTES)
		helper_hand_over(helper, 0);
	if (!helper->used)
		await(helper, &helper->done, helper->handed.count + 1 - helper->batch_count);

	struct job *added = job_at(helper, helper->handed.count, helper->used);

	*added = (struct job){ job, size };
	helper->used += size;
	return added + 1;
}

bool helper_is_idle(const struct helper *helper)
{
	return has_reached(&helper->done, helper->handed.count);
}

void helper_wait(struct helper *helper)
{
	helper_hand_over(helper, 0);
	await(helper, &helper->done, helper->handed.count);
}

bool helper_is_calling(const struct helper *helper)
{
	return pthread_equal(pthread_self(), helper->thread);
}
