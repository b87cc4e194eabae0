#include "ports/linux/os/cpus.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ports/linux/os/kernel.h"

bool cpus_has(const cpu_set_t *cpus, int32_t cpu)
{
	return CPU_ISSET((size_t)cpu, cpus);
}

void cpus_add(cpu_set_t *cpus, int32_t cpu)
{
	CPU_SET((size_t)cpu, cpus);
}

static const char *parse_cpu(const char *text, int32_t *cpu)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	*cpu = (int32_t)number;
	return isdigit((unsigned char)*text) && number < CPU_SETSIZE ? end : NULL;
}

bool cpus_parse(cpu_set_t *cpus, const char *text)
{
	CPU_ZERO(cpus);
	for (int32_t first, last;; text++) {
		text = parse_cpu(text, &first);
		last = first;
		if (text && *text == '-')
			text = parse_cpu(text + 1, &last);
		if (!text || last < first)
			return false;
		while (first <= last)
			cpus_add(cpus, first++);
		if (*text != ',')
			return !*text;
	}
}

const char *cpus_format(struct cpu_list *list, const cpu_set_t *cpus)
{
	enum { RANGE_SIZE = sizeof(",1000-1023") };
	char *at = list->text, *limit = at + sizeof(list->text) - RANGE_SIZE - sizeof("...");

	memcpy(at, "none", sizeof("none"));
	for (int32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		int32_t first = cpu;

		if (!cpus_has(cpus, cpu))
			continue;
		if (at > limit) {
			memcpy(at, "...", sizeof("..."));
			break;
		}
		while (cpus_has(cpus, cpu + 1))
			cpu++;
		at += sprintf(at, "%s%d", at == list->text ? "" : ",", first);
		if (cpu > first)
			at += sprintf(at, "-%d", cpu);
	}
	return list->text;
}

void cpus_read(cpu_set_t *cpus, const char *which)
{
	struct path path;
	char text[4096];

	read_line(board_path(&path, "/sys/devices/system/cpu/%s", which), text, sizeof(text));
	cpus_parse(cpus, text);
}

bool cpu_is_online(int32_t cpu)
{
	cpu_set_t online;

	cpus_read(&online, "online");
	return cpus_has(&online, cpu);
}

bool cpus_avoid(const cpu_set_t *cpus)
{
	cpu_set_t allowed, shared;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	CPU_AND(&shared, &allowed, cpus);
	CPU_XOR(&allowed, &allowed, &shared);
	return CPU_COUNT(&allowed) && !sched_setaffinity(0, sizeof(allowed), &allowed);
}

bool cpus_pin(int32_t tid, int32_t cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	cpus_add(&only, cpu);
	return !sched_setaffinity(tid, sizeof(only), &only);
}

void cpus_move_on(void)
{
	int32_t cpu = sched_getcpu();
	cpu_set_t allowed, next;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) < 2)
		return;
	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!cpus_has(&allowed, cpu));
	CPU_ZERO(&next);
	cpus_add(&next, cpu);
	sched_setaffinity(0, sizeof(next), &next);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}
