/* What the parts of the live source share. Only they include this. */
#ifndef PORTS_LINUX_STATE_H
#define PORTS_LINUX_STATE_H

#include "ports/linux/child.h"
#include "ports/linux/event_ring.h"
#include "ports/linux/live.h"
#include "ports/linux/opener.h"
#include "ports/linux/pacer.h"
#include "ports/linux/topology.h"

struct live;

struct live_cpu {
	int32_t number;
	bool is_watched;     /* it has been seen online, and its sideband is being read */
	bool has_switches;   /* that includes context switches */
	struct sink *sink;   /* NULL unless it is being traced */
	uint64_t age_ns;     /* of the sideband event, when last asked */
	uint64_t begin_time; /* none of its trace that is still to come is older */
	struct event_ring sideband;

	/* perf mode */
	struct event_ring trace;
	struct perf_ring aux;
	uint64_t aux_head; /* when this collection began */
};

/* One way to drive the hardware. */
struct mode {
	const char *name;
	/* Gets ready, and adds the CPUs with live_add_cpus(). close() follows in any case. */
	int (*open)(struct live *live, struct error *error);
	int (*close)(struct live *live, struct error *error);
	/* Readies a tracer for `cpu->sink`, and sets its `config` and its trace ID. */
	int (*add_cpu)(struct live *live, struct live_cpu *cpu, struct tracer *tracer, uint8_t *id,
		       struct error *error);
	void (*remove_cpu)(struct live_cpu *cpu);

	/* Switches tracing on. A tracer that does not start is reported with live_start_failed().
	 */
	void (*resume)(struct live *live);
	/* Switches it off. Returns whether there is room to resume before collecting. */
	bool (*pause)(struct live *live);
	/* Delivers the trace that has arrived, after the sideband that explains it. */
	void (*collect)(struct live *live);
	/* Gets the AUX records, in their turn among the sideband. */
	void (*take_aux)(struct live *live, const struct record *record);
};

/* A mode that was configured out is not linked, so its address is NULL. */
extern const struct mode perf_mode __attribute__((weak)), sysfs_mode __attribute__((weak));

struct live {
	struct source source;
	struct event_consumer *consumer;
	struct live_settings settings;
	const struct mode *mode;
	void *mode_state;

	struct topology topology;
	struct sink *named_sink;
	cpu_set_t chosen;
	struct live_cpu *cpus; /* by number */
	struct pollfd *polls;  /* two for each */
	struct family family;  /* empty if whole CPUs are traced */
	struct child child;
	int32_t command_pid; /* the root of the family, even after it has ended */
	bool traces_agent;   /* so that decoding while tracing is on would feed back */

	struct order order;
	struct opener opener;
	struct tee *tee;
	struct path kcore, kallsyms;
	bool has_sideband; /* without perf events, /proc is read for every chunk */
	bool needs_procfs; /* sideband was missed */
	uint64_t modules_digest;

	struct pacer pacer;
	struct burst burst;
	bool is_started, is_tracing;
	bool has_failed_start; /* in this burst */
	bool needs_restart;    /* the kernel has stopped a tracer whose ring filled up */
	uint64_t burst_began_ns, counted_ns, next_survey_ns;
};

#define FOR_EACH_CPU(cpu, live)                      \
	for (struct live_cpu * (cpu) = (live)->cpus; \
	     (cpu) < (live)->cpus + (live)->topology.cpu_count; (cpu)++)

/* plan.c: picks the mode and the CPUs, and checks that each has a sink that it can reach. */
int live_plan(struct live *live, struct error *error);
struct sink *live_sink_for(const struct live *live, int32_t cpu);

/* members.c: CPUs join when they are online, and leave when they have been offline. */
int live_add_cpus(struct live *live, struct error *error);
/* The size of each CPU's data ring, for an event that is busy. */
size_t live_ring_size(const struct live *live);
void live_remove_cpu(struct live *live, struct live_cpu *cpu);
void live_follow_hotplug(struct live *live, void (*stop_tracing)(struct live *live));

/* sideband.c */
int sideband_init(struct live *live);
int sideband_open(struct live *live, struct live_cpu *cpu, struct error *error);
/* Describes the clock, the kernel and the processes that are there already. */
void sideband_begin(struct live *live);
/* Delivers every ring's records in time order, at least up to the moment of the call. */
void sideband_collect(struct live *live);

/* live.c, for the modes. The chunk's bytes must stay until the next barrier. */
void live_deliver_chunk(struct live *live, const struct live_cpu *cpu, struct chunk *chunk,
			uint64_t time);
void live_barrier(struct live *live);
void live_start_failed(struct live *live, const struct live_cpu *cpu, const char *cause);

#endif
