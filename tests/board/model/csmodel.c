// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * The guest's half of the hardware model, which is otherwise a QEMU plugin. It fills in the
 * mailbox, passes on what is written to /sys/module/csmodel/parameters/command, and has the file
 * /proc/model, which reads as the tally and writes to the host. It also stands in for the
 * cores' instruction counters. It leaves the CoreSight drivers alone. Load it before them; it
 * cannot be unloaded.
 */
#include <linux/cpuidle.h>
#include <linux/elf.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/perf/arm_pmu.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "mailbox.h"

static struct mailbox __iomem *mailbox;
static char bounce[MAILBOX_DATA_BYTES];
static DEFINE_MUTEX(lock);

static void on_switch(void *data, bool preempt, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
	struct mailbox_cpu __iomem *cpu = &mailbox->cpus[smp_processor_id()];

	writel(next->tgid, &cpu->pid);
	writel(next->pid, &cpu->tid);
	writel(task_ppid_nr(next), &cpu->parent_pid);
}

static void attach(struct tracepoint *point, void *data)
{
	if (!strcmp(point->name, "sched_switch"))
		WARN_ON(tracepoint_probe_register(point, on_switch, NULL));
}

/*
 * QEMU's instruction counters count every CPU's instructions. So the kernel's PMU driver, which
 * still schedules the events, is made to read and write the plugin's counts in their place.
 */
static u64 (*read_register)(struct perf_event *event);
static void (*write_register)(struct perf_event *event, u64 value);
static u64 counter_offsets[BOARD_CPUS][ARMPMU_MAX_HWEVENTS];

static bool counts_instructions(struct perf_event *event)
{
	enum { EVENT_NUMBER = 0xffff, INST_RETIRED = 8 };

	return (event->hw.config_base & EVENT_NUMBER) == INST_RETIRED && !is_sampling_event(event);
}

static u64 retired(const struct perf_event *event)
{
	struct mailbox_cpu __iomem *cpu = &mailbox->cpus[smp_processor_id()];

	return (event->attr.exclude_user ? 0 : readq(&cpu->user)) +
	       (event->attr.exclude_kernel ? 0 : readq(&cpu->kernel));
}

static u64 read_counter(struct perf_event *event)
{
	if (!counts_instructions(event))
		return read_register(event);
	return counter_offsets[smp_processor_id()][event->hw.idx] + retired(event);
}

static void write_counter(struct perf_event *event, u64 value)
{
	write_register(event, value);
	counter_offsets[smp_processor_id()][event->hw.idx] = value - retired(event);
}

static int replace_counters(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.disabled = true };
	struct perf_event *event = perf_event_create_kernel_counter(&attr, 0, NULL, NULL, NULL);
	struct arm_pmu *pmu;

	if (IS_ERR(event))
		return PTR_ERR(event);
	pmu = to_arm_pmu(event->pmu);
	read_register = pmu->read_counter;
	write_register = pmu->write_counter;
	pmu->read_counter = read_counter;
	pmu->write_counter = write_counter;
	return perf_event_release_kernel(event);
}

static int enter_idle(struct cpuidle_device *device, struct cpuidle_driver *driver, int state)
{
	__u32 __iomem *wake_us = &mailbox->cpus[device->cpu].wake_us;

	writel(state ? driver->states[state].exit_latency : 0, wake_us);
	wfi();
	isb();
	writel(0, wake_us);
	return state;
}

/* As on a real board, the kernel's governor picks the deep state, and latency limits forbid it. */
static int set_wake_time(unsigned int microseconds)
{
	static struct cpuidle_driver driver;

	if (driver.state_count)
		cpuidle_unregister(&driver);
	memset(&driver, 0, sizeof(driver));
	if (!microseconds)
		return 0;
	driver.name = "csmodel";
	driver.state_count = 2;
	driver.states[0] = (struct cpuidle_state){ .name = "WFI", .enter = enter_idle };
	driver.states[1] = (struct cpuidle_state){ .name = "deep",
						   .exit_latency = microseconds,
						   .target_residency = 2 * microseconds,
						   .enter = enter_idle };
	return cpuidle_register(&driver, NULL);
}

static int send_command(const char *text, const struct kernel_param *parameter)
{
	unsigned int microseconds;
	bool is_refused;

	if (!mailbox || strlen(text) >= sizeof(mailbox->data))
		return -EINVAL;
	if (sscanf(text, "wake-us %u", &microseconds) == 1)
		return set_wake_time(microseconds);
	mutex_lock(&lock);
	memcpy_toio(mailbox->data, text, strlen(text) + 1);
	writel(DOORBELL_COMMAND, &mailbox->doorbell);
	is_refused = readl(&mailbox->is_refused);
	mutex_unlock(&lock);
	return is_refused ? -EINVAL : 0;
}

static const struct kernel_param_ops command_ops = { .set = send_command };
module_param_cb(command, &command_ops, NULL, 0200);
MODULE_PARM_DESC(command, "A command for the model; docs/tracing-board.md lists them");

static int open_model(struct inode *inode, struct file *file)
{
	if (file->f_mode & FMODE_READ)
		writel(DOORBELL_TAKE_TALLY, &mailbox->doorbell);
	return nonseekable_open(inode, file);
}

static ssize_t read_tally(struct file *file, char __user *to, size_t size, loff_t *position)
{
	ssize_t result;

	mutex_lock(&lock);
	writeq(min(size, sizeof(bounce)), &mailbox->size);
	writel(DOORBELL_READ_TALLY, &mailbox->doorbell);
	size = min_t(size_t, readq(&mailbox->size), sizeof(bounce));
	memcpy_fromio(bounce, mailbox->data, size);
	result = copy_to_user(to, bounce, size) ? -EFAULT : size;
	mutex_unlock(&lock);
	return result;
}

static ssize_t write_results(struct file *file, const char __user *from, size_t size,
			     loff_t *position)
{
	ssize_t result = -EFAULT;

	size = min(size, sizeof(bounce));
	mutex_lock(&lock);
	if (!copy_from_user(bounce, from, size)) {
		memcpy_toio(mailbox->data, bounce, size);
		writeq(size, &mailbox->size);
		writel(DOORBELL_WRITE, &mailbox->doorbell);
		result = size;
	}
	mutex_unlock(&lock);
	return result;
}

#ifdef CONFIG_ARM
/*
 * A 32-bit kernel has no /proc/kcore, and Debian's patches itself all over, so its vmlinux would be
 * of no use. This stands in: one segment, from the modules up to the vectors.
 */
#define KCORE_BYTES (ARMV7_VECTORS - ARMV7_MODULES)

static ssize_t read_kcore(struct file *file, char __user *to, size_t size, loff_t *position)
{
	static const struct {
		Elf32_Ehdr file;
		Elf32_Phdr segment;
	} headers = { { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_CORE,
			.e_machine = EM_ARM,
			.e_version = EV_CURRENT,
			.e_phoff = sizeof(Elf32_Ehdr),
			.e_ehsize = sizeof(Elf32_Ehdr),
			.e_phentsize = sizeof(Elf32_Phdr),
			.e_phnum = 1 },
		      { PT_LOAD, PAGE_SIZE, ARMV7_MODULES, 0, KCORE_BYTES, KCORE_BYTES,
			PF_R | PF_X } };
	unsigned long address = ARMV7_MODULES + *position - PAGE_SIZE;
	ssize_t result;

	if (*position < PAGE_SIZE)
		return simple_read_from_buffer(to, size, position, &headers, sizeof(headers));
	size = min_t(size_t, size, PAGE_SIZE - address % PAGE_SIZE);
	mutex_lock(&lock);
	if (copy_from_kernel_nofault(bounce, (void *)address, size))
		memset(bounce, 0, size);
	result = copy_to_user(to, bounce, size) ? -EFAULT : size;
	mutex_unlock(&lock);
	*position += size;
	return result;
}

static void show_kernel(void)
{
	static const struct proc_ops ops = { .proc_read = read_kcore,
					     .proc_lseek = default_llseek };
	struct proc_dir_entry *entry = proc_create("kcore", 0400, NULL, &ops);

	if (entry)
		proc_set_size(entry, PAGE_SIZE + KCORE_BYTES);
}
#else
static void show_kernel(void)
{
	writeq(read_sysreg(vbar_el1), &mailbox->vectors);
}
#endif

static int __init model_init(void)
{
	static const struct proc_ops model_ops = { .proc_open = open_model,
						   .proc_read = read_tally,
						   .proc_write = write_results };

	/* Only this board's device tree has the property, so real hardware is never touched. */
	if (!of_find_node_with_property(NULL, "csmodel,modelled"))
		return -ENODEV;
	mailbox = ioremap(MAILBOX_ADDRESS, sizeof(*mailbox));
	if (!mailbox || !proc_create("model", 0600, NULL, &model_ops))
		return -ENOMEM;
	show_kernel();
	for_each_kernel_tracepoint(attach, NULL);
	WARN_ON(replace_counters());
	return 0;
}
module_init(model_init);
MODULE_DESCRIPTION("The guest's half of a CoreSight model for QEMU");
MODULE_LICENSE("Dual MIT/GPL");
