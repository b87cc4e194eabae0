#include "decode/model/row.h"

#include "decode/base/bytes.h"

uint64_t image_id_of(const char *path, const struct build_id *build_id)
{
	return hash_bytes(hash_bytes(1, path, strlen(path)), build_id->bytes, build_id->size);
}

uint64_t function_id_of(uint64_t image_id, uint64_t start)
{
	return max64(hash_mix(hash_mix(0, image_id), start), FUNCTION_FIRST_REAL);
}

void totals_add(struct totals *sum, const struct totals *part)
{
	sum->trace_bytes += part->trace_bytes;
	for (size_t i = 0; i < ENGINE_KINDS; i++)
		sum->by_engine[i] += part->by_engine[i];
	for (size_t i = 0; i < LOSS_CAUSES; i++)
		sum->loss[i] += part->loss[i];
	coverage_add(&sum->coverage, &part->coverage);
}

bool totals_are_complete(const struct totals *totals)
{
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (totals->loss[cause] && loss_descriptions[cause].affects_totals)
			return false;
	return !totals->coverage.shortfalls;
}
