/*
 * The kernel's side of perf, for what the QEMU board cannot model. Each event is a memory file, so
 * its rings are really shared: the source maps them as ever, and this writes to a mapping of its
 * own.
 */
#ifndef TESTS_LIVE_FAKE_KERNEL_H
#define TESTS_LIVE_FAKE_KERNEL_H

#include <pthread.h>

#include "ports/linux/os/kernel.h"
#include "ports/perf/record.h"
#include "tests/generator/machine.h"

enum { FAKE_CPUS = 8, FAKE_PMU_TYPE = 4242 };

struct fake_event {
	int fd; /* zero until it is opened */
	struct perf_event_attr attr;
	struct perf_event_mmap_page *page;
	size_t data_bytes;
	uint8_t *aux;
	size_t aux_bytes;
	uint64_t aux_head;
	unsigned mappings; /* of its data ring, so far */
	unsigned starts;
	bool is_enabled;
	bool is_stalled; /* after TRUNCATED, until it has been disabled */
	bool is_dead;    /* its CPU has been offline */
	uint64_t age, started_ns;
	char filter[256];
};

/* Of instructions. */
struct fake_counter {
	int fd;
	int32_t tid, cpu;
	bool counts_kernel;
	struct event_count values; /* for the test to set */
};

struct fake_kernel {
	pthread_mutex_t lock;
	struct fake_event trace[FAKE_CPUS], sideband[FAKE_CPUS]; /* the latest of each CPU */
	struct fake_counter counters[64];                        /* in the order of opening */
	size_t counter_count;
	uint64_t time;
	_Atomic unsigned age_readings;

	/* For the test to set. */
	uint64_t first_position; /* of every ring */
	bool is_32bit;           /* positions wrap at 2^32 */
	int open_error;
	bool has_counters;
	int top_priority; /* the highest real-time priority that is granted */
	size_t largest_aux;
	unsigned failing_starts;
	bool drops_aux_records;
	/* These two may change while the source's threads run. */
	_Atomic bool tracers_never_age; /* as if none had been on between two readings */
	_Atomic uint64_t target_ns;     /* the CPU time of every thread that has a clock */
	void (*on_start)(int32_t cpu);
	/* Called when the last event of a sink stops, as a shared sink then copies its trace. */
	void (*on_last_stop)(int32_t cpu);
};

extern struct fake_kernel fake;

/* Takes the place of the real calls; the board's files are under `root`. */
void fake_kernel_begin(const char *root);
void fake_kernel_end(void);

void fake_record(struct fake_event *event, enum record_type type, unsigned misc, const void *body,
		 size_t size);

/* Writes the machine's names and mappings so far, turn by turn into each CPU's sideband ring. */
void fake_sideband(const struct gen_machine *machine, unsigned cpus);

size_t fake_aux_room(int32_t cpu);

/* Puts trace in a CPU's AUX ring, which must have room; with NULL, announces what is there. */
void fake_aux(int32_t cpu, const void *bytes, size_t size, unsigned flags);

#endif
