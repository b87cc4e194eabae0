#include "decode/model/row.h"

#include <inttypes.h>
#include <stdio.h>

#include "decode/base/bytes.h"

void rows_end_stretch(struct row_consumer *consumer)
{
	struct totals totals = { .coverage.ends_stretch = true };

	consumer->put(consumer, &(struct row){ .type = ROW_TOTALS, .totals = &totals });
}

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
	if (*part->opencsd)
		memcpy(sum->opencsd, part->opencsd, sizeof(sum->opencsd));
	coverage_add(&sum->coverage, &part->coverage);
}

uint64_t totals_coverage(const struct totals *totals, uint64_t *covered)
{
	const struct coverage *coverage = &totals->coverage;

	if (!coverage_has(coverage, FIGURE_AUDIT) || !coverage->retired.user) {
		*covered = min64(coverage->covered, coverage->ran);
		return (coverage->shortfalls & SHORTFALL_CUT_OFF) && *covered == coverage->ran
			       ? 0
			       : coverage->ran;
	}
	*covered = totals_are_complete(totals) ? coverage->retired.user
					       : min64(coverage->counted, coverage->retired.user);
	return coverage->retired.user;
}

bool totals_are_complete(const struct totals *totals)
{
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		if (totals->loss[cause] && loss_descriptions[cause].affects_totals)
			return false;
	return !totals->coverage.shortfalls;
}

const char *named_function_label(char *text, size_t size, const struct named_function *function)
{
	if (*function->name || !*function->image)
		snprintf(text, size, "%s", *function->name ? function->name : "[unknown]");
	else
		snprintf(text, size, "%s+0x%" PRIx64, basename(function->image), function->start);
	return text;
}

uint64_t named_function_id(const struct named_function *function)
{
	return *function->image ? function_id_of(image_id_of(function->image, &function->build_id),
						 function->start)
				: FUNCTION_UNKNOWN;
}
