/* The board's tracers and sinks, and which reach which. Reading them from sysfs is harmless. */
#ifndef PORTS_LINUX_BOARD_TOPOLOGY_H
#define PORTS_LINUX_BOARD_TOPOLOGY_H

#include "decode/model/event.h"
#include "ports/linux/os/cpus.h"

enum { DEVICE_NAME_SIZE = 32 };

/* The best first. An ETF stands for a TMC in either of its SRAM forms. */
enum sink_kind { SINK_TRBE, SINK_ETR, SINK_ETF, SINK_ETB10, SINK_SMB, SINK_KINDS };

extern const char *const sink_kind_names[SINK_KINDS];

struct sink {
	char name[DEVICE_NAME_SIZE];
	enum sink_kind kind;
	uint64_t capacity; /* in bytes; zero if the sink's buffer is as large as asked */
	cpu_set_t cpus;    /* whose trace can reach the sink */
	struct sink *next;
};

struct tracer_device {
	char name[DEVICE_NAME_SIZE]; /* empty if the CPU has none */
	struct sink *best, *best_shared;
};

struct topology {
	struct tracer_device *tracers; /* by CPU */
	int32_t cpu_count;             /* one more than the highest CPU that is present */
	cpu_set_t traceable;           /* the CPUs that have a tracer */
	struct sink *sinks;
	bool is_32bit; /* the tracers are ETMv3 or PTM, which only a 32-bit kernel drives */
	bool has_pmu;
	bool pmu_names_sinks; /* before Linux 5.1, perf took a sink that was marked in sysfs */
};

/* Fails unless there are a tracer and a sink, saying what is missing and how to get it. */
int topology_read(struct topology *topology, struct error *error);

/* Frees the topology, even after topology_read() has failed. */
void topology_fini(struct topology *topology);

/* Adds the devices that have appeared since, as when a CPU first comes online. */
void topology_update(struct topology *topology);

/* Returns the sink with this name; or NULL, with an error that lists those that exist. */
struct sink *topology_find_sink(const struct topology *topology, const char *name,
				struct error *error);

/* Reads the ID registers, which hold garbage while the CPU is offline. Leaves `config` zero. */
int topology_describe(const struct topology *topology, int32_t cpu, struct tracer *tracer,
		      struct error *error);

/* Whether a tracer's authentication status says that it may not trace normal-world code. */
bool topology_is_locked(const struct topology *topology, int32_t cpu);

/* Whether perf can ask every tracer for thread IDs, and will get them. */
bool topology_has_context_ids(const struct topology *topology);

/* Whether the kernel runs at EL2, where tracers see the thread's ID as a VMID. */
bool threads_are_in_vmid(void);

/* Whether someone has marked the sink in sysfs, or trace is flowing into it. */
bool sink_is_in_use(const struct sink *sink);

/* The size of the buffer that an ETR has last been given, in bytes; zero if that is unknown. */
uint64_t sink_etr_size(const struct sink *sink);

/* Whether sink_etr_fill() works for an ETR that has run: not if its pages are scattered. */
bool sink_etr_shows_fill(const struct sink *sink);

/* The bytes that an ETR has written since it last started or wrapped. */
uint64_t sink_etr_fill(const struct sink *sink);

#endif
