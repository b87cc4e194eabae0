#include "decode/task/visits.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

int visits_init(struct visits *visits, size_t bytes)
{
	*visits = (struct visits){ .capacity = bytes / sizeof(struct visit) };
	visits->ring = calloc(visits->capacity, sizeof(struct visit));
	return visits->ring ? 0 : -1;
}

void visits_fini(struct visits *visits)
{
	free(visits->ring);
}

uint64_t visits_first(const struct visits *visits)
{
	return visits->count - min64(visits->count, visits->capacity) + 1;
}

struct visit *visits_get(const struct visits *visits, uint64_t number)
{
	return number >= visits_first(visits) && number <= visits->count
		       ? &visits->ring[number % visits->capacity]
		       : NULL;
}

void visits_note(struct visits *visits, struct itinerary *itinerary, int32_t tid, int32_t cpu,
		 uint64_t sink, uint64_t time)
{
	if (itinerary->sink && itinerary->sink != sink) {
		*visits_get(visits, ++visits->count) =
			(struct visit){ .begin = time,
					.sink = sink,
					.from_sink = itinerary->sink,
					.tid = tid,
					.from_cpu = itinerary->cpu,
					.previous = itinerary->latest };
		itinerary->latest = visits->count;
	}
	itinerary->sink = sink;
	itinerary->cpu = cpu;
}

uint64_t visits_find(const struct visits *visits, const struct itinerary *itinerary, uint64_t sink,
		     uint64_t begin, uint64_t end)
{
	uint64_t found = VISIT_UNKNOWN, visited = itinerary->sink;

	for (uint64_t number = itinerary->latest;;) {
		const struct visit *visit = visits_get(visits, number);

		if (number && !visit)
			return VISIT_UNKNOWN;
		if (visited == sink && (!visit || visit->begin <= end)) {
			if (found != VISIT_UNKNOWN)
				return VISIT_UNKNOWN;
			found = number;
		}
		if (!visit || visit->begin <= begin)
			return found;
		visited = visit->from_sink;
		number = visit->previous;
	}
}
