#include "agent/view/diagnosis.h"

#include <inttypes.h>

#include "agent/cli/command.h"

static const char *reason_for_nothing(const struct totals *totals)
{
	const uint64_t *loss = totals->loss;

	if (!totals->trace_bytes) {
		if (totals->coverage.shortfalls & SHORTFALL_CUT_OFF)
			return "it was cut off before a window with any trace had closed";
		if (loss[LOSS_MISSING_BYTES])
			return "no bytes of trace: AUX records announce some, but the file has "
			       "none";
		if (loss[LOSS_UNCLAIMED_BYTES])
			return "no bytes of trace that an AUX record describes";
		if (loss[LOSS_FAILED_STARTS])
			return "no bytes of trace: tracing never started; is the sink in use?";
		return "no bytes of instruction trace arrived";
	}
	if (loss[LOSS_NO_IMAGE])
		return "no image for the code that ran; see the warnings for each";
	if (loss[LOSS_UNMAPPED])
		return "no image: the trace's addresses are outside every mapping of its threads";
	if (loss[LOSS_UNKNOWN_ID_BYTES] > loss[LOSS_UNSYNCED_BYTES])
		return "the trace has an unknown trace ID; see the warning for the IDs seen";
	if (loss[LOSS_BAD_PACKETS])
		return "only bad packets follow each sync; are the tracer's registers right?";
	if (loss[LOSS_UNSYNCED_BYTES])
		return "no sync packet, which decoding must start from; use a larger buffer";
	return "the trace holds no instructions: the target did not run while it was traced, or a "
	       "filter left them all out";
}

/* A pause in tracing may have fallen wholly in the kernel. */
static const char *shortfall_meaning(const struct coverage *coverage, size_t bit)
{
	if (1U << bit == SHORTFALL_SAMPLED && coverage_has(coverage, FIGURE_AUDIT) &&
	    coverage->counted && coverage->counted == coverage->retired.user)
		return "tracing paused, though the audit finds nothing of user space missing";
	return shortfall_descriptions[bit].meaning;
}

int diagnosis_check_complete(const struct profile *profile, struct error *reason)
{
	const struct totals *totals = &profile->totals;

	for (size_t bit = SHORTFALL_KINDS; bit--;)
		if (totals->coverage.shortfalls >> bit & 1)
			return fail(reason, "%s", shortfall_meaning(&totals->coverage, bit));
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (totals->loss[cause] && loss_descriptions[cause].affects_totals)
			return fail(reason, "%s: %" PRIu64, loss_descriptions[cause].meaning,
				    totals->loss[cause]);
	return 0;
}

int diagnosis_check(const struct profile *profile, struct error *error)
{
	if (profile_weight(profile) ||
	    (!profile->cost.instructions && profile->timings.incident_count))
		return 0;
	if (profile->cost.instructions)
		return fail(error,
			    "the trace has no cycle counts; trace with \"coretap run --cycles\"");
	return fail(error, "nothing was decoded: %s", reason_for_nothing(&profile->totals));
}

void diagnosis_warn_of_totals(const struct totals *totals)
{
	for (size_t bit = 0; bit < SHORTFALL_KINDS; bit++)
		if (totals->coverage.shortfalls >> bit & 1)
			log_message("warning: the run is incomplete: %s",
				    shortfall_meaning(&totals->coverage, bit));
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (totals->loss[cause] &&
		    (loss_descriptions[cause].affects_totals || cause == LOSS_FOLDED_ROWS))
			log_message("warning: %s: %" PRIu64, loss_descriptions[cause].meaning,
				    totals->loss[cause]);
}

void diagnosis_warn_of_loss(const struct profile *profile)
{
	struct totals totals = profile_totals(profile);

	diagnosis_warn_of_totals(&totals);
}

static const char *why_no_call(const struct profile *profile, unsigned facts)
{
	if ((facts & WATCH_IFUNC) && !(facts & WATCH_FOUND))
		return "it is an IFUNC whose choices cannot be read; name the one in the hot list";
	if (!(facts & (WATCH_FOUND | WATCH_PROBED)))
		return "no code that was traced has that name; is it inlined, or its image "
		       "stripped?";
	if (!(facts & WATCH_PROBED) && !totals_are_complete(&profile->totals))
		return "none was in the part of the run that was traced; --lossless sees all";
	return "it was not called, or only where it is inlined";
}

static void warn_of_watch(const struct profile *profile, const char *function)
{
	const struct timings *timings = &profile->timings;
	const struct latency *latency = NULL;

	for (size_t i = 0; i < timings->latency_count; i++)
		latency = strcmp(timings->latencies[i]->name, function) ? latency
									: timings->latencies[i];
	if (!latency || (!latency_calls(latency) && !latency->cut && !latency_all_calls(latency)))
		log_message("warning: no call of %s was seen: %s", function,
			    why_no_call(profile, latency ? latency->counts.facts : 0));
	else if (!latency->ns.count && profile->totals.loss[LOSS_UNTIMED_CALLS])
		log_message(
			"warning: the calls of %s have no time, as the board's timestamp generator "
			"is off; firmware or a debugger must start it",
			function);
	else if (latency->instructions.count && !latency->ns.count)
		log_message("warning: the calls of %s have no time; that needs timestamps, and "
			    "--timestamp-frequency if they are not on perf's clock",
			    function);
}

void diagnosis_warn_of_watches(const struct profile *profile,
			       const struct timing_settings *settings)
{
	for (unsigned i = 0; profile->cost.instructions && i < settings->watch_count; i++)
		warn_of_watch(profile, settings->watches[i].function);
}
