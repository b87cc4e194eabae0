#include "ports/linux/tracing.h"

#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/model/registers.h"

#define SMALLEST_BUFFER (16 * KIB)

int tracing_open(struct tracing *tracing, struct sideband *sideband, struct error *error)
{
	const struct plan *plan = sideband->plan;

	*tracing = (struct tracing){
		.plan = plan,
		.target = sideband->target,
		.sideband = sideband,
		.consumer = sideband->consumer,
		.cpus = calloc((size_t)plan->topology->cpu_count, sizeof(*tracing->cpus)),
		.buffer_size = plan->settings.buffer_size,
	};
	return tracing->cpus ? plan->mode->open(tracing, error) : fail(error, "out of memory");
}

int tracing_close(struct tracing *tracing, struct error *error)
{
	if (!tracing->cpus)
		return 0;
	FOR_EACH_CPU(cpu, tracing->plan)
		tracing_remove_cpu(tracing, cpu);

	int result = tracing->plan->mode->close(tracing, error);

	free(tracing->cpus);
	tracing->cpus = NULL;
	return result;
}

int tracing_add_cpu(struct tracing *tracing, int32_t cpu, struct error *error)
{
	struct traced_cpu *traced = &tracing->cpus[cpu];
	struct event described = { .type = EVENT_TRACER };
	struct event routed = { .type = EVENT_ROUTE, .route.cpu = cpu };
	struct tracer *tracer = &described.tracer;

	traced->sink = plan_sink_for(tracing->plan, cpu);
	if (!traced->sink)
		return fail(error, "it has no tracer, or does not reach the sink");
	if (topology_describe(tracing->plan->topology, cpu, tracer, error) ||
	    tracing->plan->mode->add_cpu(tracing, tracer, &routed.route.id, error)) {
		traced->sink = NULL;
		return -1;
	}
	traced->names_threads = tracer_is_etm4(tracer) &&
				(tracer->config & (CONFIG_CONTEXT_ID | CONFIG_VMID_IS_CONTEXT));
	tracing->consumer->deliver(tracing->consumer, &described);
	tracing->consumer->deliver(tracing->consumer, &routed);
	return 0;
}

void tracing_remove_cpu(struct tracing *tracing, int32_t cpu)
{
	if (tracing->cpus[cpu].sink && tracing->plan->mode->remove_cpu)
		tracing->plan->mode->remove_cpu(tracing, cpu);
	tracing->cpus[cpu] = (struct traced_cpu){ 0 };
}

bool tracing_shrink_buffers(struct tracing *tracing)
{
	if (!tracing->is_size_refused ||
	    tracing->buffer_size <= max64(SMALLEST_BUFFER, page_size()))
		return false;
	tracing->is_size_refused = false;
	tracing->buffer_size /= 2;
	return true;
}

void tracing_resume(struct tracing *tracing)
{
	tracing->has_failed_start = false;
	tracing->plan->mode->resume(tracing);
}

bool tracing_pause(struct tracing *tracing)
{
	return tracing->plan->mode->pause(tracing);
}

void tracing_collect(struct tracing *tracing)
{
	tracing->plan->mode->collect(tracing);
}

bool tracing_has_unread_trace(const struct tracing *tracing)
{
	const struct trace_mode *mode = tracing->plan->mode;

	return mode->has_unread_trace && mode->has_unread_trace(tracing);
}

void tracing_mark_gap(struct tracing *tracing)
{
	FOR_EACH_CPU(cpu, tracing->plan)
		tracing->cpus[cpu].begin_time = sideband_time(tracing->sideband);
}

void tracing_deliver(struct tracing *tracing, struct chunk *chunk, uint64_t time)
{
	const struct sink *sink = tracing->cpus[chunk->cpu].sink;
	struct burst *burst = &tracing->burst;
	uint64_t room = tracing->buffer_size;

	if (sink->capacity)
		room = min64(room, sink->capacity);
	chunk->begin_time = tracing->cpus[chunk->cpu].begin_time;
	chunk->is_timed = tracing->sideband->has_events;
	chunk->outlives_delivery = true;
	tracing->consumer->deliver(tracing->consumer,
				   &(struct event){ EVENT_CHUNK, time, .chunk = *chunk });
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->cpus[cpu].sink == sink)
			tracing->cpus[cpu].begin_time = time;
	tracing->bytes_read += chunk->size;
	burst->bytes += chunk->size;
	burst->fill_percent = (unsigned)max64(burst->fill_percent, chunk->size * 100 / room);
}

void tracing_barrier(struct tracing *tracing)
{
	tracing->consumer->deliver(tracing->consumer, &(struct event){ .type = EVENT_BARRIER });
}

void tracing_start_failed(struct tracing *tracing, int32_t cpu, const char *cause)
{
	const char *sink = tracing->cpus[cpu].sink->name;

	tracing->has_failed_start = true;
	if (tracing->is_started)
		event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
				    "tracing into %s did not start (%s); trying again", sink,
				    cause);
	else
		event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
				    "CPU %d did not start tracing into %s: %s", cpu, sink, cause);
}
