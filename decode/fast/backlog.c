#include "decode/fast/backlog.h"

#include "decode/fast/caches.h"
#include "decode/fast/careful_walk.h"

static uint64_t read_atoms(uint32_t *spelled)
{
	uint64_t atoms = *spelled;

	*spelled = 0;
	return atoms;
}

static const struct spelling spelling = { spell_plainly, read_atoms, MARK_BACKLOG, walk_atoms,
					  careful_walk_atoms };

/* Has the flow see one item itself. Without a return stack, that cannot fail. */
static void take_carefully(struct walk *walk, const struct item *item)
{
	if (!item->atoms) {
		flow_cycles(walk->flow, item->cycles);
		return;
	}
	if (item->value)
		target_set(walk->target, spell_plainly(item->value));
	careful_walk_atoms(walk, item->atoms);
}

void backlog_run(struct backlog *backlog, struct walk *walk)
{
	const struct item *item = backlog->items, *end = item + backlog->count;
	struct item_taker taker = { walk, &fast_caches_of(walk->flow->set)->runs, &spelling,
				    .logs_hits = walk->flow->notes_paths };

	while (item < end) {
		if (walk->target->is_pending || !walk_begin(walk)) {
			take_carefully(walk, item++);
			continue;
		}

		const struct item *last = taker.logs_hits ? item + 1 : end;

		item = item_list_take(&taker, item, last);
		walk_end(walk);
		if (item < last) {
			item_list_finish_run(&taker);
			item++;
		}
	}
	if (backlog->address)
		target_set(walk->target, spell_plainly(backlog->address));
	backlog->count = 0;
	backlog->address = 0;
}
