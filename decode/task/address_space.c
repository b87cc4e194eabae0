#include "decode/task/address_space.h"

#include "decode/base/bytes.h"

enum { TAG_LIMIT = 1 << TAG_BITS };

void tags_lapse(struct tags *tags)
{
	tags->floor = tags->next;
}

bool tags_recycle(struct tags *tags, struct tasks *tasks)
{
	if (tags->next < TAG_LIMIT / 2)
		return false;
	*tags = (struct tags){ 0 };
	tasks->kernel.tag = 0;
	for (uint32_t i = 1; i < tasks->end; i++)
		tasks->slots[i].tag = 0;
	return true;
}

static struct mapping_set mapping_set_of(const struct address_space *space,
					 const struct task *process)
{
	const struct exec_context *where = &space->where;
	uint64_t not_before = where->not_before;
	struct mapping_set mapping_set = { .exec_time = UINT64_MAX };
	bool has_begun = false;

	if (process->reached_in == where->chunk)
		not_before = max64(not_before, process->reached);
	if (not_before >= process->latest.cutoff)
		return process->latest;
	/* The list is newest first. If no program has begun by then, the first will do. */
	for (uint32_t at = process->mappings; at; at = space->tasks->mappings[at].next) {
		const struct mapping *mapping = &space->tasks->mappings[at];

		if (mapping->is_preview)
			continue;
		if (!has_begun)
			mapping_set.exec_time = mapping->exec_time;
		has_begun |= mapping->exec_time <= not_before;
		if (mapping->map_time <= max64(where->not_after, not_before))
			mapping_set.cutoff = max64(mapping_set.cutoff, mapping->map_time);
	}
	return mapping_set;
}

static uint32_t tag_for(struct address_space *space, struct task *owner)
{
	struct tags *tags = space->tags;

	/* Dumps differ between CPUs and states, which a process's tag knows nothing of. */
	if (space->tasks->has_dumps || owner->tag <= tags->floor ||
	    memcmp(&owner->tagged_set, &space->mapping_set, sizeof(space->mapping_set)) != 0) {
		owner->tag = tags->next + 1 < TAG_LIMIT ? ++tags->next : 0;
		owner->tagged_set = space->mapping_set;
	}
	return owner->tag;
}

void address_space_enter(struct address_space *space, const struct exec_context *where)
{
	struct task *owner = where->process ? where->process : &space->tasks->kernel;
	bool is_same_place = where->process == space->where.process &&
			     where->space == space->where.space &&
			     where->chunk == space->where.chunk;
	struct mapping_set before = space->mapping_set;

	space->where = *where;
	space->mapping_set = mapping_set_of(space, owner);

	const struct mapping *waiting =
		replacements_next(space->tasks, where, space->mapping_set.exec_time);

	if (waiting)
		space->mapping_set.cutoff = waiting->map_time - 1;
	if (is_same_place && !memcmp(&before, &space->mapping_set, sizeof(before)))
		return;
	space->tag = tag_for(space, owner);
	memset(space->recent, 0, sizeof(space->recent));
}

static bool is_visible(const struct address_space *space, const struct mapping *mapping)
{
	unsigned seen_from = mapping->spaces, here = space->where.space;
	unsigned security = seen_from & (SPACE_SECURE | SPACE_NONSECURE);
	unsigned level = seen_from & (SPACE_HYPERVISOR | SPACE_MONITOR);

	if (mapping->cpu != NO_CPU && mapping->cpu != space->cpu)
		return false;
	return !here || ((!security || (security & here)) && (!level || (level & here)));
}

enum fitness { UNFIT, PREVIEWED, IN_LATER_PROGRAM, NOT_YET_MAPPED, IN_FORCE };

static enum fitness fitness_of(const struct mapping *mapping, const struct mapping_set *mapping_set)
{
	if (mapping->is_preview)
		return PREVIEWED;
	if (mapping->exec_time != mapping_set->exec_time)
		return mapping->exec_time > mapping_set->exec_time ? IN_LATER_PROGRAM : UNFIT;
	return mapping->map_time <= mapping_set->cutoff ? IN_FORCE : NOT_YET_MAPPED;
}

/* Also narrows [*low, *high] to addresses around `address` that have the same answer. */
static const struct mapping *best_mapping(const struct address_space *space,
					  const struct task *owner,
					  const struct mapping_set *mapping_set, uint64_t address,
					  uint64_t *low, uint64_t *high)
{
	const struct mapping *best = NULL;
	enum fitness best_fitness = UNFIT;

	for (uint32_t at = owner->mappings; at && best_fitness != IN_FORCE;) {
		const struct mapping *mapping = &space->tasks->mappings[at];
		enum fitness fitness =
			is_visible(space, mapping) ? fitness_of(mapping, mapping_set) : UNFIT;
		uint64_t first = mapping->extent.address, last = first + mapping->extent.size - 1;

		at = mapping->next;
		if (fitness == UNFIT)
			continue;
		if (address < first) {
			*high = min64(*high, first - 1);
		} else if (address > last) {
			*low = max64(*low, last + 1);
		} else {
			*low = max64(*low, first);
			*high = min64(*high, last);
			/* The newest of those in force wins, and the soonest of those to come. */
			if (fitness >= best_fitness) {
				best = mapping;
				best_fitness = fitness;
			}
		}
	}
	return best;
}

static void advance_to(struct address_space *space, uint64_t exec_time)
{
	struct exec_context where = space->where;

	where.process->reached = exec_time;
	where.process->reached_in = where.chunk;
	address_space_enter(space, &where);
}

static const struct mapping *find_mapping(struct address_space *space, uint64_t address,
					  uint64_t *low, uint64_t *high)
{
	const struct task *process = space->where.process, *kernel = &space->tasks->kernel;
	const struct mapping *mapping = NULL;

	if (process)
		mapping = best_mapping(space, process, &space->mapping_set, address, low, high);
	if (mapping && fitness_of(mapping, &space->mapping_set) == IN_LATER_PROGRAM) {
		advance_to(space, mapping->exec_time);
		mapping = best_mapping(space, process, &space->mapping_set, address, low, high);
	}
	if (!mapping)
		mapping =
			best_mapping(space, kernel, process ? &kernel->latest : &space->mapping_set,
				     address, low, high);
	return mapping;
}

static const struct extent *place(struct address_space *space, const struct mapping *mapping,
				  uint64_t address, uint64_t *bias)
{
	const struct image *image = images_open(space->tasks->images, mapping->image);

	return image ? image_place(image, &mapping->extent, address, bias) : NULL;
}

static __attribute__((noinline)) const struct region *find_region(struct address_space *space,
								  uint64_t address, uint32_t *image)
{
	uint64_t low = 0, high = UINT64_MAX, bias;

	const struct mapping *mapping = find_mapping(space, address, &low, &high);
	const struct extent *segment = mapping ? place(space, mapping, address, &bias) : NULL;

	*image = mapping ? mapping->image : 0;
	if (mapping)
		replacements_note_run(space->tasks, &space->where, space->mapping_set.exec_time,
				      mapping, address);
	if (!segment)
		return NULL;

	struct region *region = &space->recent[space->next_recent++ % REGIONS_CACHED];
	uint64_t into_segment = address - bias - segment->address;
	uint64_t before = min64(address - low, into_segment);
	uint64_t after = min64(high - address, segment->size - into_segment - 1);

	*region = (struct region){ address - before, before + after + 1, bias, mapping->image };
	return region;
}

const struct region *address_space_find(struct address_space *space, uint64_t address,
					uint32_t *image)
{
	for (size_t i = 0; i < REGIONS_CACHED; i++)
		if (address - space->recent[i].start < space->recent[i].size)
			return &space->recent[i];
	return find_region(space, address, image);
}

/* The oldest mapping of that fitness whose image has its entry point at `address`, or NULL. */
static const struct mapping *find_entry(struct address_space *space, uint64_t address,
					enum fitness fitness)
{
	const struct mapping *oldest = NULL;
	uint64_t bias;

	for (uint32_t at = space->where.process->mappings; at;
	     at = space->tasks->mappings[at].next) {
		const struct mapping *mapping = &space->tasks->mappings[at];

		if (fitness_of(mapping, &space->mapping_set) == fitness &&
		    address - mapping->extent.address < mapping->extent.size &&
		    place(space, mapping, address, &bias) &&
		    address - bias == space->tasks->images->slots[mapping->image].entry)
			oldest = mapping;
	}
	return oldest;
}

/*
 * A program that executes itself again, as BusyBox does, starts at the same address each time. So
 * that address is the next program's only once the present one has resumed somewhere else.
 */
void address_space_notice_exec(struct address_space *space, uint64_t address)
{
	struct task *process = space->where.process;

	if (!process)
		return;
	if (space->mapping_set.exec_time < process->latest.exec_time) {
		const struct mapping *next = find_entry(space, address, IN_LATER_PROGRAM);
		bool has_moved = process->resumed_in == space->mapping_set.exec_time &&
				 process->resumed_at != address;

		if (next && (has_moved || !find_entry(space, address, IN_FORCE)))
			advance_to(space, next->exec_time);
	}
	process->resumed_in = space->mapping_set.exec_time;
	process->resumed_at = address;
}

void address_space_reach(struct address_space *space, uint64_t address)
{
	const struct task *process = space->where.process;
	uint64_t low = 0, high = UINT64_MAX;

	if (process && space->mapping_set.exec_time < process->latest.exec_time)
		find_mapping(space, address, &low, &high);
}

enum landing address_space_landing(struct address_space *space, const struct task *owner,
				   uint64_t address)
{
	enum landing best = LANDING_NOWHERE;
	uint64_t bias;

	for (uint32_t at = owner->mappings; at; at = space->tasks->mappings[at].next) {
		const struct mapping *mapping = &space->tasks->mappings[at];
		const struct image *image = &space->tasks->images->slots[mapping->image];

		if (address - mapping->extent.address >= mapping->extent.size)
			continue;
		best = best ? best : LANDING_IN_CODE;
		if (!place(space, mapping, address, &bias))
			continue;
		if (address - bias == image->entry)
			return LANDING_AT_PROGRAM;
		if (address - bias == image_find_symbol(image, address - bias).start)
			best = LANDING_AT_FUNCTION;
	}
	return best;
}

void address_space_note_call(struct address_space *space, enum file_call call)
{
	struct exec_context where = space->where;

	if (!replacements_note_call(space->tasks, &where, space->mapping_set.exec_time, call))
		return;
	space->mapping_set = (struct mapping_set){ 0 };
	address_space_enter(space, &where);
}

bool address_space_runs_ignored_program(const struct address_space *space,
					const struct task *process)
{
	uint64_t exec_time = mapping_set_of(space, process).exec_time;

	for (uint32_t at = process->mappings; at; at = space->tasks->mappings[at].next) {
		const struct mapping *mapping = &space->tasks->mappings[at];

		if (mapping->is_ignored_program && !mapping->is_preview &&
		    mapping->exec_time == exec_time)
			return true;
	}
	return false;
}
