#include "ports/linux/sideband/ledger.h"

#include <stdlib.h>

#include "decode/base/bytes.h"
#include "ports/linux/os/cpus.h"

/* The words of a group's record. */
enum { GROUP_SIZE, GROUP_SWITCHES, GROUP_USER, GROUP_KERNEL, GROUP_WORDS };

int ledger_init(struct ledger *ledger, const struct plan *plan)
{
	*ledger = (struct ledger){ .plan = plan,
				   .cpus = calloc((size_t)plan->topology->cpu_count,
						  sizeof(*ledger->cpus)) };
	return ledger->cpus ? 0 : -1;
}

void ledger_fini(struct ledger *ledger)
{
	free(ledger->cpus);
	ledger->cpus = NULL;
}

static int add_counter(struct event_list *events, int32_t cpu, bool counts_kernel)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.exclude_user = counts_kernel,
					.exclude_kernel = !counts_kernel,
					.exclude_hv = true };

	return event_list_add_member(events, &attr, cpu);
}

/* The group is pinned, since it would miss switches if it took turns with other events. */
int ledger_add_cpu(struct ledger *ledger, int32_t cpu, struct event_ring *ring, struct error *error)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
					.sample_period = 1,
					.sample_type = LIVE_SAMPLE_TYPE | PERF_SAMPLE_READ,
					.read_format = PERF_FORMAT_GROUP,
					.disabled = true,
					.pinned = true,
					.sample_id_all = true };

	if (!ledger->cpus || (ledger->plan->settings.cpus && !cpus_has(&ledger->plan->cpus, cpu)))
		return 0;

	struct event_list *events = &ledger->cpus[cpu].events;

	if (event_list_add(events, &attr, NO_TASK, cpu))
		return fail(error, "cannot follow the context switches of CPU %d: %m", cpu);
	ledger->lacks_counters |= add_counter(events, cpu, false) || add_counter(events, cpu, true);
	if (event_ring_share(ring, events->fds[0], error))
		return -1;
	kernel.control_event(events->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

void ledger_remove_cpu(struct ledger *ledger, int32_t cpu)
{
	if (!ledger->cpus)
		return;
	event_list_close(&ledger->cpus[cpu].events);
	ledger->cpus[cpu] = (struct cpu_account){ 0 };
}

static uint64_t word_of(const struct record *record, size_t index)
{
	return record->size >= GROUP_WORDS * sizeof(uint64_t)
		       ? load64(record->body + index * sizeof(uint64_t))
		       : 0;
}

static void credit_turn(struct ledger *ledger, const struct record *record, struct retired counts)
{
	struct cpu_account *account = &ledger->cpus[record->cpu];
	uint64_t user = counts.user - account->counts.user;

	ledger->ran_ns += record->time - account->time;
	account->recent_ns += record->time - account->time;
	ledger->retired.user += user;
	ledger->retired.kernel += counts.kernel - account->counts.kernel;
	if (!cpus_has(&ledger->plan->cpus, record->cpu) || (!user && !ledger->lacks_counters))
		return;
	ledger->has_escaped |= !account->came_in_traced;
	account->must_leave_traced = true;
}

/* By its last switch, a thread that has exited may no longer have a number. */
static void end_turn(struct ledger *ledger, const struct record *record,
		     const struct roster *roster)
{
	struct cpu_account *account = &ledger->cpus[record->cpu];
	struct retired counts = { word_of(record, GROUP_USER), word_of(record, GROUP_KERNEL) };

	ledger->has_escaped |= account->must_leave_traced;
	account->must_leave_traced = false;
	if (account->time && (account->has_exit || roster_has(roster, record->pid)))
		credit_turn(ledger, record, counts);
	account->time = record->time;
	account->counts = counts;
	account->has_counts = true;
	account->has_exit = account->came_in_traced = false;
}

void ledger_take_record(struct ledger *ledger, const struct record *record,
			const struct roster *roster)
{
	if (!ledger->cpus || record->cpu < 0 || record->cpu >= ledger->plan->topology->cpu_count)
		return;

	struct cpu_account *account = &ledger->cpus[record->cpu];

	if (record->type == RECORD_READ) {
		end_turn(ledger, record, roster);
	} else if (record->type == RECORD_SWITCH_CPU_WIDE && (record->misc & MISC_SWITCH_OUT)) {
		ledger->has_missed |= !account->has_counts;
		account->has_counts = account->must_leave_traced = false;
	} else if (record->type == RECORD_SWITCH_CPU_WIDE) {
		account->came_in_traced = true;
	} else if (record->type == RECORD_EXIT) {
		account->has_exit |= roster_has(roster, record->pid);
	} else if (record->type == RECORD_LOST) {
		ledger->has_missed = true;
	} else if (record->type == RECORD_ITRACE_START && ledger->lacks_counters) {
		/* The tracer was off within this turn, and no audit can say if that mattered. */
		account->came_in_traced = false;
	}
}

bool ledger_take_counts(struct ledger *ledger, struct retired *retired)
{
	bool is_whole = !ledger->lacks_counters && !ledger->has_missed;

	*retired = ledger->retired;
	ledger->retired = (struct retired){ 0 };
	ledger->has_missed = false;
	return is_whole;
}

bool ledger_take_escape(struct ledger *ledger, bool is_settled)
{
	bool has_escaped = ledger->has_escaped;

	for (int32_t cpu = 0; ledger->cpus && is_settled && cpu < ledger->plan->topology->cpu_count;
	     cpu++) {
		has_escaped |= ledger->cpus[cpu].must_leave_traced;
		ledger->cpus[cpu].must_leave_traced = false;
	}
	ledger->has_escaped = false;
	return has_escaped;
}

int32_t ledger_idlest_cpu(struct ledger *ledger, const cpu_set_t *cpus)
{
	uint64_t least = UINT64_MAX;
	int32_t idlest = NO_CPU;

	FOR_EACH_CPU(cpu, ledger->plan) {
		if (cpus_has(cpus, cpu) && ledger->cpus[cpu].recent_ns < least) {
			least = ledger->cpus[cpu].recent_ns;
			idlest = cpu;
		}
		ledger->cpus[cpu].recent_ns /= 2;
	}
	return idlest;
}
