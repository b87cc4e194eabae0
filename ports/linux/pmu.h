/* Turns what is wanted of a tracer into a perf event of the cs_etm PMU, by its format files. */
#ifndef PORTS_LINUX_PMU_H
#define PORTS_LINUX_PMU_H

#include "ports/linux/kernel.h"
#include "ports/linux/plan.h"

/*
 * Sets the event's type, privilege levels and configuration, and the `config` register that the
 * kernel will then give the tracer.
 */
int pmu_configure(struct perf_event_attr *attr, struct tracer *tracer, const struct sink *sink,
		  const struct plan *plan, struct error *error);

#endif
