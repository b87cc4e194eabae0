/*
 * rhythm JOB MILLISECONDS: work whose make-up changes with time, which a sample can get wrong. The
 * lengths are for the tracing board.
 *
 *   idle     a 1 kHz loop of small steps, with a few large jobs in each second
 *   phases   four kinds of work in turn, each for 1 to 5 ms
 *   wakes    jobs of 0.15 ms between sleeps, whose first eighth is filter_unit
 *   ticks    steady hashing, and filter_unit for 15 us in the handler of a 1 kHz timer
 *   depths   filter_unit near main, and hash_unit 100 calls deeper, for about 1 ms each
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

enum { ITEMS = 32, UNITS_IN_A_MS = 200 }; /* a unit is about 5,000 instructions */

static volatile uint32_t checksum;
static uint32_t state = 1;

static uint32_t next_random(void)
{
	state ^= state << 13;
	state ^= state >> 17;
	return state ^= state << 5;
}

static SEPARATE int compare_items(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static SEPARATE void sort_unit(void)
{
	uint32_t items[ITEMS];

	for (size_t i = 0; i < ITEMS; i++)
		items[i] = next_random();
	qsort(items, ITEMS, sizeof(*items), compare_items);
	checksum += items[ITEMS / 2];
}

static SEPARATE void hash_unit(void)
{
	uint32_t hash = checksum;

	for (uint32_t i = 0; i < 1000; i++)
		hash = (hash ^ i) * 16777619;
	checksum = hash;
}

static SEPARATE void format_unit(void)
{
	char text[64];

	for (size_t i = 0; i < 4; i++) {
		snprintf(text, sizeof(text), "%u:%x", next_random(), checksum);
		checksum += (uint32_t)strtoul(text, NULL, 10);
	}
}

static SEPARATE void filter_unit(void)
{
	int32_t level = 0;

	for (uint32_t i = 0; i < 500; i++)
		level += ((int32_t)(next_random() & 1023) - level) / 8;
	checksum += (uint32_t)level;
}

static SEPARATE void repeat(void (*unit)(void), unsigned times)
{
	while (times--)
		unit();
}

static SEPARATE void idle(unsigned ms)
{
	for (unsigned step = 1; step <= ms; step++) {
		filter_unit();
		if (step % 170 == 0)
			repeat(hash_unit, UNITS_IN_A_MS / 2);
		if (step % 290 == 0)
			repeat(format_unit, UNITS_IN_A_MS / 2);
		if (step % 710 == 0)
			repeat(sort_unit, UNITS_IN_A_MS);
		usleep(1000);
	}
}

static SEPARATE void phases(unsigned ms)
{
	static void (*const units[])(void) = { sort_unit, hash_unit, format_unit, filter_unit };

	for (unsigned phase = 0, done = 0; done < ms * UNITS_IN_A_MS; phase++) {
		unsigned times = UNITS_IN_A_MS + next_random() % (4 * UNITS_IN_A_MS);

		repeat(units[phase % 4], times);
		done += times;
	}
}

static SEPARATE void wakes(unsigned ms)
{
	for (unsigned step = 0; step < 2 * ms; step++) {
		usleep(300);
		repeat(filter_unit, 4);
		repeat(hash_unit, 28);
	}
}

static SEPARATE void on_tick(int number)
{
	(void)number;
	repeat(filter_unit, 3);
}

static SEPARATE void ticks(unsigned ms)
{
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	repeat(hash_unit, ms * UNITS_IN_A_MS);
}

static SEPARATE void descend(unsigned calls, unsigned times)
{
	if (calls)
		descend(calls - 1, times);
	else
		repeat(hash_unit, times);
	checksum++;
}

static SEPARATE void depths(unsigned ms)
{
	for (unsigned step = 0; step < ms / 2; step++) {
		unsigned times = UNITS_IN_A_MS / 2 + next_random() % UNITS_IN_A_MS;

		repeat(filter_unit, times);
		descend(100, times);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(unsigned ms);
	} jobs[] = { { "idle", idle },
		     { "phases", phases },
		     { "wakes", wakes },
		     { "ticks", ticks },
		     { "depths", depths } };

	for (size_t i = 0; argc == 3 && i < sizeof(jobs) / sizeof(*jobs); i++) {
		if (!strcmp(argv[1], jobs[i].name)) {
			jobs[i].run((unsigned)atoi(argv[2]));
			return 0;
		}
	}
	errx(2, "usage: rhythm idle|phases|wakes|ticks|depths MILLISECONDS");
}
