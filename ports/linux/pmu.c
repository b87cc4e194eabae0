#include "ports/linux/pmu.h"

#include <stdlib.h>

#include "decode/model/registers.h"

enum { ETMCR_TIMESTAMPS = 1 << 28 };

/* A format file reads "config:14" or "config2:0-31". Returns false if there is no such field. */
static bool set_field(struct perf_event_attr *attr, const char *name, uint64_t value)
{
	__u64 *const words[] = { &attr->config, &attr->config1, &attr->config2 };
	struct path path;
	char text[64], *rest;

	read_line(board_path(&path, CORESIGHT_PMU "/format/%s", name), text, sizeof(text));
	if (strncmp(text, "config", strlen("config")) != 0)
		return false;

	unsigned long word = strtoul(text + strlen("config"), &rest, 10);
	unsigned long low = *rest == ':' ? strtoul(rest + 1, NULL, 10) : 64;

	if (word >= COUNT_OF(words) || low >= 64)
		return false;
	*words[word] |= value << low;
	return true;
}

/* The kernel refuses to start a tracer that lacks what is asked of it. */
static uint32_t ask_for_thread_ids(struct perf_event_attr *attr, const struct tracer *tracer)
{
	bool in_vmid = threads_are_in_vmid();
	unsigned id_bytes =
		in_vmid ? bits_of(tracer->idr[2], 14, 10) : bits_of(tracer->idr[2], 9, 5);

	if (id_bytes != sizeof(uint32_t) || !set_field(attr, "contextid", 1))
		return 0;
	return in_vmid ? CONFIG_VMID | CONFIG_VMID_IS_CONTEXT : CONFIG_CONTEXT_ID;
}

int pmu_configure(struct perf_event_attr *attr, struct tracer *tracer, const struct sink *sink,
		  const struct plan *plan, struct error *error)
{
	const struct live_settings *settings = &plan->settings;
	struct path path;

	attr->type = (uint32_t)read_number(board_path(&path, CORESIGHT_PMU "/type"), 0);
	if (!attr->type)
		return fail(error, "the kernel has no cs_etm PMU (%s); try --source sysfs",
			    path.text);
	attr->exclude_user = !settings->traces_user;
	attr->exclude_kernel = !settings->traces_kernel;
	attr->exclude_guest = true;
	/* A CPU's own TRBE is the kernel's first choice anyway. */
	if (sink->kind != SINK_TRBE)
		set_field(attr, "sinkid",
			  read_number(board_path(&path, CORESIGHT_PMU "/sinks/%s", sink->name), 0));
	if (tracer_is_etm4(tracer) && plan->can_use_context_ids)
		tracer->config = ask_for_thread_ids(attr, tracer);
	if (settings->wants_timestamps && set_field(attr, "timestamp", 1))
		tracer->config |= tracer_is_etm4(tracer) ? CONFIG_TIMESTAMPS : ETMCR_TIMESTAMPS;
	return 0;
}
