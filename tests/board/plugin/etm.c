#include "tests/board/plugin/etm.h"

#include <string.h>

#include "tests/board/plugin/etm3.h"
#include "tests/board/plugin/memory.h"

enum {
	PRGCTLR = 0x004 / 4,
	STATR = 0x00c / 4,
	CONFIGR = 0x010 / 4,
	TSCTLR = 0x030 / 4,
	SYNCPR = 0x034 / 4,
	CCCTLR = 0x038 / 4,
	TRACEIDR = 0x040 / 4,
	VICTLR = 0x080 / 4,
	VIIECTLR = 0x084 / 4,
	CNTRLDVR0 = 0x140 / 4,
	IDR0 = 0x1e0 / 4,
	OSLSR = 0x304 / 4,
	PDSR = 0x314 / 4,
	ACVR0 = 0x400 / 4,  /* two words each */
	ACATR0 = 0x480 / 4, /* likewise */
};

enum {
	CONFIGR_BRANCH_BROADCAST = 1 << 3,
	CONFIGR_CYCLE_COUNTS = 1 << 4,
	CONFIGR_CONTEXT_ID = 1 << 6,
	CONFIGR_TIMESTAMPS = 1 << 11,
	CONFIGR_RETURN_STACK = 1 << 12,
};

enum { STATR_IDLE_AND_STABLE = 3, VICTLR_STARTED = 1 << 9 };
enum { VICTLR_EXCLUDES_EL0 = 1 << 20, ACATR_EXCLUDES_EL0 = 1 << 12 }; /* EL1's bit is the next */
enum { ADDRESS_RANGES = 4, VIIECTLR_EXCLUDE_SHIFT = 16 };
enum { AUTH_ALLOWED = 0xcc, AUTH_LOCKED = 0x88 };

/* Before Linux 7.0, perf asks for a timestamp in every cycle. A real tracer then gave one in 21. */
enum { SHORTEST_TIMESTAMP_PERIOD = 21 };

enum { FIFO_BYTES = 128, PS_PER_NS = 1000, PS_PER_US = 1000000 };

static void reset_etm4(uint32_t *registers)
{
	enum { HAS_OS_LOCK = 8, IS_POWERED = 1, ARCH_ETM4 = 0x47704a13, TYPE_CPU_TRACE = 0x13 };
	static const uint32_t idr[] = { 0x28000ea1, 0x4100f403, 0x00000488,
					0x0d7b0004, 0x11170004, 0x28c7081e };

	memcpy(&registers[IDR0], idr, sizeof(idr));
	registers[STATR] = STATR_IDLE_AND_STABLE;
	registers[OSLSR] = HAS_OS_LOCK;
	registers[PDSR] = IS_POWERED;
	registers[DEVARCH] = ARCH_ETM4;
	registers[DEVTYPE] = TYPE_CPU_TRACE;
}

void etm_init(struct etm *etm, unsigned cpu, enum gen_armv7_protocol armv7, struct tmc *output,
	      const struct trace_bus *bus)
{
	*etm = (struct etm){ .registers = device_registers(DEVICE_ETM0 + cpu),
			     .cpu = cpu,
			     .output = output,
			     .bus = bus,
			     .encoder.clock = &bus->timestamp,
			     .armv7 = { armv7, &etm->encoder } };
	if (armv7)
		etm3_reset(etm->registers, armv7);
	else
		reset_etm4(etm->registers);
	etm_set_fault(etm, ETM_SOUND);
}

void etm_set_fault(struct etm *etm, enum etm_fault fault)
{
	etm->fault = fault;
	etm->registers[AUTHSTATUS] = fault == ETM_LOCKED ? AUTH_LOCKED : AUTH_ALLOWED;
}

/* Returns whether the FIFO is now over full. The bytes reach the sink at once all the same. */
static bool fill_fifo(struct etm *etm, size_t bytes)
{
	uint64_t now_ps = etm->bus->time_ns * PS_PER_NS;
	uint64_t ps_per_byte = etm->bus->bytes_per_us ? PS_PER_US / etm->bus->bytes_per_us : 0;

	if (etm->fifo_empty_ps < now_ps || !ps_per_byte)
		etm->fifo_empty_ps = now_ps;
	etm->fifo_empty_ps += bytes * ps_per_byte;
	return etm->fifo_empty_ps - now_ps > FIFO_BYTES * ps_per_byte;
}

static void send(struct etm *etm)
{
	if (!etm->encoder.out.size)
		return;
	if (fill_fifo(etm, etm->encoder.out.size) && etm->is_enabled) {
		gen_armv7_flush(&etm->armv7);
		etm->armv7.overflowed = true;
		etm->armv7.synced = false;
		if (!etm->armv7.protocol)
			gen_encode_overflow(&etm->encoder);
		etm->is_tracing = false;
		etm->has_overflowed = true;
		tally_sinks.overflows++;
	}
	tmc_put(etm->output, (uint8_t)etm->registers[etm->armv7.protocol ? ETMTRACEIDR : TRACEIDR],
		&etm->encoder.out);
	etm->encoder.out.size = 0;
}

static unsigned timestamp_period(const uint32_t *registers)
{
	if (!registers[TSCTLR])
		return 0;
	return registers[CNTRLDVR0] > SHORTEST_TIMESTAMP_PERIOD ? registers[CNTRLDVR0]
								: SHORTEST_TIMESTAMP_PERIOD;
}

static void enable(struct etm *etm)
{
	const uint32_t *registers = etm->registers;
	uint32_t config = registers[CONFIGR];
	struct gen_trace_options options = {
		.thread_id =
			config & CONFIGR_CONTEXT_ID ? GEN_TID_IN_CONTEXT_ID : GEN_TID_NOT_TRACED,
		.timestamps = config & CONFIGR_TIMESTAMPS,
		.cycle_counts = config & CONFIGR_CYCLE_COUNTS,
		.return_stack = config & CONFIGR_RETURN_STACK,
		.branch_broadcast = config & CONFIGR_BRANCH_BROADCAST,
		.sync_period = registers[SYNCPR] ? 1U << (registers[SYNCPR] & 31) : 0,
	};

	etm->cycles = (struct gen_cycle_counter){ .threshold = registers[CCCTLR] & 0xfff,
						  .timestamp_period = timestamp_period(registers) };
	etm->encoder =
		(struct gen_encoder){ .options = etm->armv7.protocol ? etm3_options(registers)
								     : options,
				      .clock = etm->encoder.clock,
				      .cycles = &etm->cycles,
				      .out = etm->encoder.out };
	etm->armv7 = (struct gen_armv7_encoder){ .protocol = etm->armv7.protocol,
						 .common = &etm->encoder };
	etm->is_enabled = etm->fault != ETM_LOCKED;
}

static void disable(struct etm *etm)
{
	etm->is_enabled = etm->is_tracing = etm->has_overflowed = false;
	gen_armv7_flush(&etm->armv7);
	gen_encode_disable(&etm->encoder);
	send(etm);
	etm->unshown_count = etm->fifo_empty_ps = 0;
}

void etm_written(struct etm *etm, unsigned index)
{
	if (etm->armv7.protocol && index == ETMCR) {
		disable(etm);
		if (etm3_take_control(etm->registers))
			enable(etm);
	}
	if (etm->armv7.protocol || index != PRGCTLR)
		return;
	disable(etm);
	if (etm->registers[PRGCTLR])
		enable(etm);
	etm->registers[STATR] = etm->registers[PRGCTLR] ? 0 : STATR_IDLE_AND_STABLE;
}

void etm_idle(struct etm *etm)
{
	if (etm->fault == ETM_LOST_IN_IDLE)
		disable(etm);
}

void etm_wake(struct etm *etm)
{
	etm->cycles.stamped = etm->cycles.now - etm->cycles.timestamp_period;
}

/* Whether any of the ranges in `selected`, a bit for each, holds the place. */
static bool is_in_ranges(const struct etm *etm, uint32_t selected, const struct gen_place *place)
{
	for (size_t i = 0; i < ADDRESS_RANGES; i++) {
		uint64_t range[2];

		if (!(selected >> i & 1) ||
		    etm->registers[ACATR0 + 4 * i] >> place->exception_level & ACATR_EXCLUDES_EL0)
			continue;
		memcpy(range, &etm->registers[ACVR0 + 4 * i], sizeof(range));
		if (place->address >= range[0] && place->address < range[1])
			return true;
	}
	return false;
}

static bool traces_level(const struct etm *etm, const struct gen_place *place)
{
	return !(etm->registers[VICTLR] >> place->exception_level & VICTLR_EXCLUDES_EL0);
}

/* The specification's ViewInst. */
static bool selects(const struct etm *etm, const struct gen_place *place)
{
	uint32_t included = etm->registers[VIIECTLR] & 0xff;
	uint32_t excluded = etm->registers[VIIECTLR] >> VIIECTLR_EXCLUDE_SHIFT;

	if (etm->armv7.protocol)
		return etm3_selects(etm->registers, place);
	return traces_level(etm, place) && (etm->registers[VICTLR] & VICTLR_STARTED) &&
	       (!included || is_in_ranges(etm, included, place)) &&
	       (!excluded || !is_in_ranges(etm, excluded, place));
}

/* Returns whether the place is traced. Once on, trace goes on at least to the next waypoint. */
static bool trace_from(struct etm *etm, const struct gen_place *place)
{
	if (etm->has_overflowed)
		etm->has_overflowed = etm->fifo_empty_ps > etm->bus->time_ns * PS_PER_NS;
	if (etm->is_enabled && !etm->is_tracing && !etm->has_overflowed && selects(etm, place)) {
		if (etm->armv7.protocol)
			gen_armv7_start(&etm->armv7, place, false);
		else
			gen_encode_start(&etm->encoder, place);
		etm->is_tracing = true;
	}
	return etm->is_tracing;
}

void etm_execute(struct etm *etm, const struct gen_place *place, const struct etm_run *run,
		 bool ends_in_waypoint)
{
	struct gen_place last = *place;
	unsigned plain = run->count - ends_in_waypoint;
	bool is_traced = trace_from(etm, place);

	etm->cycles.now += run->count;
	if (!is_traced)
		return;
	if (etm->unshown_count == etm->unshown_capacity)
		etm->unshown = gen_grow(etm->unshown, etm->unshown_capacity++, sizeof(*run));
	etm->unshown[etm->unshown_count++] = *run;
	if (etm->armv7.protocol && plain) {
		last.address = block_address_of(run->block, plain - 1);
		gen_armv7_plain(&etm->armv7, plain, &last);
	}
}

static void tally_shown(struct etm *etm)
{
	for (const struct etm_run *run = etm->unshown; etm->unshown_count; run++) {
		tally_add(run->block, run->count, run->thread, etm->cpu);
		etm->unshown_count--;
	}
}

void etm_waypoint(struct etm *etm, enum gen_kind kind, bool taken, const struct gen_place *after,
		  const struct gen_place *next)
{
	if (!etm->is_tracing)
		return;
	tally_shown(etm);
	if (etm->armv7.protocol)
		gen_armv7_waypoint(&etm->armv7, kind, taken, after, next);
	else
		gen_encode_waypoint(&etm->encoder, kind, taken, after, next);
	etm->is_tracing = selects(etm, next);
	if (!etm->is_tracing && !etm->armv7.protocol)
		(traces_level(etm, next) ? gen_encode_flush : gen_encode_leave)(&etm->encoder);
	send(etm);
}

void etm_exception(struct etm *etm, enum gen_exception type, const struct gen_place *from,
		   const struct gen_place *handler)
{
	if (!trace_from(etm, from))
		return;
	tally_shown(etm);
	etm->is_tracing = selects(etm, handler);
	if (etm->armv7.protocol)
		gen_armv7_exception(&etm->armv7, type, handler);
	else
		gen_encode_exception(&etm->encoder, type, from, etm->is_tracing ? handler : NULL);
	send(etm);
}

void etm_context(struct etm *etm, const struct gen_place *place)
{
	if (etm->is_tracing && etm->encoder.options.thread_id != GEN_TID_NOT_TRACED)
		gen_encode_context(&etm->encoder, place);
}
