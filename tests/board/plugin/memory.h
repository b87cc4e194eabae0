/*
 * The guest's RAM as the model sees it. The devices' registers are RAM too, in the last 16 MiB,
 * which the kernel is told not to use; coresight.dtsi has the same addresses.
 */
#ifndef TESTS_BOARD_PLUGIN_MEMORY_H
#define TESTS_BOARD_PLUGIN_MEMORY_H

#include <stdint.h>

enum { RAM_ADDRESS = 0x40000000, DEVICES_ADDRESS = 0x7f000000, DEVICE_SPACING = 0x10000 };

/* In the order of their addresses. */
enum device {
	DEVICE_ETM0,
	DEVICE_CLUSTER_FUNNEL = 3,
	DEVICE_ETF,
	DEVICE_MAIN_FUNNEL,
	DEVICE_ETR,
	DEVICE_MAILBOX,
	DEVICES
};

/* Registers that every CoreSight component has, as indexes of words (Arm IHI 0029). */
enum {
	CLAIMSET = 0xfa0 / 4,
	CLAIMCLR = 0xfa4 / 4,
	AUTHSTATUS = 0xfb8 / 4,
	DEVARCH = 0xfbc / 4,
	DEVID = 0xfc8 / 4,
	DEVTYPE = 0xfcc / 4,
	PIDR0 = 0xfe0 / 4,
	CIDR0 = 0xff0 / 4,
};

/* Where RAM_ADDRESS is in QEMU's process; NULL until the first instruction is translated. */
extern uint8_t *guest_ram;

/* The host's pointer to a physical address, which must be in RAM. */
static inline void *guest_memory(uint64_t address)
{
	return guest_ram + (address - RAM_ADDRESS);
}

/* The first of a device's 1024 registers. */
static inline uint32_t *device_registers(unsigned device)
{
	return guest_memory(DEVICES_ADDRESS + (uint64_t)device * DEVICE_SPACING);
}

#endif
