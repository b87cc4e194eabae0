#include "decode/flow/disagreement.h"

void flow_disagree(struct flow *flow, uint32_t image_number)
{
	struct image *image = &flow->images->slots[image_number];

	diagnostics_lose(flow->diagnostics, LOSS_DISAGREEMENTS, 1);
	if (!image->has_disagreed)
		diagnostics_warn(
			flow->diagnostics, ERROR_BAD_IMAGE,
			"trace and code disagree in %s: the file may not be the build that ran, or "
			"the trace is damaged, so some paths there may never have run",
			image->path);
	image->has_disagreed = true;
}

void flow_disagree_here(struct flow *flow)
{
	flow_disagree(flow, flow_block(flow).image);
}
