#include "decode/fast/etm4_skip.h"

#include "decode/fast/run_format.h"

/* Whether an atom would change nothing, and an address only until the next atom. */
static bool is_adrift(const struct walk *walk)
{
	const struct flow *flow = walk->flow;
	const struct return_stack *returns = &walk->target->returns;

	return flow->thread.is_ignored && !flow->knows_next && !flow_knows_when(flow) &&
	       !walk->target->is_pending && !returns->depth && !returns->awaits_target;
}

void etm4_skip_runs(struct etm4_runs *runs, struct etm4_parser *parser, struct trace_bytes *input)
{
	if (input->end - input->at <= RUN_MAX_SIZE || runs->atoms_left || !is_adrift(&runs->walk))
		return;

	struct run_scan *scan = &runs->scan;
	const uint8_t *next = input->bytes + input->at,
		      *end = input->bytes + input->end - RUN_MAX_SIZE;
	const uint64_t *newest = address_newest(&parser->history);
	bool watches = flow_watches_addresses(runs->walk.flow);

	while (next < end) {
		if (!scan->end || next >= scan->end)
			run_scan_measure(scan, next, end);

		size_t number = scan->formats[next - scan->start];
		const struct address_form *form = &run_formats[number].address;

		if (!run_format_is_run(number))
			break;
		if (form->is_address) {
			uint64_t address = address_apply(form, newest, next);

			if (watches && flow_reach(runs->walk.flow, address_unpack(address)))
				break;
			address_remember(&parser->history, address);
		}
		next += run_format_size(number);
	}
	input->at = (size_t)(next - input->bytes);
}
