#include "agent/host/serve/metrics.h"

#include <inttypes.h>

#include "agent/protocol/hello.h"
#include "decode/base/utf8.h"

/* Of an agent's own labels, so that none can flood the page. */
enum { MAX_LABELS = 32, MAX_LABEL_NAME = 64 };

#define COUNTER(field) offsetof(struct agent_counters, field)

static const struct {
	const char *name, *help;
	size_t offset; /* of a uint64_t */
	bool is_ns;    /* and given in seconds */
} plain_counters[] = {
	{ "instructions_total", "Instructions decoded.", COUNTER(cost.instructions), false },
	{ "untraced_instructions_total", "Instructions estimated to have run between bursts.",
	  COUNTER(cost.untraced[METRIC_INSTRUCTIONS]), false },
	{ "cycles_total", "Cycles, where the trace has cycle counts.", COUNTER(cost.cycles),
	  false },
	{ "trace_bytes_total", "Bytes of trace.", COUNTER(totals.trace_bytes), false },
	{ "windows_total", "Windows received.", COUNTER(windows), false },
	{ "incomplete_windows_total", "Windows that lack some of what ran.",
	  COUNTER(incomplete_windows), false },
	{ "restarts_total", "New sessions after the first.", COUNTER(restarts), false },
	{ "bursts_total", "Separate stretches of tracing.", COUNTER(totals.coverage.bursts),
	  false },
	{ "execution_total", "What the target executed, in the agent's own unit.",
	  COUNTER(totals.coverage.ran), false },
	{ "execution_covered_total", "The part of that which is counted.",
	  COUNTER(totals.coverage.covered), false },
	{ "live_seconds_total", "Time in live windows.", COUNTER(live_ns), true },
	{ "traced_seconds_total", "Time with tracing on.", COUNTER(traced_ns), true },
	{ "agent_cpu_seconds_total", "The agent's own CPU time.", COUNTER(agent_cpu_ns), true },
};

static void write_heading(FILE *to, const char *name, const char *type, const char *help)
{
	fprintf(to, "# HELP coretap_%s %s\n# TYPE coretap_%s %s\n", name, help, name, type);
}

/* The format has only these escapes, and invalid UTF-8 would spoil the whole page. */
static void write_label(FILE *to, const char *prefix, const char *name, const char *value)
{
	char safe[NAME_MAX_BYTES];

	fprintf(to, "%s%s=\"", prefix, name);
	for (const char *at = utf8_printable(safe, sizeof(safe), value ? value : ""); *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', to);
		fputc(*at, to);
	}
	fputc('"', to);
}

/* Leaves the labels open. */
static void start_series(FILE *to, const char *name, const struct farm_agent *agent)
{
	fprintf(to, "coretap_%s", name);
	write_label(to, "{", "agent", agent->link.client.name);
}

static void end_series(FILE *to, uint64_t value)
{
	fprintf(to, "} %" PRIu64 "\n", value);
}

static void write_info(FILE *to, const struct farm_agent *agent)
{
	static const char *const fields[] = { "host", "version", "source" };
	struct json_object *hello = agent->link.reader.hello,
			   *labels = json_object_object_get(hello, "labels");
	size_t count = 0;

	start_series(to, "agent_info", agent);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		write_label(to, ",", fields[i],
			    json_object_get_string(json_object_object_get(hello, fields[i])));
	if (json_object_is_type(labels, json_type_object)) {
		struct json_object_iterator at = json_object_iter_begin(labels),
					    end = json_object_iter_end(labels);

		for (; !json_object_iter_equal(&at, &end) && count++ < MAX_LABELS;
		     json_object_iter_next(&at)) {
			const char *name = json_object_iter_peek_name(&at);

			if (label_name_length(name) == strlen(name) &&
			    strlen(name) < MAX_LABEL_NAME)
				write_label(
					to, ",label_", name,
					json_object_get_string(json_object_iter_peek_value(&at)));
		}
	}
	end_series(to, 1);
}

static void write_up(FILE *to, const struct farm_agent *agent)
{
	start_series(to, "up", agent);
	end_series(to, !agent->link.client.down_since);
}

static void write_coverage(FILE *to, const struct farm_agent *agent)
{
	struct ratio coverage = agent->counters.last_coverage;

	if (!coverage.whole)
		return;
	start_series(to, "coverage_ratio", agent);
	fprintf(to, "} %.6f\n", (double)coverage.part / (double)coverage.whole);
}

static void write_variance(FILE *to, const struct farm_agent *agent)
{
	start_series(to, "sampling_variance_total", agent);
	fprintf(to, "} %.0f\n", agent->counters.variance);
}

static void write_last_window(FILE *to, const struct farm_agent *agent)
{
	if (!agent->counters.last_window_ms)
		return;
	start_series(to, "last_window_timestamp_seconds", agent);
	fprintf(to, "} %.3f\n", (double)agent->counters.last_window_ms / 1000);
}

static void write_loss(FILE *to, const struct farm_agent *agent)
{
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
		start_series(to, "loss_total", agent);
		write_label(to, ",", "cause", loss_descriptions[cause].name);
		end_series(to, agent->counters.totals.loss[cause]);
	}
}

/* Leaves the labels open. */
static void start_function(FILE *to, const char *name, const struct farm_agent *agent,
			   const char *image, const char *function)
{
	start_series(to, name, agent);
	write_label(to, ",", "image", image);
	write_label(to, ",", "function", function);
}

static void write_functions(FILE *to, const struct farm_agent *agent, const char *name,
			    enum metric metric)
{
	const struct function_series *all = &agent->counters.functions;

	if (!cost_in(agent->counters.cost, metric))
		return;
	for (const struct series *at = all->items; at < all->items + all->count; at++) {
		start_function(to, name, agent, at->image, at->name);
		end_series(to, cost_estimate(at->cost, metric));
	}
	start_function(to, name, agent, "", "[other]");
	end_series(to, cost_estimate(all->other, metric));
	if (!all->generation)
		return;
	/* Each value is a series of its own, so that a retirement shows in no rate. */
	start_function(to, name, agent, "", "[retired]");
	fprintf(to, ",generation=\"%" PRIu64 "\"", all->generation);
	end_series(to, cost_estimate(all->retired, metric));
}

static void write_function_instructions(FILE *to, const struct farm_agent *agent)
{
	write_functions(to, agent, "function_instructions_total", METRIC_INSTRUCTIONS);
}

static void write_function_cycles(FILE *to, const struct farm_agent *agent)
{
	write_functions(to, agent, "function_cycles_total", METRIC_CYCLES);
}

static const struct {
	const char *name, *type, *help;
	void (*write)(FILE *to, const struct farm_agent *agent);
} families[] = {
	{ "up", "gauge", "Whether the agent's stream is coming.", write_up },
	{ "agent_info", "gauge", "The agent's host, version and labels.", write_info },
	{ "coverage_ratio", "gauge", "The share of the latest window that is counted.",
	  write_coverage },
	{ "last_window_timestamp_seconds", "gauge",
	  "When the latest window closed, by the agent's clock.", write_last_window },
	{ "sampling_variance_total", "counter",
	  "Bounds the error of a share of the estimated instructions.", write_variance },
	{ "loss_total", "counter", "What was lost, by cause.", write_loss },
	{ "function_instructions_total", "counter",
	  "Instructions in each hot function itself; estimated if sampled.",
	  write_function_instructions },
	{ "function_cycles_total", "counter",
	  "Cycles in each hot function itself; estimated if sampled.", write_function_cycles },
};

void metrics_write(FILE *to, const struct farm *farm)
{
	const struct farm_agent *end = farm->agents + farm->count;

	for (size_t i = 0; i < COUNT_OF(plain_counters); i++) {
		write_heading(to, plain_counters[i].name, "counter", plain_counters[i].help);
		for (const struct farm_agent *agent = farm->agents; agent < end; agent++) {
			uint64_t value =
				load64((const char *)&agent->counters + plain_counters[i].offset);

			start_series(to, plain_counters[i].name, agent);
			if (plain_counters[i].is_ns)
				fprintf(to, "} %" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_SECOND,
					value % NS_PER_SECOND);
			else
				end_series(to, value);
		}
	}
	for (size_t i = 0; i < COUNT_OF(families); i++) {
		write_heading(to, families[i].name, families[i].type, families[i].help);
		for (const struct farm_agent *agent = farm->agents; agent < end; agent++)
			families[i].write(to, agent);
	}
}
