// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * The guest's half of the hardware model, which is otherwise a QEMU plugin. It fills in the
 * mailbox, and passes on what is written to /sys/module/csmodel/parameters/command. It leaves the
 * CoreSight drivers alone. Load it before them; it cannot be unloaded.
 */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>
#include <linux/tracepoint.h>

#include "mailbox.h"

static struct mailbox __iomem *mailbox;

/* The clock jumps while every CPU is idle, and an interrupt ends that. */
static void on_interrupt(void *data, int irq, void *action)
{
	writeq(ktime_get_raw_fast_ns(), &mailbox->time_ns);
	writel(DOORBELL_TIME, &mailbox->doorbell);
}

static void on_switch(void *data, bool preempt, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
	writel(next->tgid, &mailbox->next[smp_processor_id()].pid);
	writel(next->pid, &mailbox->next[smp_processor_id()].tid);
	writel(task_ppid_nr(next), &mailbox->next[smp_processor_id()].parent_pid);
}

static void attach(struct tracepoint *point, void *data)
{
	if (!strcmp(point->name, "sched_switch"))
		WARN_ON(tracepoint_probe_register(point, on_switch, NULL));
	if (!strcmp(point->name, "irq_handler_entry"))
		WARN_ON(tracepoint_probe_register(point, on_interrupt, NULL));
}

static int send_command(const char *text, const struct kernel_param *parameter)
{
	if (!mailbox || strlen(text) >= sizeof(mailbox->command))
		return -EINVAL;
	memcpy_toio(mailbox->command, text, strlen(text) + 1);
	writel(DOORBELL_COMMAND, &mailbox->doorbell);
	return readl(&mailbox->is_refused) ? -EINVAL : 0;
}

static const struct kernel_param_ops command_ops = { .set = send_command };
module_param_cb(command, &command_ops, NULL, 0200);
MODULE_PARM_DESC(command, "A command for the model; docs/board.md lists them");

static int __init model_init(void)
{
	/* Only this board's device tree has the property, so real hardware is never touched. */
	if (!of_find_node_with_property(NULL, "csmodel,modelled"))
		return -ENODEV;
	mailbox = ioremap(MAILBOX_ADDRESS, sizeof(*mailbox));
	if (!mailbox)
		return -ENOMEM;
	writeq(read_sysreg(vbar_el1), &mailbox->vectors);
	for_each_kernel_tracepoint(attach, NULL);
	return 0;
}
module_init(model_init);
MODULE_DESCRIPTION("The guest's half of a CoreSight model for QEMU");
MODULE_LICENSE("Dual MIT/GPL");
