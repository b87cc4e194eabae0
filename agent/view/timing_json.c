#include "agent/view/timing_json.h"

#include <stdlib.h>

/* Each is null if nothing was measured. */
static void write_quantiles(struct json *json, const struct histogram *histogram, const char *unit)
{
	static const struct {
		const char *name;
		unsigned permille;
	} quantiles[] = { { "p50", 500 }, { "p99", 990 }, { "max", 1000 } };
	char name[32];

	for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
		snprintf(name, sizeof(name), "%s_%s", quantiles[i].name, unit);
		if (histogram->count)
			json_number(json, name,
				    histogram_quantile(histogram, quantiles[i].permille));
		else
			json_string(json, name, NULL);
	}
}

void latency_json(struct json *json, const struct latency *latency)
{
	json_string(json, "name", latency->name);
	json_number(json, "calls", latency_calls(latency));
	json_number(json, "cut", latency->cut);
	json_number(json, "probed", latency->counts.probed);
	json_ratio(json, "watched", min64(latency_calls(latency), latency_all_calls(latency)),
		   latency_all_calls(latency));
	write_quantiles(json, &latency->ns, "ns");
	write_quantiles(json, &latency->cycles, "cycles");
	write_quantiles(json, &latency->instructions, "instructions");
}

void incident_head_json(struct json *json, const struct incident_row *incident)
{
	json_string(json, "trigger", incident->trigger);
	json_signed(json, "pid", incident->pid);
	json_signed(json, "tid", incident->tid);
	json_string(json, "comm", incident->comm);
	json_signed(json, "cpu", incident->cpu);
	if (incident->signal)
		json_signed(json, "signal", incident->signal);
	if (incident->is_timed) {
		json_number(json, "time_ns", incident->time_ns);
		json_number(json, "duration_ns", incident->duration_ns);
		json_number(json, "away_ns", incident_away_ns(incident));
	} else {
		json_string(json, "duration_ns", NULL);
	}
	json_number(json, "instructions", incident->instructions);
	json_number(json, "cycles", incident->cycles);
	json_boolean(json, "truncated", incident->is_truncated);
	json_number(json, "gaps", incident->gaps);
	if (incident->is_unfinished)
		json_boolean(json, "unfinished", true);
}

static void write_names(struct json *json, const char *key, const struct incident_row *incident,
			const uint16_t *indexes, size_t count)
{
	char text[LABEL_SIZE];

	json_open(json, key, '[');
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, incident_label(text, incident, indexes[i]));
	json_close(json, ']');
}

void incident_stack_json(struct json *json, const struct incident_row *incident)
{
	json_boolean(json, "stack_is_whole", incident->is_stack_whole);
	write_names(json, "stack", incident, incident->stack, incident->depth);
}

static void write_thread(struct json *json, const char *key, const struct incident_row *incident,
			 const struct incident_thread *thread, enum thread_role role)
{
	json_open(json, key, '{');
	json_signed(json, "pid", thread->pid);
	json_signed(json, "tid", thread->tid);
	json_string(json, "comm", thread->comm);
	if (role == THREAD_MEANWHILE)
		json_number(json, "ns", thread->ns);
	if (role == THREAD_OF_PROCESS) {
		json_boolean(json, "stack_is_whole", thread->is_stack_whole);
		write_names(json, "stack", incident, thread->stack, thread->depth);
		write_names(json, "calls", incident, thread->calls, thread->call_count);
	}
	json_close(json, '}');
}

static void write_threads(struct json *json, const char *key, const struct incident_row *incident,
			  enum thread_role role)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < incident->thread_count; i++)
		if (incident->threads[i].roles & role)
			write_thread(json, NULL, incident, &incident->threads[i], role);
	json_close(json, ']');
}

static void write_functions(struct json *json, const struct incident_row *incident,
			    const struct ranking *ranking)
{
	char text[LABEL_SIZE];

	json_open(json, "functions", '[');
	for (const struct ranked_function *at = ranking->functions;
	     at < ranking->functions + ranking->count; at++) {
		json_open(json, NULL, '{');
		json_string(json, "name",
			    named_function_label(text, sizeof(text), &at->own->function));
		json_string(json, "image", at->own->function.image);
		json_number(json, "instructions", at->own->instructions);
		json_number(json, "cycles", at->own->cycles);
		json_number(json, "calls", at->own->calls);
		if (ranking->knows_usual) {
			json_thousandths(json, "usual_instructions",
					 at->usual < 1e15 ? (uint64_t)(1000 * at->usual)
							  : UINT64_MAX);
			json_boolean(json, "unusual", incident_is_unusual(incident, ranking, at));
		}
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_branches(struct json *json, const struct incident_row *incident)
{
	char text[LABEL_SIZE];

	json_open(json, "branches", '[');
	for (const struct incident_branch *at = incident->branches;
	     at < incident->branches + incident->branch_count; at++) {
		json_open(json, NULL, '{');
		json_string(json, "kind", branch_names[at->kind]);
		json_string(json, "from_function",
			    incident_label(text, incident, at->from_function));
		json_address(json, "from", at->from);
		json_string(json, "to_function",
			    at->to_function == NO_INCIDENT_FUNCTION
				    ? NULL
				    : incident_label(text, incident, at->to_function));
		json_address(json, "to", at->to);
		json_close(json, '}');
	}
	json_close(json, ']');
}

int incident_json(struct json *json, const struct profile *profile,
		  const struct incident_row *incident, struct error *error)
{
	struct ranking ranking;
	char text[LABEL_SIZE];

	if (incident_rank(&ranking, profile, incident, error))
		return -1;
	incident_head_json(json, incident);
	json_open(json, "away", '{');
	for (size_t kind = AWAY_NOT + 1; incident->is_timed && kind < AWAY_KINDS; kind++)
		if (incident->away_ns[kind])
			json_number(json, away_names[kind], incident->away_ns[kind]);
	json_close(json, '}');
	incident_stack_json(json, incident);
	if (ranking.unusual_call)
		json_string(json, "unusual_call",
			    named_function_label(text, sizeof(text), ranking.unusual_call));
	write_threads(json, "threads", incident, THREAD_OF_PROCESS);
	write_threads(json, "meanwhile", incident, THREAD_MEANWHILE);
	if (incident_waker(incident))
		write_thread(json, "woken_by", incident, incident_waker(incident), THREAD_WAKER);
	else
		json_string(json, "woken_by", NULL);
	write_functions(json, incident, &ranking);
	write_branches(json, incident);
	free(ranking.functions);
	return 0;
}
