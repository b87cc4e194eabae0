/*
 * A page of the guest's RAM, through which csmodel.ko tells the QEMU plugin what a plugin cannot
 * read for itself: the values of system registers, and the time.
 */
#ifndef TESTS_BOARD_MODEL_MAILBOX_H
#define TESTS_BOARD_MODEL_MAILBOX_H

#include <linux/types.h>

enum { MAILBOX_ADDRESS = 0x7f070000, BOARD_CPUS = 3 };

/* What a store to `doorbell` announces. The plugin acts before the next instruction runs. */
enum doorbell { DOORBELL_TIME = 1, DOORBELL_COMMAND };

struct mailbox_task {
	__u32 pid, tid, parent_pid;
};

struct mailbox {
	__u64 vectors; /* VBAR_EL1 while the kernel runs; zero until the module is loaded */
	__u64 time_ns;
	struct mailbox_task next[BOARD_CPUS]; /* that each CPU is switching to */
	__u32 doorbell;
	__u32 is_refused; /* the plugin's answer to a command */
	char command[128];
};

#endif
