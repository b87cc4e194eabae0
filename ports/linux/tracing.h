/*
 * The tracers and sinks while they are in use: which CPUs are traced, and how their trace becomes
 * chunks. What differs between perf and sysfs is in a struct trace_mode.
 */
#ifndef PORTS_LINUX_TRACING_H
#define PORTS_LINUX_TRACING_H

#include "ports/linux/pacer.h"
#include "ports/linux/sideband.h"

struct tracing;

/* One way to drive the hardware. One that was configured out has only its name. */
struct trace_mode {
	const char *name;
	bool follows_threads; /* it can trace some processes, and not only whole CPUs */
	bool has_filters;
	bool can_use_trbe;

	/* Gets ready for CPUs to be added. close() follows, even if this fails. */
	int (*open)(struct tracing *tracing, struct error *error);
	/* Puts the machine back as it was, once all CPUs have been removed. */
	int (*close)(struct tracing *tracing, struct error *error);
	/* Readies a CPU's tracer for its sink, and sets the tracer's `config` and its trace ID. */
	int (*add_cpu)(struct tracing *tracing, struct tracer *tracer, uint8_t *id,
		       struct error *error);
	/* May be NULL. */
	void (*remove_cpu)(struct tracing *tracing, int32_t cpu);

	/* Switches tracing on. A tracer that does not start goes to tracing_start_failed(). */
	void (*resume)(struct tracing *tracing);
	/* Switches it off. Returns whether there is room to resume before collecting. */
	bool (*pause)(struct tracing *tracing);
	/* Delivers the trace that has arrived, after the sideband that explains it. */
	void (*collect)(struct tracing *tracing);

	/* These two are NULL if trace arrives only when tracing is switched off. */
	bool (*has_unread_trace)(const struct tracing *tracing);
	struct event_ring *(*ring)(struct tracing *tracing, int32_t cpu);
};

extern const struct trace_mode perf_mode, sysfs_mode;

struct traced_cpu {
	const struct sink *sink; /* NULL unless it is being traced */
	bool names_threads;      /* its trace has been asked for context IDs */
	uint64_t begin_time;     /* none of its trace that is still to come is older */
};

struct tracing {
	const struct plan *plan;
	const struct target *target;
	struct sideband *sideband;
	struct event_consumer *consumer;
	void *mode_state;        /* the mode's own, from open() to close() */
	struct traced_cpu *cpus; /* by number */
	uint64_t buffer_size;    /* the plan's, or as much of it as the kernel gave */
	bool is_size_refused;    /* why add_cpu() failed: a smaller buffer may do */
	bool is_started; /* the first burst began well, so failures are now only warned of */

	uint64_t bytes_read;   /* in all */
	struct burst burst;    /* what has been delivered since its reader last cleared it */
	bool has_failed_start; /* since tracing was last switched on */
	bool needs_restart;    /* the kernel has stopped a tracer whose ring filled up */
};

/* Opens the plan's mode, for the sideband's target. tracing_close() follows, even on failure. */
int tracing_open(struct tracing *tracing, struct sideband *sideband, struct error *error);

/* Releases every CPU and puts the machine back. Accepts one that is all zero, or closed. */
int tracing_close(struct tracing *tracing, struct error *error);

/* Readies an online CPU, while tracing is off, and describes its tracer to the consumer. */
int tracing_add_cpu(struct tracing *tracing, int32_t cpu, struct error *error);

/* Releases a CPU, if it is being traced. */
void tracing_remove_cpu(struct tracing *tracing, int32_t cpu);

/* Halves the buffers if the kernel refused their size, and returns whether to try again. */
bool tracing_shrink_buffers(struct tracing *tracing);

/* The mode's operations of these names. */
void tracing_resume(struct tracing *tracing);
bool tracing_pause(struct tracing *tracing);
void tracing_collect(struct tracing *tracing);
bool tracing_has_unread_trace(const struct tracing *tracing);

/* Says that no trace still to come is older than the sideband so far. Tracing must be off. */
void tracing_mark_gap(struct tracing *tracing);

/* For the modes: delivers trace that ended at `time`. Its bytes must stay until the next barrier.
 */
void tracing_deliver(struct tracing *tracing, struct chunk *chunk, uint64_t time);

/* For the modes: returns once every chunk so far has been decoded. */
void tracing_barrier(struct tracing *tracing);

/* For the modes: warns that a CPU's tracer did not start. */
void tracing_start_failed(struct tracing *tracing, int32_t cpu, const char *cause);

#endif
