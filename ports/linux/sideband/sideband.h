/*
 * Everything that explains the trace: forks, execs, mappings and context switches as they happen,
 * and what was there before. The records come from a dummy event on each CPU, which stays enabled
 * between bursts. Like the trace's, those events are the threads' or the CPUs' own.
 */
#ifndef PORTS_LINUX_SIDEBAND_SIDEBAND_H
#define PORTS_LINUX_SIDEBAND_SIDEBAND_H

#include "ports/linux/sideband/ledger.h"
#include "ports/linux/sideband/mapped_files.h"
#include "ports/linux/sideband/tracepoints.h"
#include "ports/linux/target/target.h"

enum { MAX_DEATHS = 16 };

enum { ALARMED_FILES = 251 };

struct sideband {
	const struct plan *plan;
	const struct live_target *target;
	struct mapped_files *files; /* holds the files of new mappings */
	struct event_consumer *consumer;
	bool has_events;           /* without perf events, only /proc is left */
	struct event_ring *rings;  /* by CPU */
	struct event_ring *alarms; /* by CPU; open under --lossless, to tell of each new mapping */
	uint32_t alarmed_files[ALARMED_FILES]; /* hashes of those that the alarms have told of */
	struct roster roster;                  /* empty unless the plan has processes */
	struct ledger ledger;                  /* closed unless whole CPUs are traced for those */
	struct tracepoints tracepoints;
	struct trigger_event deaths[MAX_DEATHS]; /* by a fault; for the caller to take and clear */
	unsigned death_count;
	bool has_fault;    /* some signal has come that may end so */
	bool needs_procfs; /* records were missed */
	uint64_t modules_digest;
	int64_t clock_lead_ns; /* the most that monotonic_ns() can be ahead of perf's clock */
	uint64_t dated_ns;     /* when that was so; zero until it has been found */
};

/* Opens no event yet. The arguments must outlive the sideband. Returns -1 if memory is short. */
int sideband_init(struct sideband *sideband, const struct plan *plan,
		  const struct live_target *target, struct mapped_files *files,
		  struct event_consumer *consumer);

/* Closes and frees everything. Accepts a sideband that is all zero, or whose init failed. */
void sideband_fini(struct sideband *sideband);

/* Does without perf events from now on, and warns of what that loses. */
void sideband_forgo_events(struct sideband *sideband);

/* Starts recording on a CPU, with its context switches if asked. */
int sideband_add_cpu(struct sideband *sideband, int32_t cpu, bool with_switches,
		     struct error *error);

/*
 * Empties the CPU's ring of alarms, which must be open. Returns whether a file has been mapped for
 * the first time, and so should be opened before the target can remove it.
 */
bool sideband_take_alarms(struct sideband *sideband, int32_t cpu);

/* Stops recording on a CPU, and drops the records that are still in the CPU's ring. */
void sideband_remove_cpu(struct sideband *sideband, int32_t cpu);

/* Delivers the clock, the kernel and the processes that are there already. */
void sideband_begin(struct sideband *sideband);

/* Says that perf's clock has reached `time`, which helps to tell how old later records are. */
void sideband_date(struct sideband *sideband, uint64_t time);

/* Delivers the event that a record of any ring stands for, if any. Records come in time order. */
void sideband_take_record(struct sideband *sideband, const struct record *record);

/* Says that records may have been missed. */
void sideband_missed(struct sideband *sideband);

/* If records have been missed, delivers the processes that /proc shows, dated `time`. */
void sideband_catch_up(struct sideband *sideband, uint64_t time);

/*
 * Delivers the kernel's modules, dated `time`, if the kernel is traced and they have changed. Also
 * forgets processes that have gone.
 */
void sideband_rescan(struct sideband *sideband, uint64_t time);

/* Returns once the CPU is out of any idle state, by reading its event there. */
void sideband_await_cpu(const struct sideband *sideband, int32_t cpu);

/* A CPU's ring, to read or to wait on. */
struct event_ring *sideband_ring(struct sideband *sideband, int32_t cpu);

#endif
