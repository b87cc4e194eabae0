#include "decode/task/tasks.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

enum { MAX_BUCKETS = 4096 };

int tasks_init(struct tasks *tasks, size_t bytes, struct images *images)
{
	size_t capacity = bytes / 7 * 3 / (sizeof(struct task) + sizeof(uint32_t));
	size_t buckets = MAX_BUCKETS;

	while (buckets > capacity)
		buckets /= 2;
	*tasks = (struct tasks){
		.capacity = (uint32_t)capacity,
		.end = 1,
		.bucket_mask = (uint32_t)buckets - 1,
		.mapping_capacity = (uint32_t)(bytes / 7 * 4 / sizeof(struct mapping)),
		.mapping_end = 1,
		.kernel = { .tid = NO_TASK, .pid = NO_TASK },
		.images = images,
	};
	tasks->slots = calloc(capacity, sizeof(struct task));
	tasks->buckets = calloc(buckets, sizeof(uint32_t));
	tasks->mappings = calloc(tasks->mapping_capacity, sizeof(struct mapping));
	return tasks->slots && tasks->buckets && tasks->mappings ? 0 : -1;
}

void tasks_fini(struct tasks *tasks)
{
	free(tasks->slots);
	free(tasks->buckets);
	free(tasks->mappings);
}

static uint32_t *bucket_of(struct tasks *tasks, int32_t tid)
{
	return &tasks->buckets[(uint32_t)tid & tasks->bucket_mask];
}

struct task *tasks_find(struct tasks *tasks, int32_t tid)
{
	for (uint32_t at = *bucket_of(tasks, tid); at; at = tasks->slots[at].next) {
		if (tasks->slots[at].tid == tid) {
			tasks->slots[at].last_active = ++tasks->clock;
			return &tasks->slots[at];
		}
	}
	return NULL;
}

/* Takes the mapping that `link` points to out of its list. */
static void unmap(struct tasks *tasks, uint32_t *link)
{
	uint32_t number = *link;
	struct mapping *mapping = &tasks->mappings[number];

	*link = mapping->next;
	tasks->images->slots[mapping->image].mappings--;
	mapping->next = tasks->free_mapping;
	tasks->free_mapping = number;
}

/* Removes mappings from before `program`, previews aside, and returns how many. */
static uint64_t unmap_before(struct tasks *tasks, struct task *task, uint64_t exec_time)
{
	uint64_t count = 0;

	for (uint32_t *link = &task->mappings; *link;) {
		struct mapping *mapping = &tasks->mappings[*link];

		if (mapping->exec_time >= exec_time || mapping->is_preview) {
			link = &mapping->next;
			continue;
		}
		unmap(tasks, link);
		count++;
	}
	task->tag = 0;
	return count;
}

static void set_patcher(struct tasks *tasks, struct task *process, bool may_patch)
{
	struct diagnostics *diagnostics = tasks->images->diagnostics;

	if (may_patch && !process->may_patch)
		audit_add_patcher(&diagnostics->audit, &diagnostics->totals);
	else if (!may_patch && process->may_patch)
		audit_remove_patcher(&diagnostics->audit);
	process->may_patch = may_patch;
}

static void evict(struct tasks *tasks, struct task *task)
{
	uint32_t number = (uint32_t)(task - tasks->slots);
	uint32_t *link = bucket_of(tasks, task->tid);

	/* The task's trace would now seem to be out of scope, and be left out. */
	if (tasks->ignores_unnamed && !task->has_exited)
		diagnostics_lose(tasks->images->diagnostics, LOSS_SIDEBAND_RECORDS, 1);
	while (*link != number)
		link = &tasks->slots[*link].next;
	*link = task->next;
	while (task->mappings)
		unmap(tasks, &task->mappings);
	*task = (struct task){ .next = tasks->free };
	tasks->free = number;
	diagnostics_lose(tasks->images->diagnostics, LOSS_EVICTED_PROCESSES, 1);
}

/*
 * Evicts the quarter of the candidates' time span that has been idle longest: many at once, so that
 * the scan is rare. The task used last is spared, because the caller holds it.
 */
static bool evict_idlest(struct tasks *tasks, bool exited_only)
{
	uint64_t oldest = UINT64_MAX, newest = 0;

	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = 1; i < tasks->end; i++) {
			struct task *task = &tasks->slots[i];

			if (!task->is_used || task->is_ignored ||
			    task->last_active == tasks->clock || (exited_only && !task->has_exited))
				continue;
			if (pass == 0) {
				oldest = min64(oldest, task->last_active);
				newest = max64(newest, task->last_active);
			} else if (task->last_active <= oldest + (newest - oldest) / 4) {
				evict(tasks, task);
			}
		}
	}
	return oldest != UINT64_MAX;
}

static bool drop_replaced_mappings(struct tasks *tasks)
{
	uint64_t count = 0;

	for (uint32_t i = 1; i < tasks->end; i++)
		count += unmap_before(tasks, &tasks->slots[i], tasks->slots[i].latest.exec_time);
	diagnostics_lose(tasks->images->diagnostics, LOSS_EVICTED_MAPPINGS, count);
	return count;
}

static bool make_room(struct tasks *tasks)
{
	return evict_idlest(tasks, true) || drop_replaced_mappings(tasks) ||
	       evict_idlest(tasks, false);
}

void tasks_make_room(struct tasks *tasks)
{
	make_room(tasks);
}

struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct task *task = tasks_find(tasks, tid);

	if (task)
		return task;
	if (!tasks->free && tasks->end == tasks->capacity && !evict_idlest(tasks, true))
		evict_idlest(tasks, false);

	uint32_t number = tasks->free ? tasks->free : tasks->end++;

	task = &tasks->slots[number];
	tasks->free = tasks->free ? task->next : 0;
	*task = (struct task){ .tid = tid,
			       .pid = pid,
			       .next = *bucket_of(tasks, tid),
			       .is_used = true,
			       .last_active = ++tasks->clock };
	*bucket_of(tasks, tid) = number;
	return task;
}

static bool has_free_mapping(const struct tasks *tasks)
{
	return tasks->free_mapping || tasks->mapping_end < tasks->mapping_capacity;
}

/* Puts a copy of `mapping` where `link` points, and returns the link after it. */
static uint32_t *insert_mapping(struct tasks *tasks, uint32_t *link, const struct mapping *mapping)
{
	if (!has_free_mapping(tasks)) {
		diagnostics_lose(tasks->images->diagnostics, LOSS_EVICTED_MAPPINGS, 1);
		return link;
	}

	uint32_t number = tasks->free_mapping ? tasks->free_mapping : tasks->mapping_end++;
	struct mapping *copy = &tasks->mappings[number];

	tasks->free_mapping = tasks->free_mapping ? copy->next : 0;
	*copy = *mapping;
	copy->next = *link;
	*link = number;
	tasks->images->slots[mapping->image].mappings++;
	return &copy->next;
}

static bool overlap(const struct extent *a, const struct extent *b)
{
	return a->address - b->address < b->size || b->address - a->address < a->size;
}

static bool is_laid_over(const struct mapping *newer, const struct mapping *older)
{
	return !newer->is_preview && !older->is_preview && newer->exec_time == older->exec_time &&
	       overlap(&newer->extent, &older->extent);
}

static bool has_same_code(const struct mapping *a, const struct mapping *b)
{
	return a->image == b->image &&
	       a->extent.address - a->extent.offset == b->extent.address - b->extent.offset;
}

bool mapping_displaces(const struct mapping *newer, const struct mapping *older)
{
	return is_laid_over(newer, older) && !has_same_code(newer, older);
}

/* The newest mapping that `new` lies over, or NULL. */
static const struct mapping *mapping_under(const struct tasks *tasks, const struct task *process,
					   const struct mapping *new)
{
	for (uint32_t at = process->mappings; at; at = tasks->mappings[at].next)
		if (is_laid_over(new, &tasks->mappings[at]))
			return &tasks->mappings[at];
	return NULL;
}

/* Drops the preview of `new`, and returns whether `new` only repeats what is in force. */
static bool reconcile(struct tasks *tasks, struct task *process, const struct mapping *new)
{
	bool is_covered = false, is_repeat = false;

	for (uint32_t *link = &process->mappings; *link;) {
		struct mapping *old = &tasks->mappings[*link];
		bool is_same = old->image == new->image && old->cpu == new->cpu &&
			       old->spaces == new->spaces &&
			       !memcmp(&old->extent, &new->extent, sizeof(old->extent));

		if (is_same && old->is_preview) {
			unmap(tasks, link);
			continue;
		}
		is_repeat |= is_same && !is_covered && old->exec_time == new->exec_time;
		is_covered |= !old->is_preview && overlap(&old->extent, &new->extent);
		link = &old->next;
	}
	return is_repeat;
}

static bool is_ignored_name(const struct tasks *tasks, const char *name)
{
	for (size_t i = 0; i < MAX_IGNORED_PROGRAMS; i++)
		if (tasks->ignored_programs[i][0] &&
		    !strncmp(name, tasks->ignored_programs[i], COMM_SIZE - 1))
			return true;
	return false;
}

static bool is_ignored_program(const struct tasks *tasks, const struct mapping_event *mapping)
{
	const char *slash = strrchr(mapping->path, '/');

	return slash && is_ignored_name(tasks, slash + 1);
}

void tasks_map(struct tasks *tasks, const struct mapping_event *event, uint32_t image,
	       uint64_t time)
{
	/* Previews are a luxury: they may fill half of each table, and push nothing out. */
	if (event->is_preview &&
	    (tasks->mapping_end > tasks->mapping_capacity / 2 || tasks->end > tasks->capacity / 2))
		return;

	struct task *process =
		event->pid == NO_TASK ? &tasks->kernel : tasks_get(tasks, event->pid, event->pid);
	struct mapping mapping = {
		.extent = { event->start, event->offset, event->size },
		.map_time = max64(time, process->latest.cutoff),
		.exec_time = process->latest.exec_time,
		.cpu = (int16_t)(event->kind == MAPPING_DUMP ? event->cpu : NO_CPU),
		.image = (uint16_t)image,
		.spaces = event->spaces,
		.is_preview = event->is_preview,
		.is_ignored_program = is_ignored_program(tasks, event),
	};
	const struct mapping *under = mapping_under(tasks, process, &mapping);

	if (under && event->is_writable && event->inode && has_same_code(&mapping, under)) {
		diagnostics_warn(
			tasks->images->diagnostics, ERROR_OTHER,
			"the code of %s was made writable; it is decoded as the file has it, "
			"so the run is complete only if the cores' counts agree exactly",
			event->path);
		set_patcher(tasks, process, true);
	}
	mapping.is_replacement = under && event->pid != NO_TASK && !has_same_code(&mapping, under);
	if (reconcile(tasks, process, &mapping))
		return;
	process->maps_files |= !time && !event->is_preview;
	if (mapping.is_replacement)
		process->replaced_time = mapping.map_time;
	while (!has_free_mapping(tasks) && make_room(tasks))
		continue;
	/* A process that fills the table by itself keeps its newest mappings. */
	if (!has_free_mapping(tasks) && process->mappings) {
		uint32_t *oldest = &process->mappings;

		while (tasks->mappings[*oldest].next)
			oldest = &tasks->mappings[*oldest].next;
		unmap(tasks, oldest);
		diagnostics_lose(tasks->images->diagnostics, LOSS_EVICTED_MAPPINGS, 1);
	}
	insert_mapping(tasks, &process->mappings, &mapping);
	if (!event->is_preview)
		process->latest.cutoff = mapping.map_time;
	/* What the process ran before its exec still counts, under the name that it had then. */
	if (mapping.is_ignored_program && !event->is_preview && process->comm_before_exec[0])
		memcpy(process->comm, process->comm_before_exec, COMM_SIZE);
	process->has_ignored_program |= mapping.is_ignored_program;
	process->tag = 0;
	tasks->has_dumps |= event->kind == MAPPING_DUMP;
}

void tasks_comm(struct tasks *tasks, const struct task_event *event, uint64_t time)
{
	struct task *task = tasks_get(tasks, event->pid, event->tid);

	task->pid = event->pid;
	task->has_exited = false;
	if (event->is_exec)
		memcpy(task->comm_before_exec, task->comm, COMM_SIZE);
	/* What ran before the exec of an ignored program keeps its own name. */
	if (!event->is_exec || !task->comm[0] || !is_ignored_name(tasks, event->comm))
		memcpy(task->comm, event->comm, COMM_SIZE - 1);
	if (event->is_exec) {
		set_patcher(tasks, task, false);
		/* Later than any mapping so far, even if the source has no clock. */
		task->latest.exec_time = max64(time, task->latest.cutoff + 1);
		task->latest.cutoff = task->latest.exec_time;
		task->tag = 0;
	}
}

static uint32_t count_mappings(const struct tasks *tasks, uint32_t first, uint32_t enough)
{
	uint32_t count = 0;

	for (uint32_t at = first; at && count < enough; at = tasks->mappings[at].next)
		count++;
	return count;
}

static void inherit_mappings(struct tasks *tasks, const struct task_event *event, uint64_t time)
{
	struct task *parent = tasks_find(tasks, event->parent_pid);
	uint32_t needed = parent ? count_mappings(tasks, parent->mappings, UINT32_MAX) : 0;
	struct task *child = tasks_find(tasks, event->tid);

	while (count_mappings(tasks, tasks->free_mapping, needed) + tasks->mapping_capacity -
			       tasks->mapping_end <
		       needed &&
	       make_room(tasks))
		continue;
	if (!parent || !parent->is_used)
		return;

	uint32_t *link = &child->mappings;

	child->has_ignored_program |= parent->has_ignored_program;
	set_patcher(tasks, child, parent->may_patch);
	child->maps_files = parent->maps_files;
	for (uint32_t at = parent->mappings; at; at = tasks->mappings[at].next) {
		struct mapping copy = tasks->mappings[at];

		if (copy.exec_time != parent->latest.exec_time && !copy.is_preview)
			continue;
		copy.map_time = copy.exec_time = time;
		copy.is_replacement = false;
		link = insert_mapping(tasks, link, &copy);
	}
}

void tasks_fork(struct tasks *tasks, const struct task_event *event, uint64_t time)
{
	struct task *creator = tasks_find(tasks, event->parent_tid);
	char comm[COMM_SIZE] = "";

	if (creator) {
		memcpy(comm, creator->comm, sizeof(comm));
		creator->has_forked = true;
	}

	struct task *task = tasks_get(tasks, event->pid, event->tid);

	task->pid = event->pid;
	task->has_exited = false;
	task->is_new = event->parent_pid != NO_TASK;
	task->creator = event->parent_tid;
	task->fork_time = time;
	task->has_ended = false;
	task->ending = (struct ending){ 0 };
	task->stacks = (struct thread_stacks){ 0 };
	if (creator)
		memcpy(task->comm, comm, sizeof(comm));
	if (event->pid != event->tid || event->parent_pid == NO_TASK ||
	    event->parent_pid == event->pid)
		return;
	/* If the number was used before, the old process's mappings become an older program. */
	if (task->mappings)
		time = max64(time, task->latest.cutoff + 1);
	task->latest = (struct mapping_set){ time, time };
	task->tag = 0;
	inherit_mappings(tasks, event, time);
}

void tasks_exit(struct tasks *tasks, const struct task_event *event, uint64_t time)
{
	struct task *task = tasks_find(tasks, event->tid);

	if (!task)
		return;
	set_patcher(tasks, task, false);
	task->has_exited = true;
	task->exit_time = time;
}

void tasks_ignore(struct tasks *tasks, const struct task_event *event)
{
	if (event->pid == NO_TASK)
		tasks->ignores_unnamed = true;
	else
		tasks_get(tasks, event->pid, event->pid)->is_ignored = true;
	for (size_t i = 0; i < MAX_IGNORED_PROGRAMS; i++) {
		if (!tasks->ignored_programs[i][0]) {
			memcpy(tasks->ignored_programs[i], event->comm, COMM_SIZE - 1);
			break;
		}
	}
}
