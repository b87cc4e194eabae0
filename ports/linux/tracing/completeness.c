#include "ports/linux/tracing/completeness.h"

enum { FAULTS_WITH_GAP = FAULT_TRUNCATED | FAULT_COLLISION | FAULT_PARTIAL };

/* A ring that has overflowed in this burst may look empty by now, and still be the cause. */
static bool is_failed_start(const struct completeness *completeness, unsigned faults)
{
	return (faults & FAULT_NO_START) &&
	       !((faults & FAULT_TRUNCATED) && completeness->needs_restart);
}

static void count_losses(const struct trace_finding *finding, struct event_consumer *consumer)
{
	event_consumer_loss(consumer, LOSS_TRUNCATED, !!(finding->faults & FAULT_TRUNCATED));
	event_consumer_loss(consumer, LOSS_COLLISIONS, !!(finding->faults & FAULT_COLLISION));
	event_consumer_loss(consumer, LOSS_PARTIAL, !!(finding->faults & FAULT_PARTIAL));
	event_consumer_loss(consumer, LOSS_UNCLAIMED_BYTES, finding->unclaimed_bytes);
	event_consumer_loss(consumer, LOSS_MISSING_BYTES, finding->missing_bytes);
	event_consumer_loss(consumer, LOSS_STALE_BUFFERS, !!(finding->faults & FAULT_STALE));
}

/* A TRBE that fills up has lost what came next. The other sinks have lost what came first. */
static void place_gaps(struct completeness *completeness, struct trace_finding *finding)
{
	struct chunk *chunk = &finding->chunk;
	bool has_gap = finding->faults & (FAULTS_WITH_GAP | FAULT_WRAPPED);

	chunk->follows_gap = completeness->is_after_gap || (has_gap && !finding->stops_when_full);
	chunk->precedes_gap =
		(finding->faults & FAULT_TRUNCATED) || (has_gap && finding->stops_when_full);
	chunk->is_continuous = !chunk->follows_gap && !(finding->faults & FAULT_CONTENDED);
	completeness->is_after_gap = chunk->precedes_gap;
}

enum verdict completeness_judge(struct completeness *completeness, struct trace_finding *finding,
				struct event_consumer *consumer)
{
	unsigned faults = finding->faults;

	if (is_failed_start(completeness, faults)) {
		event_consumer_loss(consumer, LOSS_FAILED_STARTS, !completeness->has_failed_start);
		completeness->has_failed_start = completeness->is_after_gap = true;
		return VERDICT_FAILED_START;
	}
	count_losses(finding, consumer);
	completeness->needs_restart |= faults & FAULT_TRUNCATED;
	completeness->is_in_doubt |= faults & (FAULT_CONTENDED | FAULT_STALE);
	completeness->is_after_gap |= finding->unclaimed_bytes;
	if (finding->missing_bytes || (faults & (FAULT_STALE | FAULT_UNFAIR))) {
		completeness->stale_bytes += finding->chunk.size;
		completeness->is_after_gap = true;
		return VERDICT_NOTHING;
	}
	completeness->has_overflowed |= faults & (FAULT_TRUNCATED | FAULT_WRAPPED);
	if (!finding->chunk.size) {
		completeness->is_after_gap |= faults & FAULT_TRUNCATED;
		return VERDICT_NOTHING;
	}
	place_gaps(completeness, finding);
	return VERDICT_DECODE;
}

void completeness_add_gap(struct completeness *completeness)
{
	completeness->is_after_gap = true;
}

void completeness_restart(struct completeness *completeness)
{
	completeness->needs_restart = completeness->has_failed_start = false;
}

void completeness_end_burst(struct completeness *completeness, struct burst *burst)
{
	if (completeness->has_overflowed)
		burst->fill_percent = 100;
	burst->stale_bytes = completeness->stale_bytes;
	burst->has_failed_start = completeness->has_failed_start;
	burst->is_in_doubt = completeness->is_in_doubt;
	completeness->has_overflowed = completeness->is_in_doubt = false;
	completeness->stale_bytes = 0;
}
