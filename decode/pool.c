#include "decode/pool.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "decode/count/counters.h"
#include "decode/model/diagnostics.h"

enum { QUEUE_SLOTS = 256 };

struct slot {
	struct event event;
	bool is_flush;
	bool is_claimed;
	char text[NAME_MAX_BYTES + 1], anchor[32];
};

struct job {
	struct pool *pool;
	struct decoder *decoder;
	pthread_t thread;
	bool is_running;
	uint64_t done; /* slots */
};

struct pool {
	struct row_consumer shared_consumer;
	struct diagnostics warnings; /* so that one given by several jobs is passed on once */
	struct decoder_settings settings;
	pthread_mutex_t lock, consumer_lock;
	pthread_cond_t has_work, has_room;
	struct slot *slots;
	uint64_t queued;
	bool is_closing;
	unsigned count;
	struct job jobs[];
};

static void put_shared(struct row_consumer *consumer, const struct row *row)
{
	struct pool *pool = CONTAINER_OF(consumer, struct pool, shared_consumer);

	pthread_mutex_lock(&pool->consumer_lock);
	if (row->type == ROW_WARNING)
		diagnostics_warn(&pool->warnings, row->warning.code, "%s", row->warning.text);
	else
		pool->warnings.consumer->put(pool->warnings.consumer, row);
	pthread_mutex_unlock(&pool->consumer_lock);
}

static bool is_for_one_job(const struct event *event)
{
	return event->type == EVENT_CHUNK || event->type == EVENT_LOSS ||
	       event->type == EVENT_WARNING || event->type == EVENT_COVERAGE;
}

static void *work(void *argument)
{
	struct job *job = argument;
	struct pool *pool = job->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->is_closing) {
		if (job->done == pool->queued) {
			pthread_cond_wait(&pool->has_work, &pool->lock);
			continue;
		}

		struct slot *slot = &pool->slots[job->done % QUEUE_SLOTS];
		bool is_mine = !slot->is_claimed;

		slot->is_claimed = is_for_one_job(&slot->event);
		pthread_mutex_unlock(&pool->lock);
		if (slot->is_flush)
			decoder_flush(job->decoder);
		else if (is_mine)
			decoder_deliver(job->decoder, &slot->event);
		pthread_mutex_lock(&pool->lock);
		job->done++;
		if (job->done == pool->queued || pool->queued - job->done == QUEUE_SLOTS / 2)
			pthread_cond_signal(&pool->has_room);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static int start_jobs(struct pool *pool, struct error *error)
{
	struct decoder_settings settings = pool->settings;

	settings.memory /= pool->count;
	settings.on_batch = NULL;
	pool->slots = calloc(QUEUE_SLOTS, sizeof(struct slot));
	for (unsigned i = 0; i < pool->count; i++) {
		struct job *job = &pool->jobs[i];

		settings.index_base = i << POSITION_BITS;
		job->pool = pool;
		job->decoder = decoder_new(&settings, &pool->shared_consumer, error);
		if (!job->decoder)
			return -1;
		job->is_running = pool->slots && !pthread_create(&job->thread, NULL, work, job);
		if (!job->is_running)
			return fail_as(error, ERROR_NO_THREADS, "cannot start %u threads",
				       pool->count);
	}
	return 0;
}

struct pool *pool_new(const struct decoder_settings *settings, unsigned jobs,
		      struct row_consumer *consumer, struct error *error)
{
	/* Call stacks carry over from each chunk to the next, so one decoder must see them all. */
	if (settings->wants_paths)
		jobs = 1;

	struct pool *pool = calloc(1, sizeof(*pool) + jobs * sizeof(struct job));

	if (!pool) {
		error_set(error, "out of memory");
		return NULL;
	}
	*pool = (struct pool){ .shared_consumer.put = put_shared,
			       .warnings.consumer = consumer,
			       .settings = *settings,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .consumer_lock = PTHREAD_MUTEX_INITIALIZER,
			       .has_work = PTHREAD_COND_INITIALIZER,
			       .has_room = PTHREAD_COND_INITIALIZER,
			       .count = jobs };
	if (jobs == 1 ? !!(pool->jobs[0].decoder = decoder_new(settings, consumer, error))
		      : !start_jobs(pool, error))
		return pool;
	pool_free(pool);
	return NULL;
}

void pool_free(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 0; i < pool->count; i++) {
		if (pool->jobs[i].is_running)
			pthread_join(pool->jobs[i].thread, NULL);
		decoder_free(pool->jobs[i].decoder);
	}
	free(pool->slots);
	free(pool);
}

struct decoder *pool_sole_decoder(const struct pool *pool)
{
	return pool->count == 1 ? pool->jobs[0].decoder : NULL;
}

/* Waits until no job is more than `slots` behind. */
static void wait_for_jobs(struct pool *pool, uint64_t slots)
{
	pthread_mutex_lock(&pool->lock);
	for (unsigned i = 0; i < pool->count; i++)
		while (pool->queued - pool->jobs[i].done > slots)
			pthread_cond_wait(&pool->has_room, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

static void enqueue(struct pool *pool, const struct event *event, bool is_flush)
{
	/* Once each half lap, so that the slots of the next half are free. */
	if (pool->queued % (QUEUE_SLOTS / 2) == 0)
		wait_for_jobs(pool, QUEUE_SLOTS / 2);

	struct slot *slot = &pool->slots[pool->queued % QUEUE_SLOTS];

	slot->event = *event;
	slot->is_flush = is_flush;
	slot->is_claimed = false;
	if (event->type == EVENT_WARNING) {
		snprintf(slot->text, sizeof(slot->text), "%s", event->warning.text);
		slot->event.warning.text = slot->text;
	} else if (event->type == EVENT_MAPPING) {
		snprintf(slot->text, sizeof(slot->text), "%s", event->mapping.path);
		snprintf(slot->anchor, sizeof(slot->anchor), "%s",
			 event->mapping.anchor ? event->mapping.anchor : "");
		slot->event.mapping.path = slot->text;
		slot->event.mapping.anchor = slot->anchor;
	}
	pthread_mutex_lock(&pool->lock);
	pool->queued++;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
}

void pool_deliver(struct pool *pool, const struct event *event)
{
	bool is_chunk = event->type == EVENT_CHUNK;

	if (pool->count == 1) {
		decoder_deliver(pool->jobs[0].decoder, event);
		return;
	}
	enqueue(pool, event, false);
	if (event->type == EVENT_BARRIER || (is_chunk && !event->chunk.outlives_delivery))
		wait_for_jobs(pool, 0);
	if (is_chunk && pool->settings.on_batch)
		pool->settings.on_batch(pool->settings.context,
					min_size(SIZE_MAX, event->chunk.size));
}

void pool_flush(struct pool *pool)
{
	if (pool->count == 1) {
		decoder_flush(pool->jobs[0].decoder);
		return;
	}
	enqueue(pool, &(struct event){ .type = EVENT_BARRIER }, true);
	wait_for_jobs(pool, 0);
}
