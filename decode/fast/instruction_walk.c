#include "decode/fast/instruction_walk.h"

#include "decode/etm4/atoms.h"
#include "decode/fast/careful_walk.h"

/* How many of the atoms finish the block. If they are too few, they become loose, and it is 0. */
static unsigned atoms_to_finish(struct walk *walk, uint32_t number, uint64_t atoms)
{
	unsigned length =
		path_node_instructions(path_node_at(&walk->flow->counters->graph, number));
	/* A change of mappings may have put a shorter block under the loose instructions. */
	unsigned needed = length > walk->loose ? length - walk->loose : 1;

	if (atoms_count(atoms) >= needed)
		return needed;
	walk->loose += atoms_count(atoms);
	return 0;
}

uint64_t walk_instructions(struct walk *walk, uint64_t atoms)
{
	while (atoms > NO_ATOMS) {
		uint32_t number = walk_find_block(walk);

		if (!number)
			return atoms;

		unsigned count = atoms_to_finish(walk, number, atoms);

		if (!count)
			break;
		if (!walk_enter_block(walk, number, atoms >> (count - 1) & 1))
			return atoms;
		walk->loose = 0;
		atoms >>= count;
	}
	walk_end_string(walk);
	return NO_ATOMS;
}

bool careful_walk_instructions(struct walk *walk, uint64_t atoms)
{
	while (atoms > NO_ATOMS) {
		if (walk_begin(walk)) {
			atoms = walk_instructions(walk, atoms);
			walk_end(walk);
			if (atoms == NO_ATOMS)
				break;
		}

		uint64_t place;
		uint32_t number = careful_find_block(walk, &place);

		if (!number) {
			walk->loose = 0;
			break;
		}

		unsigned count = atoms_to_finish(walk, number, atoms);

		if (!count)
			break;
		careful_enter_block(walk, number, place, atoms >> (count - 1) & 1);
		walk->loose = 0;
		atoms >>= count;
	}
	return true;
}
