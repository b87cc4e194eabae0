#include "decode/fast/block_scan.h"

#include "decode/flow/code_scan.h"

uint32_t block_scan_node(struct counters *counters, const struct cursor *at, enum block_form form,
			 const struct region *region, uint64_t place, bool may_link)
{
	struct block block = { .start = without_thumb_bit(place) - region->bias,
			       .image = region->image,
			       .form = (uint8_t)form,
			       .is_thumb = place & THUMB_BIT };
	uint32_t number = path_graph_find(&counters->graph, at, &block);

	if (number) {
		if (may_link)
			path_graph_link(&counters->graph, at, number);
		return number;
	}
	block.function = counters_function(counters, at, block.image, block.start);
	if (block.function)
		code_scan(counters->functions->images, &block,
			  block_limit(counters->functions, &block, form >= BLOCK_AARCH32));
	return block.size ? counters_add(counters, at, &block, may_link) : 0;
}
