#include "tests/board/plugin/board.h"

#include <stddef.h>
#include <string.h>

/* 50 MHz, where the CPUs' own counter runs at 62.5 MHz, and from another starting point. */
enum { NS_PER_TIMESTAMP = 20, FIRST_TIMESTAMP = 0x12345678 };

static void identify(unsigned device)
{
	enum { ETM_A53 = 0xbb95d, TMC = 0xbb961, FUNNEL = 0xbb908 };
	const uint32_t coresight = 0xb105900d;
	uint32_t *registers = device_registers(device);
	uint32_t part = device < BOARD_CPUS                            ? ETM_A53
			: device == DEVICE_ETF || device == DEVICE_ETR ? TMC
								       : FUNNEL;

	for (unsigned i = 0; i < 4; i++) {
		registers[PIDR0 + i] = part >> 8 * i & 0xff;
		registers[CIDR0 + i] = coresight >> 8 * i & 0xff;
	}
}

void board_reset(struct board *board)
{
	for (unsigned device = 0; device < DEVICE_MAILBOX; device++)
		identify(device);
	tmc_init(&board->etr, device_registers(DEVICE_ETR), NULL);
	tmc_init(&board->etf, device_registers(DEVICE_ETF), &board->etr);
	for (unsigned cpu = 0; cpu < BOARD_CPUS; cpu++)
		core_init(&board->cores[cpu], cpu, cpu < 2 ? &board->etf : &board->etr,
			  &board->timestamp);
}

void board_advance(struct board *board, uint64_t instructions)
{
	board->time_ns += instructions;

	uint64_t timestamp = FIRST_TIMESTAMP + board->time_ns / NS_PER_TIMESTAMP;

	/* The guest's word may set the time back a little, since a faulting instruction is free. */
	if (timestamp > board->timestamp)
		board->timestamp = timestamp;
}

/* A command is "tally", or a fault's name and a CPU's digit. Returns whether it was one. */
static bool obey(struct board *board, const char *command)
{
	static const char *const faults[] = { [ETM_SOUND] = "sound ",
					      [ETM_LOCKED] = "locked ",
					      [ETM_LOST_IN_IDLE] = "lost-in-idle " };

	if (!strcmp(command, "tally\n")) {
		tally_save(board->tally_path);
		return true;
	}
	for (unsigned fault = 0; fault < GEN_LENGTH(faults); fault++) {
		size_t length = strlen(faults[fault]);
		unsigned cpu = (unsigned)(command[length] - '0');

		if (!strncmp(command, faults[fault], length) && cpu < BOARD_CPUS) {
			etm_set_fault(&board->cores[cpu].etm, fault);
			return true;
		}
	}
	return false;
}

static void answer_doorbell(struct board *board)
{
	struct mailbox *mailbox = guest_memory(MAILBOX_ADDRESS);

	if (mailbox->doorbell == DOORBELL_TIME)
		board->time_ns = mailbox->time_ns;
	else
		mailbox->is_refused = !obey(board, mailbox->command);
}

/* One register sets tags. The other clears them, and reads as those that are set. */
static void claim(struct board *board, unsigned device, unsigned index)
{
	uint32_t *registers = device_registers(device), *tags = &board->claim_tags[device];

	*tags = index == CLAIMSET ? *tags | registers[index] : *tags & ~registers[index];
	registers[CLAIMCLR] = *tags;
}

void board_accessed(struct board *board, uint64_t address, bool is_store)
{
	uint64_t offset = address - DEVICES_ADDRESS;
	unsigned device = (unsigned)(offset / DEVICE_SPACING), index = offset % DEVICE_SPACING / 4;
	struct tmc *tmc = device == DEVICE_ETF ? &board->etf : &board->etr;

	if (offset >= (uint64_t)DEVICES * DEVICE_SPACING)
		return;
	if (is_store && address == MAILBOX_ADDRESS + offsetof(struct mailbox, doorbell))
		answer_doorbell(board);
	else if (is_store && (index == CLAIMSET || index == CLAIMCLR))
		claim(board, device, index);
	else if (is_store && device < BOARD_CPUS)
		etm_written(&board->cores[device].etm, index);
	else if (device == DEVICE_ETF || device == DEVICE_ETR)
		(is_store ? tmc_written : tmc_read)(tmc, index);
}
