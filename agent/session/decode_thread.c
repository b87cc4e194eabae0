#include "agent/session/decode_thread.h"

#include "agent/cli/command.h"
#include "agent/cli/progress.h"
#include "agent/session/live_sampler.h"
#include "decode/base/clock.h"

/* A capture without time has windows of this much trace. */
#define WINDOW_BYTES (4 * MIB)

enum { MAX_WAIT_MS = 50 };

/*
 * Each mark closes a window, so a flood of them is slowed to 50 a second after the first 200. A
 * request for an incident counts as ten.
 */
enum { MARK_COST_MS = 20, TRIGGER_COST_MS = 200, MARK_BURST_MS = 4000 };

static struct window_start measure(const struct decode_thread *thread)
{
	return (struct window_start){
		.bytes = thread->pipeline.bytes,
		.time = thread->source->is_live ? monotonic_ns() : thread->capture_time,
		.traced_ns = thread->source->traced_ns,
		.free_ns = thread->source->free_ns,
		.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
	};
}

/* The publisher may be behind, on the decoder's second thread, until decoder_wait(). */
static void close_window(struct decode_thread *thread)
{
	decoder_flush(thread->pipeline.decoder);

	struct window_start end = measure(thread), *start = &thread->start;
	struct window_row window = { .duration_ns = end.time - min64(end.time, start->time),
				     .is_live = thread->source->is_live,
				     .end_time_ms = clock_ns(CLOCK_REALTIME) / NS_PER_MS,
				     .agent_cpu_ns = end.cpu_ns - start->cpu_ns };

	window.traced_ns = min64(window.duration_ns, end.traced_ns - start->traced_ns);
	decoder_send(thread->pipeline.decoder,
		     &(struct row){ .type = ROW_WINDOW, .window = window });
	*start = end;
}

/* A window has one weight, so it closes whenever the source changes its rate. */
static void on_stretch_end(void *context)
{
	close_window(context);
}

/* Closes the window, and first lets the source end its stretch there. */
static void end_window(struct decode_thread *thread)
{
	decoder_wait(thread->pipeline.decoder);

	uint64_t number = thread->publisher->detail.window;

	if (thread->source->ops->end_stretch)
		thread->source->ops->end_stretch(thread->source);
	if (thread->publisher->detail.window == number)
		close_window(thread);
	decoder_wait(thread->pipeline.decoder);
}

static bool should_stop(const struct decode_thread *thread)
{
	/* A live run goes on without its recording, for the sake of the program that it traces. */
	return thread->feed->requests.is_stopping || monotonic_ns() >= thread->deadline ||
	       (thread->publisher->recording.has_failed && !thread->source->is_live);
}

static bool on_batch(void *context, size_t bytes)
{
	struct decode_thread *thread = context;

	(void)bytes;
	if (thread->source->is_live)
		return true;
	if (!thread->capture_time && thread->pipeline.bytes - thread->start.bytes >= WINDOW_BYTES)
		close_window(thread);
	/* A pipe is drained like a live source, but the rest of a file can wait for another run. */
	thread->has_skipped_trace |= thread->source->bytes_total && should_stop(thread);
	return !thread->has_skipped_trace;
}

static void on_event(void *context, const struct event *event)
{
	struct decode_thread *thread = context;

	thread->has_stretches |= event->type == EVENT_COVERAGE && event->coverage.ends_stretch;
	if (event->type != EVENT_CHUNK)
		return;
	live_sampler_update(&thread->sampler, thread->pipeline.decoder, thread->feed);
	if (thread->source->is_live || !event->chunk.is_timed)
		return;
	if (!thread->capture_time)
		thread->start.time = event->time;
	else if (!thread->has_stretches &&
		 event->time >= thread->start.time + thread->settings->window_ns)
		close_window(thread);
	thread->capture_time = max64(thread->capture_time, event->time);
}

static int make_decoder(struct decode_thread *thread, struct error *error)
{
	struct pipeline_plan plan = { .consumer = &thread->publisher->consumer,
				      .memory_percent = DECODER_MEMORY,
				      .wants_paths = true,
				      .wants_full_paths = true,
				      .on_event = on_event,
				      .on_batch = on_batch,
				      .end_stretch = on_stretch_end,
				      .context = thread };

	return pipeline_init(&thread->pipeline, thread->source, thread->decode, &plan, error);
}

int decode_thread_init(struct decode_thread *thread, struct source *source,
		       struct publisher *publisher, const struct decode_settings *decode,
		       const struct serve_settings *serve, struct error *error)
{
	*thread = (struct decode_thread){ .publisher = publisher,
					  .source = source,
					  .decode = decode,
					  .settings = serve,
					  .may_rest = source->can_restart && serve->waits &&
						      !serve->output && !serve->streams_summaries &&
						      !serve->duration_ns };
	if (serve->window_ns < 10 * NS_PER_MS)
		return fail(error, "--window must be at least 10ms");
	return make_decoder(thread, error);
}

void decode_thread_fini(struct decode_thread *thread)
{
	pipeline_fini(&thread->pipeline);
	live_sampler_free(thread->sampler);
	thread->sampler = NULL;
}

static int take_marks(struct decode_thread *thread)
{
	struct source *source = thread->source;
	struct mark_request mark;

	while (allowance_is_left(&thread->marks, MARK_BURST_MS) &&
	       requests_take_mark(&thread->feed->requests, &mark)) {
		allowance_spend(&thread->marks, MARK_COST_MS);
		if (source->ops->drain && source->ops->drain(source, &thread->error))
			return -1;
		event_consumer_coverage(&thread->pipeline.consumer,
					&(struct coverage){ .test_command = mark.ended });
		end_window(thread);
		if (source->ops->begin_test)
			source->ops->begin_test(source);
		publisher_mark(thread->publisher, mark.label);
		thread->feed->requests.marks_applied++;
		feed_wake(thread->feed);
	}
	return 0;
}

static int take_trigger(struct decode_thread *thread)
{
	struct source *source = thread->source;

	if (!allowance_is_left(&thread->marks, MARK_BURST_MS) ||
	    !atomic_exchange(&thread->feed->requests.wants_incident, false))
		return 0;
	allowance_spend(&thread->marks, TRIGGER_COST_MS);
	decoder_wait(thread->pipeline.decoder);

	uint64_t before = thread->publisher->incidents;
	/* A capture has no trigger of its own, and its pipe may still hold the trace. */
	int (*catch_up)(struct source *, struct error *) =
		source->ops->trigger ? source->ops->trigger : source->ops->drain;

	if (catch_up && catch_up(source, &thread->error))
		return -1;
	if (!source->ops->trigger)
		pipeline_request_incident(&thread->pipeline);
	end_window(thread);
	publisher_answer_trigger(thread->publisher, thread->publisher->incidents - before);
	return 0;
}

/* A window's length is in the target's time, so that holding the target makes no more of them. */
static uint64_t window_age(const struct decode_thread *thread)
{
	return thread->source->holds_target ? thread->source->free_ns - thread->start.free_ns
					    : monotonic_ns() - thread->start.time;
}

/* Closes a live window that is due. Returns how long the source may wait before the next is. */
static unsigned keep_time(struct decode_thread *thread)
{
	uint64_t length = thread->settings->window_ns;

	if (!thread->source->is_live)
		return MAX_WAIT_MS;
	if (window_age(thread) >= length)
		end_window(thread);

	uint64_t left = min64(length - min64(length, window_age(thread)),
			      thread->deadline - min64(thread->deadline, monotonic_ns()));

	return (unsigned)min64(MAX_WAIT_MS, left / NS_PER_MS + 1);
}

static int run_source(struct decode_thread *thread)
{
	struct source *source = thread->source;
	enum source_state state = SOURCE_RUNNING;
	uint64_t duration = thread->settings->duration_ns;
	struct error stop_error;

	thread->start = measure(thread);
	if (source->ops->start(source, &thread->pipeline.consumer, &thread->error))
		return -1;
	thread->has_started = true;
	/* Neither the time nor the CPU time of setting up is the first window's. */
	thread->start.traced_ns = source->traced_ns;
	thread->start.free_ns = source->free_ns;
	thread->start.time = measure(thread).time;
	thread->start.cpu_ns = measure(thread).cpu_ns;
	thread->deadline = duration ? monotonic_ns() + min64(duration, INT64_MAX) : UINT64_MAX;
	while (state == SOURCE_RUNNING && !should_stop(thread) && thread->feed->requests.is_started)
		state = take_marks(thread) || take_trigger(thread)
				? SOURCE_FAILED
				: source->ops->step(source, keep_time(thread), &thread->error);
	thread->is_resting = state == SOURCE_RUNNING && !should_stop(thread);
	/* A client that comes back, and resumes, must learn that the target ran on untraced. */
	if (thread->is_resting)
		event_consumer_coverage(&thread->pipeline.consumer,
					&(struct coverage){ .shortfalls = SHORTFALL_SAMPLED });
	if (state == SOURCE_RUNNING && !source->is_live && source->ops->drain)
		source->ops->drain(source, &stop_error);
	if (source->bytes_total && should_stop(thread))
		event_consumer_warn(&thread->pipeline.consumer, ERROR_CUT_OFF,
				    "stopped early, so the capture may not be decoded whole");
	if (!source->is_live && (state == SOURCE_RUNNING || thread->has_skipped_trace))
		event_consumer_coverage(
			&thread->pipeline.consumer,
			&(struct coverage){ .shortfalls = SHORTFALL_STOPPED_EARLY });
	if (source->ops->stop && source->ops->stop(source, &stop_error) && state != SOURCE_FAILED) {
		thread->error = stop_error;
		state = SOURCE_FAILED;
	}
	thread->start.time += source->closing_ns;
	if (state != SOURCE_FAILED || thread->pipeline.bytes)
		close_window(thread);
	return state == SOURCE_FAILED ? -1 : 0;
}

/* Traces whenever a client wants the stream, until the end. */
static int run_while_wanted(struct decode_thread *thread)
{
	while (requests_await_start(&thread->feed->requests)) {
		thread->is_resting = false;

		int result = run_source(thread);

		if (result && thread->may_rest && thread->error.code == ERROR_BUSY) {
			log_warning(thread->error.text);
			requests_refuse(&thread->feed->requests, &thread->error);
			feed_wake(thread->feed);
		} else if (result || !thread->is_resting) {
			return result;
		}
		/* What the decoder knows of processes goes stale while no sideband is read. */
		decode_thread_fini(thread);
		publisher_change_decoder(thread->publisher);
		if (make_decoder(thread, &thread->error))
			return -1;
	}
	return 0;
}

void *decode_thread_run(void *argument)
{
	struct decode_thread *thread = argument;

	thread->feed = thread->publisher->feed;
	thread->deadline = UINT64_MAX;
	thread->has_failed = run_while_wanted(thread);
	if (thread->pipeline.decoder) {
		decoder_flush(thread->pipeline.decoder);
		decoder_wait(thread->pipeline.decoder);
	}
	progress_hide();
	publisher_end(thread->publisher, thread->has_failed ? thread->error.text : NULL);
	feed_close(thread->feed);
	return NULL;
}
