#include "ports/linux/perf/shared_sink.h"

#include "decode/base/bytes.h"

/* From an AUX record until its event has given up the sink, with interrupts off. */
enum { RELEASE_NS = 5000, DIGESTED_BYTES = 4096 };

unsigned shared_sink_start(struct shared_sink *shared, int32_t cpu, int32_t tid, uint64_t time)
{
	/* A thread that moves has given up the sink first, even if it left no trace to drain. */
	bool has_company = tid <= 0 || tid != shared->last_tid || shared->is_contended ||
			   shared->was_contended;

	shared->last_tid = tid;
	if (shared->is_running && has_company) {
		shared->is_contended |= cpu != shared->first_cpu;
	} else {
		shared->is_running = true;
		shared->first_cpu = cpu;
		shared->is_contended = has_company && shared->drained_time &&
				       cpu != shared->drained_cpu &&
				       time - shared->drained_time < RELEASE_NS;
	}
	return shared->is_contended ? FAULT_CONTENDED : 0;
}

void shared_sink_stop(struct shared_sink *shared)
{
	shared->is_running = shared->is_contended = shared->was_contended = false;
}

unsigned shared_sink_drain(struct shared_sink *shared, const struct chunk *chunk, uint64_t time,
			   bool is_etb10)
{
	size_t at_hand = chunk->pieces[1] ? chunk->first_piece_size : (size_t)chunk->size;
	uint64_t digest =
		hash_bytes(chunk->size, chunk->pieces[0], min_size(at_hand, DIGESTED_BYTES));
	/* An event that started during the last drain has no start of its own in this turn. */
	bool is_doubtful =
		shared->is_contended ||
		(shared->was_contended && (!shared->is_running || shared->first_cpu != chunk->cpu));
	bool is_misplaced = is_etb10 && shared->is_running && shared->first_cpu != chunk->cpu;
	bool is_repeat = false;

	/* A thread can make the same trace again, but not with another CPU's ID or in company. */
	for (struct drained *at = shared->recent; at < shared->recent + RECENT_DRAINS; at++) {
		is_repeat |= digest == at->digest &&
			     (is_doubtful || at->is_doubtful || at->cpu != chunk->cpu);
		at->is_doubtful &= at->cpu != chunk->cpu;
	}
	shared->recent[shared->drains++ % RECENT_DRAINS] =
		(struct drained){ digest, chunk->cpu, is_doubtful };
	shared->is_running = shared->is_contended = false;
	shared->was_contended = is_doubtful;
	shared->drained_cpu = chunk->cpu;
	shared->drained_time = time;
	return is_misplaced || is_repeat ? FAULT_STALE : is_doubtful ? FAULT_CONTENDED : 0;
}
