#include "tests/board/plugin/board.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* 50 MHz, where the CPUs' own counter runs at 62.5 MHz, and from another starting point. */
enum { NS_PER_TIMESTAMP = 20, FIRST_TIMESTAMP = 0x12345678 };

static void identify(const struct board *board, unsigned device)
{
	enum { TMC = 0xbb961, ETB = 0xbb907, FUNNEL = 0xbb908 };
	static const uint32_t tracers[] = {
		[GEN_NOT_ARMV7] = 0xbb95d, [GEN_ETM3] = 0xbb956, [GEN_PTM] = 0xbb95f
	};
	const uint32_t coresight = 0xb105900d;
	uint32_t *registers = device_registers(device);
	uint32_t part = device < BOARD_CPUS                               ? tracers[board->armv7]
			: device == DEVICE_ETF && board->armv7 == GEN_PTM ? ETB
			: device == DEVICE_ETF || device == DEVICE_ETR    ? TMC
									  : FUNNEL;

	for (unsigned i = 0; i < 4; i++) {
		registers[PIDR0 + i] = part >> 8 * i & 0xff;
		registers[CIDR0 + i] = coresight >> 8 * i & 0xff;
	}
}

void board_reset(struct board *board)
{
	static const uint32_t sram_kib[] = { [GEN_NOT_ARMV7] = 32, [GEN_ETM3] = 8, [GEN_PTM] = 4 };
	uint32_t sram_bytes = sram_kib[board->armv7] * 1024;

	for (unsigned device = 0; device < DEVICE_MAILBOX; device++)
		identify(board, device);
	tmc_init(&board->etr, device_registers(DEVICE_ETR), NULL, sram_bytes, false);
	tmc_init(&board->etf, device_registers(DEVICE_ETF), &board->etr, sram_bytes,
		 board->armv7 == GEN_PTM);
	for (unsigned cpu = 0; cpu < BOARD_CPUS; cpu++)
		core_init(&board->cores[cpu], cpu, board->armv7,
			  cpu < 2 ? &board->etf : &board->etr, &board->bus);
}

void board_advance(struct board *board, uint64_t instructions)
{
	board->bus.time_ns += instructions;
	board->bus.timestamp = board->stops_timestamps
				       ? 0
				       : FIRST_TIMESTAMP + board->bus.time_ns / NS_PER_TIMESTAMP;
}

/* The board may be a little ahead, since it counts an instruction that faults and QEMU does not. */
void board_catch_up(struct board *board, uint64_t now_ns)
{
	if (now_ns > board->bus.time_ns)
		board_advance(board, now_ns - board->bus.time_ns);
}

/* Whether the command is the word and a number below `limit`. */
static bool takes_number(const char *command, const char *word, unsigned limit, unsigned *number)
{
	size_t length = strlen(word);
	char *end;

	if (strncmp(command, word, length) != 0 || command[length] != ' ')
		return false;

	unsigned long value = strtoul(command + length, &end, 10);

	*number = (unsigned)value;
	return end > command + length && !strcmp(end, "\n") && value < limit;
}

/* Returns whether it was a command. */
static bool obey(struct board *board, const char *command)
{
	static const char *const faults[] = {
		[ETM_SOUND] = "sound", [ETM_LOCKED] = "locked", [ETM_LOST_IN_IDLE] = "lost-in-idle"
	};
	unsigned number;

	for (unsigned fault = 0; fault < GEN_LENGTH(faults); fault++) {
		if (takes_number(command, faults[fault], BOARD_CPUS, &number)) {
			etm_set_fault(&board->cores[number].etm, fault);
			return true;
		}
	}
	if (takes_number(command, "fifo-rate", UINT32_MAX, &number))
		board->bus.bytes_per_us = number;
	else if (!strcmp(command, "etr-fill hidden\n") || !strcmp(command, "etr-fill shown\n"))
		board->etr.hides_fill = strstr(command, "hidden");
	else if (!strcmp(command, "timestamps off\n") || !strcmp(command, "timestamps on\n"))
		board->stops_timestamps = strstr(command, "off");
	else if (!strcmp(command, "runs off\n") || !strcmp(command, "runs on\n"))
		tally_wants_runs = !strstr(command, "off");
	else
		return false;
	return true;
}

static void answer_doorbell(struct board *board)
{
	struct mailbox *mailbox = guest_memory(MAILBOX_ADDRESS);
	size_t unread = board->tally.size - board->tally_read;

	switch (mailbox->doorbell) {
	case DOORBELL_COMMAND:
		mailbox->is_refused = !obey(board, mailbox->data);
		break;
	case DOORBELL_TAKE_TALLY:
		board->tally.size = board->tally_read = 0;
		tally_take(&board->tally);
		break;
	case DOORBELL_READ_TALLY:
		mailbox->size = mailbox->size < unread ? mailbox->size : unread;
		memcpy(mailbox->data, board->tally.data + board->tally_read, mailbox->size);
		board->tally_read += mailbox->size;
		break;
	default:
		if (fwrite(mailbox->data, mailbox->size, 1, board->results) != 1 ||
		    fflush(board->results))
			gen_die("cannot write the guest's results");
	}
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
