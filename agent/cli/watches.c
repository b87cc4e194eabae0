/* Turns --latency and --trigger into the functions that the decoder watches. */
#include "agent/cli/timing_options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "ports/text/number.h"

enum { SPANS_IN_AN_INCIDENT = 2000 };

#define WAKE_UP "wake-up"

const bool timing_is_built = true;

static bool is_watched(const struct timing_settings *settings, const char *function)
{
	for (unsigned i = 0; i < settings->watch_count; i++)
		if (!strcmp(settings->watches[i].function, function))
			return true;
	return false;
}

static int add_watch(struct timing_settings *settings, struct watch_request watch,
		     struct error *error)
{
	if (!*watch.function || strlen(watch.function) >= WATCH_NAME_SIZE - 1)
		return fail(error, "a function's name must have 1 to %d bytes",
			    WATCH_NAME_SIZE - 2);
	if (settings->watch_count == MAX_WATCHES)
		return fail(error, "at most %d functions can be watched", MAX_WATCHES);
	settings->watches[settings->watch_count++] = watch;
	return 0;
}

/* `length` is that of "wake-up" or "wake-up:THREAD", at the start of the trigger. */
static int add_wake_up(struct timing_options *options, struct timing_settings *settings,
		       struct watch_request watch, size_t length, struct error *error)
{
	const char *name = watch.trigger + strlen(WAKE_UP);

	length -= strlen(WAKE_UP);
	if (!watch.slow_ns || (length && *name != ':'))
		return fail(error, "expected " WAKE_UP ">TIME or " WAKE_UP ":THREAD>TIME");
	if (settings->wake_up.trigger)
		return fail(error, "there is one for wake-ups already");
	snprintf(options->thread, COMM_SIZE, "%.*s", (int)(length - !!length), name + 1);
	settings->wake_up = watch;
	settings->wake_up.function = options->thread;
	return 0;
}

/* A C++ name may have a ">" of its own, but never one with a number after it. */
static int add_trigger(struct timing_options *options, struct timing_settings *settings,
		       const char *text, struct error *error)
{
	const char *sign = strrchr(text, '>'), *time = sign ? sign + 1 + strspn(sign + 1, " ") : "";
	char *function = options->functions[settings->watch_count % MAX_WATCHES];
	struct watch_request watch = { .function = function, .trigger = text };
	bool has_time = isdigit((unsigned char)*time) || *time == '.';
	size_t length = has_time ? (size_t)(sign - text) : strlen(text);

	if (has_time && (!parse_duration(time, &watch.slow_ns) || !watch.slow_ns))
		return fail(error, "expected a time such as 100us or 2ms, not \"%s\"", time);
	while (length && text[length - 1] == ' ')
		length--;
	if (!strncmp(text, WAKE_UP, strlen(WAKE_UP)))
		return add_wake_up(options, settings, watch, length, error);
	snprintf(function, WATCH_NAME_SIZE, "%.*s", (int)length, text);
	if (settings->watch_count < MAX_WATCHES && is_watched(settings, function))
		return fail(error, "%s has a trigger already", function);
	return add_watch(settings, watch, error);
}

int timing_options_apply(struct timing_options *options, struct timing_settings *settings,
			 struct error *error)
{
	if (!options->max_incidents || options->max_incidents > MAX_INCIDENTS)
		return fail(error, "--max-incidents must be from 1 to %d", MAX_INCIDENTS);
	*settings = (struct timing_settings){ .triggers_on_request = options->triggers.count,
					      .max_incidents = (unsigned)options->max_incidents,
					      .max_spans = SPANS_IN_AN_INCIDENT,
					      .timestamp_hz = options->timestamp_hz };
	for (const char *const *text = options->triggers.items; *text; text++) {
		if (!strcmp(*text, "crash"))
			settings->triggers_on_crash = true;
		else if (!strcmp(*text, "request"))
			options->has_request = true;
		else if (add_trigger(options, settings, *text, error))
			return fail_within(error, "--trigger");
	}
	/* A function with a trigger is timed anyway. */
	for (const char *const *name = options->latencies.items; *name; name++)
		if (!is_watched(settings, *name) &&
		    add_watch(settings, (struct watch_request){ .function = *name }, error))
			return fail_within(error, "--latency");
	return 0;
}
