/* Sets of CPUs, and their lists as sysfs and perf write them: "0,2-3". */
#ifndef PORTS_LINUX_OS_CPUS_H
#define PORTS_LINUX_OS_CPUS_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct cpu_list {
	char text[128]; /* cut short with "..." if need be; "none" for an empty set */
};

/* Whether the set holds a CPU; false for a number that no set can hold. */
bool cpus_has(const cpu_set_t *cpus, int32_t cpu);

/* Adds a CPU; ignores a number that no set can hold. */
void cpus_add(cpu_set_t *cpus, int32_t cpu);

/* Returns false unless the text is a list of one or more numbers below CPU_SETSIZE. */
bool cpus_parse(cpu_set_t *cpus, const char *text);

/* Writes the set as a list, and returns `list->text`. */
const char *cpus_format(struct cpu_list *list, const cpu_set_t *cpus);

/* Reads the machine's "online" or "present" CPUs. The set is empty if it cannot. */
void cpus_read(cpu_set_t *cpus, const char *which);

/* Reads sysfs each time. False if it cannot. */
bool cpu_is_online(int32_t cpu);

/*
 * Keeps this thread, and the threads that it starts, off `cpus`. Returns false if no other CPU is
 * allowed.
 */
bool cpus_avoid(const cpu_set_t *cpus);

/* Keeps a thread on one CPU. Returns false if the kernel refuses. */
bool cpus_pin(int32_t tid, int32_t cpu);

/* Moves this thread to the next CPU that it is allowed on, and leaves it free to move again. */
void cpus_move_on(void);

#endif
