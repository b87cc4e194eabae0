/* coretap probe --self-test: traces a known loop on each CPU, and says what is wrong if anything.
 */
#ifndef AGENT_CMD_SELF_TEST_H
#define AGENT_CMD_SELF_TEST_H

#include "ports/linux/live.h"
#include "ports/linux/topology.h"

/*
 * Tests those CPUs in that mode, and prints all that a bug report needs on standard output. It
 * moves the calling thread among the CPUs. Returns how many of them failed.
 */
unsigned self_test(const struct topology *topology, const cpu_set_t *cpus, enum live_mode mode);

#endif
