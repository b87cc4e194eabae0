#include "ports/linux/sharing.h"

#include "decode/base/bytes.h"

/* From an AUX record until its event has given up the sink, with interrupts off. */
enum { RELEASE_NS = 5000, DIGESTED_BYTES = 4096 };

void sharing_start(struct sharing *sharing, int32_t cpu, uint64_t time)
{
	if (sharing->is_running) {
		sharing->is_contended |= cpu != sharing->first_cpu;
		return;
	}
	sharing->is_running = true;
	sharing->first_cpu = cpu;
	sharing->is_contended = sharing->drained_time && cpu != sharing->drained_cpu &&
				time - sharing->drained_time < RELEASE_NS;
}

void sharing_stop(struct sharing *sharing)
{
	sharing->is_running = sharing->is_contended = sharing->was_contended = false;
}

enum sharing_verdict sharing_drain(struct sharing *sharing, const struct chunk *chunk,
				   uint64_t time, bool is_etb10)
{
	size_t at_hand = chunk->pieces[1] ? chunk->first_piece_size : (size_t)chunk->size;
	uint64_t digest =
		hash_bytes(chunk->size, chunk->pieces[0], min_size(at_hand, DIGESTED_BYTES));
	/* An event that started during the last drain has no start of its own in this turn. */
	bool is_doubtful = sharing->is_contended ||
			   (sharing->was_contended &&
			    (!sharing->is_running || sharing->first_cpu != chunk->cpu));
	bool is_misplaced = is_etb10 && sharing->is_running && sharing->first_cpu != chunk->cpu;
	bool is_repeat = is_doubtful && digest == sharing->digest;

	*sharing = (struct sharing){ .was_contended = is_doubtful,
				     .drained_cpu = chunk->cpu,
				     .drained_time = time,
				     .digest = digest };
	return is_misplaced || is_repeat ? SHARING_STALE
	       : is_doubtful             ? SHARING_DOUBTFUL
					 : SHARING_SOUND;
}
