/*
 * A mode is one way to drive the tracers and sinks: through perf, or through sysfs. A mode returns
 * what it finds, and neither delivers chunks nor judges whether trace is whole.
 */
#ifndef PORTS_LINUX_TRACING_MODE_H
#define PORTS_LINUX_TRACING_MODE_H

#include <stdatomic.h>

#include "decode/model/stack_needs.h"
#include "ports/linux/os/event_ring.h"
#include "ports/linux/target/target.h"
#include "ports/linux/tracing/trace_finding.h"

/* The atomic fields may be used by the thread that switches tracing aside. */
struct traced_cpu {
	const struct sink *sink; /* NULL unless the CPU is being traced */
	bool needs_switches;     /* only the sideband can say which thread its trace is of */
	uint64_t begin_time;     /* none of the CPU's trace still to come is older */
	int start_error;       /* the errno with which its tracer last refused to start; or zero */
	_Atomic uint64_t room; /* the bytes that its sink is sure to hold, for all who share it */
	bool is_measured;      /* the sink has run, so an ETR's true size is known */
	_Atomic bool
		may_show_fill; /* by the sink's registers; the pointer has yet to be seen to move */
	_Atomic uint64_t fill_at_pause; /* by the pointer, while `may_show_fill` */
	_Atomic bool shows_fill;        /* the sink's write pointer says how full the sink is */
};

/* The tracers and sinks that are in use, as a mode sees them. */
struct hardware {
	const struct plan *plan;
	const struct live_target *target;
	struct event_consumer *consumer; /* for warnings, context switches and stack samples */
	struct stack_needs *stack_needs;
	void *mode_state;        /* the mode's own, from open() to close() */
	struct traced_cpu *cpus; /* by number */
	uint64_t buffer_size;    /* the plan's, or as much of that as the kernel gave */
	int32_t lone_cpu;        /* the only one for resume() and pause() to switch; or NO_CPU */
	_Atomic bool
		is_in_turns;  /* as the plan has it, until a thread is found that they would miss */
	bool spares_timer;    /* stacks are sampled at a turn's end, and otherwise not at all */
	bool is_size_refused; /* why add_cpu() failed: a smaller buffer may do */
	bool has_large_rings; /* of records, which may leave no locked memory for the next ring */
	bool is_started;      /* the first burst began well, so failures are now only warned of */
	bool is_recorded;     /* the trace that is being read was left to the flight recorder */
	bool has_unread_sinks; /* the sinks hold trace that resume() would overwrite */
	void (*on_first_tracer)(struct hardware *hardware); /* for hardware_has_started() */
};

/* For resume(): call this whenever a tracer has come on. */
static inline void hardware_has_started(struct hardware *hardware)
{
	void (*tell)(struct hardware * hardware) = hardware->on_first_tracer;

	if (!tell)
		return;
	hardware->on_first_tracer = NULL;
	tell(hardware);
}

/* A mode that was configured out has only its name. */
struct trace_mode {
	struct mode_features features;

	/* Gets ready for CPUs to be added. close() follows, even if this fails. */
	int (*open)(struct hardware *hardware, struct error *error);
	/* Puts the machine back as it was, once all CPUs have been removed. */
	int (*close)(struct hardware *hardware, struct error *error);
	/* Readies a CPU's tracer for its sink, and sets the tracer's `config` and its trace ID. */
	int (*add_cpu)(struct hardware *hardware, struct tracer *tracer, uint8_t *id,
		       struct error *error);
	/* Switches tracing on, and sets the `start_error` of each CPU that refuses at once. */
	void (*resume)(struct hardware *hardware);
	/* Switches tracing off. Returns whether there is room to resume before collecting. */
	bool (*pause)(struct hardware *hardware);
	/*
	 * Ends a collection for a traced CPU: returns the trace, or the loss, that no record has
	 * announced. A chunk has no time yet, and its bytes last until the next call.
	 */
	struct trace_finding (*end_collection)(struct hardware *hardware, int32_t cpu);

	/* The rest are NULL in a mode that has no perf events, and so no records. */
	void (*remove_cpu)(struct hardware *hardware, int32_t cpu);
	/* The ring of a CPU's trace events, which is closed unless the CPU is traced. */
	struct event_ring *(*ring)(struct hardware *hardware, int32_t cpu);
	/* Runs before a collection reads any ring. */
	void (*begin_collection)(struct hardware *hardware);
	/* Sees every ring's records in time order. A chunk's bytes last until end_collection(). */
	struct trace_finding (*take_record)(struct hardware *hardware, const struct record *record);
	/* How many bytes wait in the fullest AUX ring. */
	uint32_t (*unread_bytes)(const struct hardware *hardware);
	/* See tracing_position(). */
	uint32_t (*position)(const struct hardware *hardware, bool of_reader);
	/* Stops the stack samples of a burst that goes on. */
	void (*stop_samples)(struct hardware *hardware);
	/*
	 * For how long since the last call threads were traced, in all; or whole CPUs, on average.
	 */
	uint64_t (*take_time_on)(struct hardware *hardware);
	/* A CPU's AUX ring, of size zero unless the CPU is traced. */
	struct perf_ring *(*aux)(struct hardware *hardware, int32_t cpu);
	/* Switches tracing on without stack samples, for the flight recorder. */
	void (*record)(struct hardware *hardware);
	/* How far a CPU's TRBE has come through its ring, in bytes; zero for any other sink. */
	uint32_t (*trbe_position)(const struct hardware *hardware, int32_t cpu);
	/* Takes it back to the start. After a failure, that CPU's tracer does not start. */
	int (*rewind)(struct hardware *hardware, int32_t cpu, struct error *error);
};

#endif
