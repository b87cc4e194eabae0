#include "tests/board/plugin/tally.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

struct tally_entry {
	struct block *block;
	struct tally_thread *thread;
	unsigned count, cpu;
	uint32_t page_crc;
	uint64_t times;
	struct tally_entry *next_of_block, *next;
};

enum { THREAD_BUCKETS = 1024 };

/* In place of a CPU, in an entry for what ran, traced or not. */
#define ANY_RUN UINT_MAX

struct tally_sinks tally_sinks;
bool tally_wants_runs;
static struct tally_thread *threads[THREAD_BUCKETS];
static struct tally_entry *entries;

struct tally_thread *tally_thread(uint32_t pid, uint32_t tid)
{
	struct tally_thread **bucket = &threads[tid % THREAD_BUCKETS], *thread;

	for (thread = *bucket; thread; thread = thread->next)
		if (thread->tid == tid && thread->pid == pid)
			return thread;
	thread = gen_alloc(sizeof(*thread));
	*thread = (struct tally_thread){ .pid = pid, .tid = tid, .next = *bucket };
	return *bucket = thread;
}

/* It lets a reader find the code's file and offset, wherever that was mapped. */
static uint32_t page_crc(const struct block *block)
{
	if (block->tallies)
		return block->tallies->page_crc;
	if (!block->code)
		return 0;
	return (uint32_t)crc32(0, block->code - block->address % GEN_PAGE_SIZE, GEN_PAGE_SIZE);
}

static void add_entry(struct block *block, unsigned count, struct tally_thread *thread,
		      unsigned cpu)
{
	struct tally_entry *entry = block->tallies;

	while (entry && (entry->thread != thread || entry->count != count || entry->cpu != cpu))
		entry = entry->next_of_block;
	if (!entry) {
		entry = gen_alloc(sizeof(*entry));
		*entry = (struct tally_entry){ .block = block,
					       .thread = thread,
					       .count = count,
					       .cpu = cpu,
					       .page_crc = page_crc(block),
					       .next_of_block = block->tallies,
					       .next = entries };
		entries = block->tallies = entry;
	}
	entry->times++;
}

void tally_add(struct block *block, unsigned count, struct tally_thread *thread, unsigned cpu)
{
	add_entry(block, count, thread, cpu);
	thread->traced += count;
}

void tally_add_run(struct block *block, unsigned count, struct tally_thread *thread)
{
	if (tally_wants_runs && count)
		add_entry(block, count, thread, ANY_RUN);
}

static void take_threads(struct gen_bytes *text, struct tally_thread *thread)
{
	for (; thread; thread = thread->next) {
		if (thread->user || thread->aarch32 || thread->traced)
			gen_put_text(text, "thread %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %u\n",
				     thread->pid, thread->tid, thread->traced, thread->user,
				     thread->aarch32, thread->parent_pid);
		thread->user = thread->aarch32 = thread->traced = 0;
	}
}

void tally_take(struct gen_bytes *text)
{
	gen_put_text(text, "sinks %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", tally_sinks.bytes,
		     tally_sinks.wraps, tally_sinks.overflows);
	tally_sinks = (struct tally_sinks){ 0 };
	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		take_threads(text, threads[i]);
	while (entries) {
		struct tally_entry *entry = entries;

		if (entry->cpu == ANY_RUN)
			gen_put_text(text, "ran %u %u", entry->thread->pid, entry->thread->tid);
		else
			gen_put_text(text, "code %u %u %u", entry->thread->pid, entry->thread->tid,
				     entry->cpu);
		gen_put_text(text, " %" PRIx64 " %u %" PRIu64 " %08x", entry->block->address,
			     entry->count, entry->times, entry->page_crc);
		for (unsigned i = 0; entry->block->offsets && i < entry->count; i++)
			gen_put_text(text, "%s%d", i ? "" : " ",
				     entry->block->offsets[i + 1] - entry->block->offsets[i]);
		gen_put_text(text, "\n");
		entry->block->tallies = NULL;
		entries = entry->next;
		free(entry);
	}
}
