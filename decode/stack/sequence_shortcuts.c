#include "decode/stack/sequence_shortcuts.h"

#include <stdlib.h>

#include "decode/stack/known_step.h"

enum { MAX_ENTRIES = 1 << 14 };

int sequence_shortcuts_init(struct sequence_shortcuts *shortcuts, size_t bytes,
			    struct call_nodes *nodes)
{
	size_t count = min_size(MAX_ENTRIES, 1 + bytes / (sizeof(struct sequence_shortcut) +
							  sizeof(*shortcuts->legs)));

	*shortcuts = (struct sequence_shortcuts){ .entries = calloc(
							  count, sizeof(struct sequence_shortcut)),
						  .legs = calloc(count, sizeof(*shortcuts->legs)),
						  .count = (uint32_t)count,
						  .is_empty = true,
						  .nodes = nodes };
	return shortcuts->entries && shortcuts->legs ? 0 : -1;
}

void sequence_shortcuts_fini(struct sequence_shortcuts *shortcuts)
{
	free(shortcuts->entries);
	free(shortcuts->legs);
}

static void count_hits(const struct sequence_shortcuts *shortcuts,
		       const struct sequence_shortcut *entry)
{
	const struct shortcut_leg *legs = shortcuts->legs[entry - shortcuts->entries];
	struct call_node *rows = shortcuts->nodes->rows;
	uint64_t hits = entry->hits;

	rows[entry->from].self += hits * entry->lead;
	for (size_t i = 0, count = entry->step_count; i < count; i++) {
		struct shortcut_leg leg = legs[i];

		rows[leg.node].self += hits * leg.instructions;
		rows[leg.node].calls += (uint32_t)hits * leg.calls;
	}
}

void sequence_shortcuts_flush(struct sequence_shortcuts *shortcuts)
{
	if (shortcuts->is_empty)
		return;
	for (size_t i = 0; i < shortcuts->count; i++)
		if (shortcuts->entries[i].hits)
			count_hits(shortcuts, &shortcuts->entries[i]);
	memset(shortcuts->entries, 0, shortcuts->count * sizeof(struct sequence_shortcut));
	shortcuts->is_empty = true;
}

bool sequence_shortcuts_learn(struct sequence_shortcuts *shortcuts, uint32_t from,
			      uint16_t sequence, const struct call_step *steps, size_t count,
			      uint32_t instructions)
{
	struct sequence_shortcut *entry = sequence_shortcuts_place(shortcuts, from, sequence);
	struct shortcut_leg legs[SEQUENCE_MAX_STEPS];
	uint32_t node = from;

	for (size_t i = 0; i < count; i++) {
		uint32_t length =
			(i + 1 < count ? steps[i + 1].offset : instructions) - steps[i].offset;
		struct shortcut shortcut;

		/* A provisional node's caller may yet change. */
		if (!known_step_find(shortcuts->nodes, node, steps[i], &shortcut) ||
		    (steps[i].kind == BRANCH_RETURN &&
		     (shortcuts->nodes->rows[node].flags & NODE_PROVISIONAL)) ||
		    length >> LEG_LENGTH_BITS)
			return false;
		node = shortcut.to;
		legs[i] = (struct shortcut_leg){ node & ((1U << NODE_NUMBER_BITS) - 1),
						 shortcut.calls & 1,
						 length & ((1U << LEG_LENGTH_BITS) - 1) };
	}
	if (entry->hits)
		count_hits(shortcuts, entry);
	*entry = (struct sequence_shortcut){
		from, sequence, steps[0].offset, node & 0xffffff, (uint8_t)count, 0
	};
	memcpy(shortcuts->legs[entry - shortcuts->entries], legs, sizeof(legs));
	shortcuts->is_empty = false;
	return true;
}
