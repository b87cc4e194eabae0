#include "ports/linux/perf/pmu.h"

#include <stdlib.h>

#include "decode/model/registers.h"

/* Where the field has several bits, this asks for a timestamp every 1024 cycles. */
enum { SPARSE_TIMESTAMPS = 11 };

struct field {
	unsigned long word, low;
	bool is_wide; /* the field has more than one bit */
};

/* A format file reads "config:14" or "config2:0-31". Returns false if there is no such field. */
static bool find_field(const char *name, struct field *field)
{
	struct path path;
	char text[64], *rest;

	read_line(board_path(&path, CORESIGHT_PMU "/format/%s", name), text, sizeof(text));
	if (strncmp(text, "config", strlen("config")) != 0)
		return false;
	field->word = strtoul(text + strlen("config"), &rest, 10);
	field->low = *rest == ':' ? strtoul(rest + 1, &rest, 10) : 64;
	field->is_wide = *rest == '-';
	return field->word <= 3 && field->low < 64;
}

static bool set_field(union pmu_event *event, const char *name, uint64_t value)
{
	static const uint8_t words[] = { offsetof(struct perf_event_attr, config) / 8,
					 offsetof(struct perf_event_attr, config1) / 8,
					 offsetof(struct perf_event_attr, config2) / 8, 16 };
	struct field field;

	if (!find_field(name, &field))
		return false;
	event->words[words[field.word]] |= value << field.low;
	return true;
}

bool pmu_has_cycle_threshold(void)
{
	return find_field("cc_threshold", &(struct field){ 0 });
}

static uint32_t ask_for_timestamps(union pmu_event *event, const struct tracer *tracer)
{
	struct field field;

	if (!find_field("timestamp", &field))
		return 0;
	set_field(event, "timestamp",
		  field.is_wide && tracer_is_etm4(tracer) ? SPARSE_TIMESTAMPS : 1);
	return tracer_is_etm4(tracer) ? CONFIG_TIMESTAMPS : ETMCR_TIMESTAMPS;
}

static uint32_t ask_for_cycles(union pmu_event *event, const struct tracer *tracer,
			       unsigned threshold)
{
	if (!set_field(event, "cycacc", 1))
		return 0;
	if (!tracer_is_etm4(tracer))
		return ETMCR_CYCLE_ACCURATE;
	set_field(event, "cc_threshold", threshold);
	return CONFIG_CYCLE_COUNTS;
}

/* The kernel refuses to start a tracer that lacks what is asked of it. */
static uint32_t ask_for_thread_ids(union pmu_event *event, const struct tracer *tracer)
{
	bool in_vmid = threads_are_in_vmid();
	unsigned id_bytes = in_vmid ? tracer_field(tracer, TRCIDR2_VMIDSIZE)
				    : tracer_field(tracer, TRCIDR2_CIDSIZE);

	if (id_bytes != sizeof(uint32_t) || !set_field(event, "contextid", 1))
		return 0;
	return in_vmid ? CONFIG_VMID | CONFIG_VMID_IS_CONTEXT : CONFIG_CONTEXT_ID;
}

int pmu_configure(union pmu_event *event, struct tracer *tracer, const struct sink *sink,
		  const struct plan *plan, struct error *error)
{
	const struct live_settings *settings = &plan->settings;
	struct perf_event_attr *attr = &event->attr;
	struct path path;

	/* A kernel that knows fewer fields takes these too, as long as they are zero. */
	attr->size = sizeof(event->words);
	attr->type = (uint32_t)read_number(board_path(&path, CORESIGHT_PMU "/type"), 0);
	if (!attr->type)
		return fail(error, "the kernel has no cs_etm PMU (%s); try --source sysfs",
			    path.text);
	attr->exclude_user = !settings->traces_user;
	attr->exclude_kernel = !settings->traces_kernel;
	attr->exclude_guest = true;
	/* A CPU's own TRBE is the kernel's first choice anyway. */
	if (sink->kind != SINK_TRBE)
		set_field(event, "sinkid",
			  read_number(board_path(&path, CORESIGHT_PMU "/sinks/%s", sink->name), 0));
	if (tracer_is_etm4(tracer) && plan->can_use_context_ids)
		tracer->config = ask_for_thread_ids(event, tracer);
	if (plan_wants_return_stack(plan, tracer) && set_field(event, "retstack", 1))
		tracer->config |= tracer_return_stack_bit(tracer);
	if (settings->wants_timestamps)
		tracer->config |= ask_for_timestamps(event, tracer);
	if (settings->wants_cycles)
		tracer->config |= ask_for_cycles(event, tracer, settings->cycle_threshold);
	return 0;
}
