#include "tests/board/plugin/tmc.h"

#include <string.h>

#include "tests/board/plugin/memory.h"
#include "tests/board/plugin/tally.h"

enum {
	RSZ = 0x004 / 4, /* in words */
	STS = 0x00c / 4,
	RRD = 0x010 / 4,
	RRP = 0x014 / 4,
	RWP = 0x018 / 4,
	CTL = 0x020 / 4,
	MODE = 0x028 / 4,
	DBALO = 0x118 / 4, /* all RAM is below 4 GiB, and there is no IOMMU */
	FFSR = 0x300 / 4,
	FFCR = 0x304 / 4,
};

enum { STS_FULL = 1, STS_READY = 4, MODE_CIRCULAR = 0 };
enum { FFCR_FLUSH = 1 << 6, FFCR_STOP_ON_FLUSH = 1 << 12 };
enum { FFSR_STOPPED = 1 << 1 };

/* The formatter repeats the ID about this often, for a reader that starts in the middle. */
enum { ID_PERIOD_BYTES = 10 * GEN_FRAME_SIZE };

void tmc_init(struct tmc *tmc, uint32_t *registers, struct tmc *downstream, uint32_t sram_bytes,
	      bool is_etb)
{
	enum { IS_ETR = 1 << 6, IS_ETF = 2 << 6, BUS_64_BITS = 3 << 8, NONSECURE_ALLOWED = 3 };
	enum { TYPE_ETR = 0x21, TYPE_ETF = 0x32 };

	*tmc = (struct tmc){ .registers = registers,
			     .sram = downstream ? gen_alloc(sram_bytes) : NULL,
			     .sram_bytes = sram_bytes,
			     .is_etb = is_etb,
			     .downstream = downstream };
	registers[RSZ] = sram_bytes / 4;
	registers[FFSR] = FFSR_STOPPED;
	registers[STS] = STS_READY;
	registers[AUTHSTATUS] = NONSECURE_ALLOWED;
	registers[DEVID] = (downstream ? IS_ETF : IS_ETR) | BUS_64_BITS;
	registers[DEVTYPE] = downstream ? TYPE_ETF : TYPE_ETR;
}

/* What its pointers count. */
static uint32_t unit_of(const struct tmc *tmc)
{
	return tmc->is_etb ? 4 : 1;
}

static void show_pointers(struct tmc *tmc)
{
	uint32_t *registers = tmc->registers, size = registers[RSZ] * 4;

	registers[RWP] = registers[DBALO] + (uint32_t)(tmc->written % size) / unit_of(tmc);
	if (tmc->written >= size) {
		registers[STS] |= STS_FULL;
		registers[RRP] = registers[RWP];
	}
}

static void store_frames(struct tmc *tmc)
{
	uint32_t size = tmc->registers[RSZ] * 4;
	uint8_t *buffer = tmc->sram ? tmc->sram : guest_memory(tmc->registers[DBALO]);
	struct gen_bytes *frames = &tmc->formatter.out;

	for (size_t done = 0; done < frames->size; done += GEN_FRAME_SIZE) {
		memcpy(buffer + tmc->written % size, frames->data + done, GEN_FRAME_SIZE);
		tmc->written += GEN_FRAME_SIZE;
		if (tmc->written % ID_PERIOD_BYTES == 0)
			tmc->formatter.id = 0;
		tally_sinks.wraps += tmc->written == size;
	}
	if (frames->size && !tmc->hides_fill)
		show_pointers(tmc);
	tally_sinks.bytes += frames->size;
	frames->size = 0;
}

void tmc_put(struct tmc *tmc, uint8_t trace_id, const struct gen_bytes *bytes)
{
	while (tmc && !(tmc->registers[CTL] && tmc->registers[MODE] == MODE_CIRCULAR))
		tmc = tmc->downstream;
	if (!tmc || !tmc->is_capturing)
		return;
	gen_formatter_put(&tmc->formatter, trace_id, bytes->data, bytes->size);
	store_frames(tmc);
}

/* The model hears of a read only afterwards, so the word must be in RRD beforehand. */
static void offer_word(struct tmc *tmc)
{
	tmc->registers[RRD] = UINT32_MAX;
	if (tmc->sram && tmc->sram_bytes && (tmc->unread || tmc->is_etb))
		memcpy(&tmc->registers[RRD],
		       tmc->sram + tmc->registers[RRP] * unit_of(tmc) % tmc->sram_bytes, 4);
}

static void start(struct tmc *tmc)
{
	tmc->is_capturing = true;
	tmc->written = 0;
	tmc->registers[STS] = 0;
	/* The driver clears an ETB's SRAM. */
	if (tmc->is_etb)
		memset(tmc->sram, 0, tmc->sram_bytes);
	tmc->registers[RRP] = tmc->registers[RWP] = tmc->registers[DBALO];
}

static void stop(struct tmc *tmc)
{
	if (!tmc->is_capturing)
		return;
	gen_formatter_flush(&tmc->formatter);
	store_frames(tmc);
	show_pointers(tmc);
	tmc->is_capturing = false;
	tmc->registers[STS] |= STS_READY;
	tmc->unread = tmc->written < tmc->sram_bytes ? (uint32_t)tmc->written : tmc->sram_bytes;
	offer_word(tmc);
}

void tmc_written(struct tmc *tmc, unsigned index)
{
	uint32_t value = tmc->registers[index];

	if (index == CTL) {
		(value ? start : stop)(tmc);
	} else if (index == FFCR && (value & FFCR_FLUSH)) {
		if (value & FFCR_STOP_ON_FLUSH)
			stop(tmc);
		tmc->registers[FFCR] &= ~(uint32_t)FFCR_FLUSH;
	} else if (index == RRP) {
		offer_word(tmc);
	}
}

void tmc_read(struct tmc *tmc, unsigned index)
{
	if (index != RRD || !(tmc->unread || tmc->is_etb))
		return;
	tmc->unread -= tmc->unread ? 4 : 0;
	tmc->registers[RRP] =
		(tmc->registers[RRP] * unit_of(tmc) + 4) % tmc->sram_bytes / unit_of(tmc);
	offer_word(tmc);
}
