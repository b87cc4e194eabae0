#include "agent/session/driver.h"

#include "agent/cli/progress.h"
#include "agent/samples/live_sampler.h"
#include "decode/base/clock.h"

/* A capture without time has windows of this much trace. */
#define WINDOW_BYTES (4 * MIB)

enum { MAX_WAIT_MS = 50 };

static struct window_start measure(const struct driver *driver)
{
	return (struct window_start){
		.bytes = driver->pipeline.bytes,
		.time = driver->source->is_live ? monotonic_ns() : driver->capture_time,
		.traced_ns = driver->source->traced_ns,
		.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
	};
}

static void close_window(struct driver *driver)
{
	pool_flush(driver->pipeline.pool);

	struct window_start end = measure(driver), *start = &driver->start;
	struct window_row window = { .duration_ns = end.time - min64(end.time, start->time),
				     .is_live = driver->source->is_live,
				     .agent_cpu_ns = end.cpu_ns - start->cpu_ns };

	window.traced_ns = min64(window.duration_ns, end.traced_ns - start->traced_ns);
	publisher_close_window(driver->publisher, &window);
	*start = end;
}

static bool should_stop(const struct driver *driver)
{
	/* A live run goes on without its recording, for the sake of the program that it traces. */
	return driver->feed->is_stopping || monotonic_ns() >= driver->deadline ||
	       (driver->publisher->has_failed && !driver->source->is_live);
}

static bool on_batch(void *context, size_t bytes)
{
	struct driver *driver = context;

	(void)bytes;
	if (driver->source->is_live)
		return true;
	if (!driver->capture_time && driver->pipeline.bytes - driver->start.bytes >= WINDOW_BYTES)
		close_window(driver);
	/* A pipe is drained like a live source, but the rest of a file can wait for another run. */
	return !driver->source->bytes_total || !should_stop(driver);
}

static void on_event(void *context, const struct event *event)
{
	struct driver *driver = context;

	if (event->type != EVENT_CHUNK)
		return;
#ifdef CONFIG_SAMPLES
	live_sampler_update(&driver->sampler, pool_sole_decoder(driver->pipeline.pool),
			    driver->feed);
#endif
	if (driver->source->is_live || !event->chunk.is_timed)
		return;
	if (!driver->capture_time)
		driver->start.time = event->time;
	else if (event->time >= driver->start.time + driver->settings->window_ns)
		close_window(driver);
	driver->capture_time = max64(driver->capture_time, event->time);
}

int driver_init(struct driver *driver, struct source *source, struct publisher *publisher,
		const struct decode_settings *decode, const struct serve_settings *serve,
		struct error *error)
{
	struct pipeline_plan plan = { .consumer = &publisher->consumer,
				      .memory_percent = DRIVER_MEMORY,
				      .wants_paths = true,
				      .on_event = on_event,
				      .on_batch = on_batch,
				      .context = driver };

	*driver = (struct driver){ .publisher = publisher, .source = source, .settings = serve };
	if (serve->window_ns < 10 * NS_PER_MS)
		return fail(error, "--window must be at least 10ms");
	return pipeline_init(&driver->pipeline, source, decode, &plan, error);
}

void driver_fini(struct driver *driver)
{
	pipeline_fini(&driver->pipeline);
#ifdef CONFIG_SAMPLES
	live_sampler_free(driver->sampler);
#endif
}

static int take_marks(struct driver *driver)
{
	struct source *source = driver->source;
	char label[MARK_MAX_BYTES + 1];

	while (feed_take_mark(driver->feed, label)) {
		if (source->ops->drain && source->ops->drain(source, &driver->error))
			return -1;
		close_window(driver);
		publisher_mark(driver->publisher, label);
	}
	return 0;
}

/* Closes a live window that is due. Returns how long the source may wait before the next is. */
static unsigned keep_time(struct driver *driver)
{
	uint64_t length = driver->settings->window_ns;

	if (!driver->source->is_live)
		return MAX_WAIT_MS;
	if (monotonic_ns() - driver->start.time >= length)
		close_window(driver);

	uint64_t due = min64(driver->start.time + length, driver->deadline);

	return (unsigned)min64(MAX_WAIT_MS, (due - min64(due, monotonic_ns())) / NS_PER_MS + 1);
}

static int run_source(struct driver *driver)
{
	struct source *source = driver->source;
	enum source_state state = SOURCE_RUNNING;
	uint64_t duration = driver->settings->duration_ns;
	struct error stop_error;

	driver->start = measure(driver);
	if (source->ops->start(source, &driver->pipeline.consumer, &driver->error))
		return -1;
	driver->has_started = true;
	driver->start.time = measure(driver).time;
	driver->deadline = duration ? monotonic_ns() + min64(duration, INT64_MAX) : UINT64_MAX;
	while (state == SOURCE_RUNNING && !should_stop(driver))
		state = take_marks(driver)
				? SOURCE_FAILED
				: source->ops->step(source, keep_time(driver), &driver->error);
	if (state == SOURCE_RUNNING && !source->is_live && source->ops->drain)
		source->ops->drain(source, &stop_error);
	if (source->bytes_total && should_stop(driver))
		event_consumer_warn(&driver->pipeline.consumer,
				    "stopped early, so the capture may not be decoded whole");
	if (source->ops->stop && source->ops->stop(source, &stop_error) && state != SOURCE_FAILED) {
		driver->error = stop_error;
		state = SOURCE_FAILED;
	}
	if (state != SOURCE_FAILED || driver->pipeline.bytes)
		close_window(driver);
	return state == SOURCE_FAILED ? -1 : 0;
}

void *driver_run(void *argument)
{
	struct driver *driver = argument;

	driver->feed = driver->publisher->feed;
	driver->deadline = UINT64_MAX;
	driver->has_failed = feed_await_start(driver->feed) && run_source(driver);
	pool_flush(driver->pipeline.pool);
	progress_hide();
	publisher_end(driver->publisher, driver->has_failed ? driver->error.text : NULL);
	feed_close(driver->feed);
	return NULL;
}
