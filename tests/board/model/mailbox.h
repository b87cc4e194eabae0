/*
 * Some of the guest's RAM, through which csmodel.ko tells the QEMU plugin what a plugin cannot read
 * for itself, and through which files pass. No device of QEMU's is used for that, since the host's
 * timing would then reach the guest.
 */
#ifndef TESTS_BOARD_MODEL_MAILBOX_H
#define TESTS_BOARD_MODEL_MAILBOX_H

#include <linux/types.h>

enum { MAILBOX_ADDRESS = 0x7f070000, BOARD_CPUS = 3, MAILBOX_DATA_BYTES = 32768 };

/* Where a 32-bit kernel has its modules, just below itself, and its vectors. */
#define ARMV7_MODULES 0xbf000000U
#define ARMV7_VECTORS 0xffff0000U

/* What a store to `doorbell` asks for. The plugin acts before the next instruction runs. */
enum doorbell {
	DOORBELL_COMMAND = 1, /* obey the text in `data`, and set `is_refused` */
	DOORBELL_TAKE_TALLY,  /* take the counts so far, and start them again */
	DOORBELL_READ_TALLY,  /* put up to `size` more bytes of them in `data`, and set `size` */
	DOORBELL_WRITE,       /* add `size` bytes of `data` to the host's file of results */
};

struct mailbox_cpu {
	__u32 pid, tid, parent_pid; /* of the thread that the CPU is switching to */
	__u32 wake_us;              /* what it takes to leave the idle state that the CPU is in */
	__u64 user, kernel;         /* the instructions that the CPU has run at EL0, and above */
};

struct mailbox {
	__u64 vectors; /* VBAR_EL1 while a 64-bit kernel runs; zero until the module is loaded */
	struct mailbox_cpu cpus[BOARD_CPUS];
	__u32 doorbell;
	__u32 is_refused;
	__u64 size;
	char data[MAILBOX_DATA_BYTES];
};

#endif
