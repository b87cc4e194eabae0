/* coretap probe: says what can be traced here, or why nothing can. Only --self-test traces. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/cmd/commands.h"
#include "agent/cmd/root.h"
#include "agent/probe/self_test.h"
#include "agent/probe/soc.h"
#include "decode/model/registers.h"
#include "ports/linux/board/idle_guard.h"
#include "ports/linux/board/journal.h"
#include "ports/linux/board/topology.h"
#include "ports/linux/live.h"
#include "ports/linux/os/event_ring.h"
#include "ports/linux/os/release.h"

struct findings {
	bool wants_self_test;
	struct topology topology;
	cpu_set_t usable; /* online, with a sound tracer and a sink */
	cpu_set_t shared; /* the CPUs that reach a sink other than a TRBE */
	cpu_set_t faulty; /* online with a tracer, but not usable */
	cpu_set_t locked; /* the CPUs that may not trace */
	bool has_perf, has_sysfs, permits_command, permits_cpus;
};

static void print_protocol(const struct tracer *tracer)
{
	static const char names[][8] = { "ETMv3", "PTM", "ETMv4", "ETE" };

	printf("%s", names[tracer->protocol]);
	if (tracer->protocol == PROTOCOL_ETM4 || tracer->protocol == PROTOCOL_ETM3)
		printf(".%u", tracer_minor_version(tracer));
	if (tracer_is_etm4(tracer))
		printf(", %u address filters", tracer_field(tracer, TRCIDR4_NUMACPAIRS));
}

static void probe_cpu(struct findings *findings, int32_t cpu)
{
	const struct tracer_device *device = &findings->topology.tracers[cpu];
	struct tracer tracer;
	struct error error;

	printf("  CPU %-3d %-8s ", cpu, device->name);
	if (!cpu_is_online(cpu)) {
		puts("offline");
	} else if (!device->name[0]) {
		puts("no tracer");
	} else if (topology_describe(&findings->topology, cpu, &tracer, &error)) {
		puts(error.text);
		cpus_add(&findings->faulty, cpu);
	} else if (topology_is_locked(&findings->topology, cpu)) {
		print_protocol(&tracer);
		puts(", locked: non-invasive debug (NIDEN) is off, by a fuse or by the firmware");
		cpus_add(&findings->faulty, cpu);
		cpus_add(&findings->locked, cpu);
	} else {
		print_protocol(&tracer);
		printf(device->best ? ", into %s\n" : ", reaches %s\n",
		       device->best ? device->best->name : "no sink");
		cpus_add(device->best ? &findings->usable : &findings->faulty, cpu);
		if (device->best_shared)
			cpus_add(&findings->shared, cpu);
	}
}

static void print_sink(const struct sink *sink)
{
	struct cpu_list list;

	printf("  %-16s %s", sink->name, sink_kind_names[sink->kind]);
	if (sink->capacity)
		printf(" of %" PRIu64 " KiB", sink->capacity / KIB);
	printf(", from CPU %s%s\n", cpus_format(&list, &sink->cpus),
	       sink_is_in_use(sink) ? ", in use" : "");
}

static bool permits_sysfs(const struct findings *findings)
{
	struct path path;

	for (int32_t cpu = 0; cpu < findings->topology.cpu_count; cpu++)
		if (cpus_has(&findings->shared, cpu))
			return !access(device_path(&path, findings->topology.tracers[cpu].name,
						   "enable_source"),
				       W_OK);
	return false;
}

static void print_permission(const char *what, bool is_permitted, const char *needs)
{
	printf("  %-16s %s%s\n", what, is_permitted ? "yes" : "no: needs ",
	       is_permitted ? "" : needs);
}

static void print_perf_permission(const char *what, bool is_permitted, int level)
{
	char needs[80];

	snprintf(needs, sizeof(needs), "root, %s or kernel.perf_event_paranoid <= %d",
		 perf_privilege_needed(), level);
	print_permission(what, is_permitted, needs);
}

static bool lacks_idle_guard(const struct topology *topology)
{
	for (const struct sink *sink = topology->sinks; sink; sink = sink->next)
		if (idle_guard_forbids(sink))
			return true;
	return false;
}

static void probe_whole_cpus(struct findings *findings)
{
	if (lacks_idle_guard(&findings->topology)) {
		print_permission("whole CPUs", false,
				 "leave to write " IDLE_LATENCY_PATH ", or Linux 7.2");
		return;
	}
	findings->permits_cpus = perf_permits(true, false);
	print_perf_permission("whole CPUs", findings->permits_cpus, 0);
}

static void probe_permissions(struct findings *findings)
{
	findings->has_perf = findings->topology.has_pmu && live_has_mode(LIVE_PERF);
	findings->has_sysfs = permits_sysfs(findings) && live_has_mode(LIVE_SYSFS);
	findings->permits_command = findings->has_perf && perf_permits(false, false);
	if (findings->has_perf) {
		print_perf_permission("a command", findings->permits_command, 2);
		print_perf_permission("the kernel", perf_permits(false, true), 1);
		probe_whole_cpus(findings);
	} else {
		print_permission("perf mode", false, "the cs_etm PMU, and CONFIG_SOURCE_PERF");
	}
	print_permission("sysfs mode", findings->has_sysfs,
			 "root, a sink other than a TRBE, and CONFIG_SOURCE_SYSFS");
}

static int give_up(const char *reason)
{
	log_message("%s", reason);
	return STATUS_FAILED;
}

static int suggest(const struct findings *findings)
{
	bool uses_perf =
		findings->permits_cpus || (findings->permits_command && !findings->has_sysfs);
	const cpu_set_t *cpus = uses_perf ? &findings->usable : &findings->shared;
	bool is_all = !CPU_COUNT(&findings->faulty) && CPU_EQUAL(cpus, &findings->usable);
	struct cpu_list list;

	if (!CPU_COUNT(&findings->usable) && CPU_COUNT(&findings->locked))
		return give_up("the tracers are locked; the board's maker can say how to enable "
			       "non-invasive debug");
	if (!CPU_COUNT(&findings->usable))
		return give_up("no tracer reaches a sink; check the ports in the device tree, and "
			       "that the funnel and replicator drivers are loaded");
	if (!uses_perf && !findings->has_sysfs)
		return give_up("no permission to trace; see above");
	printf("\nTry:\n  coretap run%s", uses_perf ? "" : " --source sysfs");
	if (uses_perf && !findings->permits_cpus)
		printf(is_all ? " -- COMMAND\n" : " -C %s -p PID\n", cpus_format(&list, cpus));
	else
		printf(is_all ? " -a --duration 5\n" : " -C %s --duration 5\n",
		       cpus_format(&list, cpus));
	return STATUS_OK;
}

static int judge_self_test(const struct findings *findings, const struct self_test *test,
			   int cpu_count)
{
	struct error error;

	if (!test->failed_cpus && test->lossless != LOSSLESS_WRONG) {
		puts(test->lossless == LOSSLESS_INCOMPLETE
			     ? "Each CPU's count is right, but --lossless loses trace here."
			     : "Every count is right.");
		return suggest(findings);
	}
	fflush(stdout);
	if (test->failed_cpus)
		error_set(&error, "the self-test failed on %u of %d CPUs", test->failed_cpus,
			  cpu_count);
	else
		error_set(&error, "the self-test failed: --lossless gave a wrong count, and called "
				  "it complete; please report this");
	return log_failure(&error);
}

static int run_self_test(const struct findings *findings)
{
	struct self_test test;
	cpu_set_t cpus;

	if (!findings->permits_cpus && !findings->has_sysfs)
		return give_up("the self-test traces whole CPUs; run it as root, with what is "
			       "listed above");
	CPU_OR(&cpus, &findings->usable, &findings->faulty);
	self_test_run(&test, &findings->topology, &cpus,
		      findings->permits_cpus ? LIVE_PERF : LIVE_SYSFS);

	int status = judge_self_test(findings, &test, CPU_COUNT(&cpus));

	self_test_print_summary(&test);
	return status;
}

static int report(struct findings *findings)
{
	puts("Tracers:");
	for (int32_t cpu = 0; cpu < findings->topology.cpu_count; cpu++)
		probe_cpu(findings, cpu);
	puts("Sinks:");
	for (const struct sink *sink = findings->topology.sinks; sink; sink = sink->next)
		print_sink(sink);
	puts("May trace:");
	probe_permissions(findings);
	if (journal_is_abandoned())
		puts("\nA coretap that was killed has left settings in sysfs; the next run undoes "
		     "them.");
	fflush(stdout);
	if (release_realtime_warning())
		log_warning(release_realtime_warning());
	return findings->wants_self_test ? run_self_test(findings) : suggest(findings);
}

static const struct option_spec probe_options[] = {
	{ "self-test", 0, OPTION_FLAG, offsetof(struct findings, wants_self_test), NULL,
	  "also check a known loop's count on each CPU, and measure the hardware" },
	{ .name = "" },
};

static int probe(int argc, char **argv)
{
	struct findings findings = { 0 };
	const struct option_group groups[] = { { probe_options, &findings },
					       { root_options, &kernel },
					       { 0 } };
	struct operands operands;
	struct error error;
	int status;

	if (!options_parse(&command_probe, groups, argc, argv, &operands, &status))
		return status;

	struct soc soc = soc_identify();

	soc_print(&soc);
	fflush(stdout);
	status =
		topology_read(&findings.topology, &error) ? log_failure(&error) : report(&findings);
	topology_fini(&findings.topology);
	return status;
}

const struct command command_probe = {
	.name = "probe",
	.operands = "",
	.description = "Say what can be traced on this board, or why nothing can.",
	.example = "coretap probe",
	.run = probe,
};
