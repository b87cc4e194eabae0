#include "ports/linux/watch/probes.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/image/elf_symbols.h"

/*
 * Each file has two events. Only one coretap can trace at a time, so the names need nothing more.
 */
#define EVENT_NAME "coretap/%s%u"

static const char *const directions[] = { "in", "out" };

static void undefine(const struct probes *probes, unsigned number)
{
	for (size_t i = 0; i < COUNT_OF(directions); i++)
		tracefs_edit_probes(probes->sideband->tracepoints.tracefs, "-:" EVENT_NAME,
				    directions[i], number);
}

static bool define(const struct probes *probes, int fd, const struct probe_sites *sites,
		   unsigned watch)
{
	for (unsigned i = 0; i < sites->count; i++)
		if (tracefs_edit_probes(
			    probes->sideband->tracepoints.tracefs,
			    "p:" EVENT_NAME " /proc/self/fd/%d:0x%" PRIx64 " site=\\%u:u32",
			    directions[sites->all[i].kind != SITE_ENTRY], probes->count, fd,
			    sites->all[i].offset, sites->all[i].kind * MAX_WATCHES + watch))
			return false;
	return true;
}

static struct tracepoint find_event(const struct probes *probes, bool is_exit)
{
	char name[32];

	snprintf(name, sizeof(name), EVENT_NAME, directions[is_exit], probes->count);
	return tracefs_find(probes->sideband->tracepoints.tracefs, name, " site; __probe_ip;");
}

static void load_symbols(struct symbols *symbols, struct open_elf file)
{
	const struct elf_file *elf = file.elf;

	symbols_init(symbols, elf->segments[0].address, UINT32_MAX / sizeof(struct symbol));
	elf_add_symbols(symbols, file.fd, elf);
	elf_add_plt_stubs(symbols, file.fd, elf);
	symbols_sort(symbols);
	elf_add_unwind_entries(symbols, file.fd, elf);
	symbols_sort(symbols);
}

/* A trigger on any call is left to the decoder, as no time would tell when to keep its trace. */
static uint16_t define_file(struct probes *probes, struct open_elf file, const char *path)
{
	const struct timing_settings *timing = &probes->sideband->plan->settings.timing;
	struct symbols symbols = { 0 };
	struct found_functions found;
	struct probe_sites sites;
	unsigned watches = 0;

	for (unsigned i = 0; i < timing->watch_count; i++) {
		if (timing->watches[i].trigger && !timing->watches[i].slow_ns)
			continue;
		function_search(&found, timing->watches[i].function, path, file, file);
		if (found.count && !symbols.limit) {
			load_symbols(&symbols, file);
			undefine(probes, probes->count);
		}
		watches |= found.count ? 1U << i : 0;
		while (found.count)
			if (probes->count == MAX_PROBED_FILES ||
			    !probe_sites_find(&sites, file, &symbols,
					      found.starts[--found.count]) ||
			    !define(probes, file.fd, &sites, i)) {
				probes->refused |= 1U << i;
				break;
			}
	}
	symbols_fini(&symbols);
	return (uint16_t)watches;
}

static bool is_new(struct probes *probes, uint64_t inode, const void *place, size_t size)
{
	uint64_t hash = hash_bytes(inode, place, size);

	for (size_t i = 0; i < min_size(probes->seen_count, FILES_REMEMBERED); i++)
		if (probes->seen[i] == hash)
			return false;
	probes->seen[probes->seen_count++ % FILES_REMEMBERED] = hash;
	return true;
}

void probes_see_mapping(struct probes *probes, const struct mapping_event *mapping)
{
	struct image_opener *opener = &probes->sideband->files->base;
	struct elf_file elf;
	struct stat status;
	struct error error;

	if (mapping->kind != MAPPING_FILE || *mapping->path != '/' || mapping->pid == getpid() ||
	    !is_new(probes, mapping->inode, mapping->path, strlen(mapping->path)))
		return;

	int fd = opener->open(opener, mapping->pid, mapping->path, mapping->inode, &error);

	if (fd < 0)
		return;

	/* One file may have several paths, and must not get its probes twice. */
	uint16_t watches =
		fstat(fd, &status) ||
				!is_new(probes, status.st_ino, &status.st_dev, sizeof(dev_t)) ||
				elf_file_read(&elf, fd, &error) || !elf.segment_count
			? 0
			: define_file(probes, (struct open_elf){ fd, &elf }, mapping->path);

	close(fd);
	if (!watches || probes->count == MAX_PROBED_FILES)
		return;
	probes->files[probes->count] = (struct probed_file){ find_event(probes, false),
							     find_event(probes, true), watches };
	probes->count++;
}

static bool open_for(struct probes *probes, struct perf_event_attr attr, int32_t tid,
		     const struct event_ring *rings)
{
	FOR_EACH_CPU(cpu, probes->sideband->plan)
		if (rings[cpu].page &&
		    tracepoint_open(&probes->events, attr, tid, cpu, &rings[cpu]) < 0)
			return errno == ESRCH;
	return true;
}

/* Events that follow threads put the probes into no other process. */
static bool open_event(struct probes *probes, struct perf_event_attr attr,
		       const struct event_ring *rings)
{
	const struct process_set *processes = &probes->sideband->target->processes;
	struct thread_walk walk;
	bool is_open = attr.config;

	if (!processes->count)
		return is_open && open_for(probes, attr, NO_TASK, rings);
	for (thread_walk_begin(&walk, processes); is_open && thread_walk_next(&walk);)
		is_open = open_for(probes, attr, walk.tid, rings);
	thread_walk_end(&walk);
	return is_open;
}

uint16_t probes_open(struct probes *probes, const struct event_ring *rings)
{
	bool with_stacks = timing_has_triggers(&probes->sideband->plan->settings.timing);
	uint16_t opened = 0;

	for (; probes->opened < probes->count; probes->opened++) {
		const struct probed_file *file = &probes->files[probes->opened];

		if (!(file->watches & ~probes->refused))
			continue;
		/* Exits come first, so that no call seems never to end. */
		if ((!file->exits.id ||
		     open_event(probes, tracepoint_event(file->exits, false), rings)) &&
		    open_event(probes, tracepoint_event(file->entries, with_stacks), rings))
			opened |= file->watches;
		else
			probes->refused |= file->watches;
	}
	probes->open_watches |= opened;
	return opened & probes_watches(probes);
}

void probes_close(struct probes *probes)
{
	probes->refused = UINT16_MAX;
	event_list_close(&probes->events);
}

void probes_fini(struct probes *probes)
{
	probes_close(probes);
	for (unsigned i = 0; i < probes->count; i++)
		undefine(probes, i);
}

bool probes_identify(const struct probes *probes, const struct tracepoint_hit *hit,
		     struct probe_hit *probe)
{
	for (unsigned i = 0; i < probes->opened; i++) {
		const struct probed_file *file = &probes->files[i];

		if (hit->id != file->entries.id && hit->id != file->exits.id)
			continue;

		uint32_t site = load32(hit->fields + file->entries.offsets[0]);

		probe->watch = site % MAX_WATCHES;
		probe->kind = site / MAX_WATCHES;
		probe->site = load32(hit->fields + file->entries.offsets[1]);
		return true;
	}
	return false;
}
