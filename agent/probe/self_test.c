#include "agent/probe/self_test.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "agent/probe/cpu_check.h"
#include "agent/probe/soc.h"
#include "decode/base/bytes.h"
#include "decode/decoder.h"
#include "ports/linux/os/kernel.h"
#include "ports/linux/os/release.h"

static const struct {
	const char *name;
	void (*run)(const struct bench *bench, struct trial *trial, struct finding *line);
} measurements[MEASUREMENTS] = {
	{ "timestamps", measure_timestamps },
	{ "switching", measure_switching },
	{ "ETR", measure_etr },
	{ "all CPUs busy", measure_load },
	{ "--lossless", measure_lossless },
};

static void print_system(const struct bench *bench)
{
	struct release release = release_read();
	struct utsname system = { 0 };
	struct path path;
	char model[128], paranoia[16];

	uname(&system);
	read_line(board_path(&path, "/sys/firmware/devicetree/base/model"), model, sizeof(model));
	read_line(board_path(&path, "/proc/sys/kernel/perf_event_paranoid"), paranoia,
		  sizeof(paranoia));
	printf("  coretap %s (%zu-bit), OpenCSD %s\n"
	       "  Linux %s %s%s on %s, perf_event_paranoid %s, thread IDs in the %s\n",
	       CORETAP_VERSION, 8 * sizeof(void *), decoder_opencsd_version(), release.text,
	       system.machine, release.is_realtime ? " PREEMPT_RT" : "",
	       *model ? model : "an unnamed board", paranoia,
	       bench->topology->is_32bit ? "switch records"
	       : threads_are_in_vmid()   ? "VMID"
					 : "context ID");
}

static const char *mode_name(const struct bench *bench)
{
	return bench->mode == LIVE_PERF ? "perf" : "sysfs";
}

static void add_to_kind(struct self_test *test, int32_t cpu, const struct finding *summary)
{
	for (struct cpu_kind *kind = test->kinds; kind < test->kinds + MOST_CPU_KINDS; kind++) {
		if (CPU_COUNT(&kind->cpus) && strcmp(kind->summary.text, summary->text) != 0)
			continue;
		kind->summary = *summary;
		cpus_add(&kind->cpus, cpu);
		return;
	}
}

static void check_cpu(struct self_test *test, int32_t cpu)
{
	struct bench *bench = &test->bench;
	struct cpu_check check = cpu_check_run(bench->topology, cpu, bench->mode);

	test->failed_cpus += !check.has_passed;
	add_to_kind(test, cpu, &check.summary);
	if (!check.gives_trace)
		return;
	if (!CPU_COUNT(&bench->cpus))
		bench->first_cpu = cpu;
	cpus_add(&bench->cpus, cpu);
}

static void measure(struct self_test *test)
{
	struct cpu_list list;

	printf("  Measured on CPU %s:\n", cpus_format(&list, &test->bench.cpus));
	trial_pin(0, test->bench.first_cpu);
	for (size_t i = 0; i < MEASUREMENTS; i++) {
		struct finding *line = &test->measured[i];
		struct trial trial = { 0 };

		finding_announce(measurements[i].name);
		measurements[i].run(&test->bench, &trial, line);
		if (trial.has_failed) {
			*line = (struct finding){ 0 };
			finding_add(line, "not measured: %s", trial.error.text);
		}
		printf("%s\n%s", line->text, trial.warnings.text);
		if (measurements[i].run == measure_lossless)
			test->lossless = lossless_verdict_of(&trial);
	}
}

void self_test_run(struct self_test *test, const struct topology *topology, const cpu_set_t *cpus,
		   enum live_mode mode)
{
	*test = (struct self_test){ .bench = { .topology = topology, .mode = mode } };
	printf("Self-test, in %s mode:\n", mode_name(&test->bench));
	print_system(&test->bench);
	for (int32_t cpu = 0; cpu < topology->cpu_count; cpu++)
		if (cpus_has(cpus, cpu))
			check_cpu(test, cpu);
	if (CPU_COUNT(&test->bench.cpus))
		measure(test);
}

void self_test_print_summary(const struct self_test *test)
{
	struct soc soc = soc_identify();
	struct cpu_list list;

	puts("\nFor a bug report, paste this:\n```");
	print_system(&test->bench);
	printf("  SoC %s, %s mode, sinks", *soc.id ? soc.id : "unnamed", mode_name(&test->bench));
	for (const struct sink *sink = test->bench.topology->sinks; sink; sink = sink->next) {
		printf(" %s", sink->name);
		if (sink->capacity)
			printf(" (%" PRIu64 " KiB)", sink->capacity / KIB);
	}
	putchar('\n');
	for (size_t i = 0; i < MOST_CPU_KINDS && CPU_COUNT(&test->kinds[i].cpus); i++)
		printf("  CPU %s: %s\n", cpus_format(&list, &test->kinds[i].cpus),
		       test->kinds[i].summary.text);
	for (size_t i = 0; i < MEASUREMENTS && *test->measured[i].text; i++)
		printf("  %s: %s\n", measurements[i].name, test->measured[i].text);
	puts("```");
}
