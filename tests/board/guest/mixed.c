/*
 * mixed JOB [SIZE]: ordinary work, done in the ways that make trace hard to follow. Each job does
 * SIZE units of about 50,000 instructions, and what it runs in this file does not depend on timing.
 *
 *   sort      in one thread, with callbacks from libc
 *   threads   in three threads, each of which keeps moving to another CPU
 *   children  in a forked child, and in one that runs this program again
 *   signals   in signal handlers, of which one follows a fault
 *   longjmp   in a recursion that is left by longjmp
 *   all       each of those
 *   phases    sorts, and then hashes for about as long
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

enum { ITEMS = 200, THREADS = 3, UNITS_BETWEEN_MOVES = 4, DEFAULT_SIZE = 20, PAGE = 4096 };

static unsigned size = DEFAULT_SIZE;
static _Thread_local volatile uint32_t checksum;

static SEPARATE uint32_t next_random(uint32_t state)
{
	state ^= state << 13;
	state ^= state >> 17;
	return state ^ state << 5;
}

static SEPARATE int compare_items(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static SEPARATE void sort_unit(uint32_t seed)
{
	uint32_t items[ITEMS];

	for (size_t i = 0; i < ITEMS; i++)
		items[i] = next_random(i ? items[i - 1] : seed + 1);
	qsort(items, ITEMS, sizeof(*items), compare_items);
	checksum += items[ITEMS / 2];
}

static SEPARATE void hash_unit(uint32_t hash)
{
	for (uint32_t i = 0; i < 50 * ITEMS; i++)
		hash = (hash ^ i) * 16777619;
	checksum += hash;
}

static SEPARATE void sort(void)
{
	for (unsigned unit = 0; unit < size; unit++)
		sort_unit(unit);
}

static SEPARATE void phases(void)
{
	sort();
	for (unsigned unit = 0; unit < size; unit++)
		hash_unit(unit);
}

/* A CPU that is not there refuses, and the thread stays where it is. */
static SEPARATE void *migrate(void *first_cpu)
{
	for (unsigned unit = 0; unit < size; unit++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(((uintptr_t)first_cpu + unit / UNITS_BETWEEN_MOVES) % THREADS, &cpus);
		sched_setaffinity(0, sizeof(cpus), &cpus);
		sort_unit(unit);
	}
	return NULL;
}

static SEPARATE void threads(void)
{
	pthread_t workers[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		if (pthread_create(&workers[i], NULL, migrate, (void *)i))
			errx(1, "cannot start a thread");
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(workers[i], NULL);
}

static SEPARATE void children(void)
{
	char text[16];
	int status;

	snprintf(text, sizeof(text), "%u", size);
	if (!fork()) {
		sort();
		_exit(0);
	}
	if (!fork()) {
		execl("/proc/self/exe", "mixed", "sort", text, NULL);
		err(1, "cannot run itself");
	}
	while (wait(&status) > 0)
		if (status)
			errx(1, "a child failed");
}

static volatile char *guarded;

static SEPARATE void on_signal(int number)
{
	if (number == SIGSEGV)
		mprotect((void *)guarded, PAGE, PROT_WRITE);
	else
		sort_unit((uint32_t)number);
}

static SEPARATE void signals(void)
{
	guarded = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGUSR1, on_signal);
	signal(SIGSEGV, on_signal);
	for (unsigned unit = 0; unit < size; unit++) {
		raise(SIGUSR1);
		mprotect((void *)guarded, PAGE, PROT_NONE);
		*guarded = 1;
	}
}

static SEPARATE void descend(jmp_buf way_out, unsigned depth)
{
	if (depth > ITEMS)
		return;
	if (!depth) {
		sort_unit(0);
		longjmp(way_out, 1);
	}
	descend(way_out, depth - 1);
	checksum++;
}

static SEPARATE void long_jumps(void)
{
	jmp_buf way_out;

	for (volatile unsigned unit = 0; unit < size; unit++)
		if (!setjmp(way_out))
			descend(way_out, unit % 16);
}

static SEPARATE void all(void)
{
	sort();
	threads();
	children();
	signals();
	long_jumps();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} jobs[] = { { "sort", sort },       { "threads", threads },    { "children", children },
		     { "signals", signals }, { "longjmp", long_jumps }, { "all", all },
		     { "phases", phases } };

	if (argc > 2)
		size = (unsigned)atoi(argv[2]);
	for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(*jobs); i++) {
		if (!strcmp(argv[1], jobs[i].name)) {
			jobs[i].run();
			return 0;
		}
	}
	errx(2, "usage: mixed sort|threads|children|signals|longjmp|all|phases [SIZE]");
}
