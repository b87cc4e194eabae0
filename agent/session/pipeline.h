/* A source joined to its decoder, as the user's options say. */
#ifndef AGENT_SESSION_PIPELINE_H
#define AGENT_SESSION_PIPELINE_H

#include "agent/cli/settings.h"
#include "agent/session/client_counter.h"
#include "ports/source.h"

/* What the caller decides. Only the consumer and the share are required. */
struct pipeline_plan {
	struct row_consumer *consumer;
	unsigned memory_percent; /* of --memory, for the decoder */
	bool wants_paths,
		wants_full_paths; /* the latter as `sends_full_paths` in decode/decoder.h */
	const struct sample_request *samples;                       /* as for decoder_sample() */
	void (*on_event)(void *context, const struct event *event); /* before decoding */
	bool (*on_batch)(void *context, size_t bytes);              /* see decode/decoder.h */
	void (*end_stretch)(void *context); /* in place of flushing, and telling the consumer */
	void *context;
};

struct pipeline {
	struct event_consumer consumer; /* for the source */
	struct row_consumer rows;       /* for the decoder */
	struct decoder *decoder;
	struct client_counter clients;
	struct source *source;
	struct pipeline_plan plan;
	uint64_t bytes; /* of trace, so far */
};

/* Checks the options, naming the least --memory that would do if there is too little. */
int pipeline_init(struct pipeline *pipeline, struct source *source,
		  const struct decode_settings *settings, const struct pipeline_plan *plan,
		  struct error *error);

/* Frees the decoder. Also takes a pipeline that is all zero, or whose pipeline_init() failed. */
void pipeline_fini(struct pipeline *pipeline);

/* Makes an incident of the trace so far, if the settings have any trigger. */
void pipeline_request_incident(struct pipeline *pipeline);

/*
 * Runs a source that is not live from start to end. Even if the source fails on the way, it then
 * sends any timeline that the settings ask for, and flushes.
 */
int pipeline_run(struct pipeline *pipeline, struct error *error);

/* Opens a capture with the user's options for raw dumps. Returns a source to free, or NULL. */
struct source *pipeline_open_capture(const char *path, const struct capture_settings *settings,
				     struct error *error);

/* The same for a pipe that is open, which messages call `name`. `fd` stays the caller's. */
struct source *pipeline_open_pipe(const char *name, int fd, const struct capture_settings *settings,
				  struct error *error);

/* Warns of each option for raw dumps that was given, for an input that is no capture. */
void pipeline_warn_no_capture(const struct capture_settings *settings);

#endif
