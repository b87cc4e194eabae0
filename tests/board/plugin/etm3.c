#include "tests/board/plugin/etm3.h"

enum {
	CCR = 0x004 / 4,
	SR = 0x010 / 4,
	TECR1 = 0x024 / 4,
	ACVR0 = 0x040 / 4,
	ACTR0 = 0x080 / 4,
	SYNCFR = 0x1e0 / 4,
	IDR = 0x1e4 / 4,
	CCER = 0x1e8 / 4,
};

enum {
	CR_POWER_DOWN = 1 << 0,
	CR_BRANCH_BROADCAST = 1 << 8,
	CR_PROGRAMMING = 1 << 10,
	CR_CYCLE_ACCURATE = 1 << 12,
	CR_CONTEXT_ID = 3 << 14,
	CR_TIMESTAMPS = 1 << 28,
	CR_RETURN_STACK = 1 << 29,
};

void etm3_reset(uint32_t *registers, enum gen_armv7_protocol protocol)
{
	/* Four pairs of address comparators, two counters and one context ID comparator. */
	enum { RESOURCES = 4 | 2 << 13 | 1 << 24 };
	struct gen_armv7_registers ids =
		gen_armv7_registers_for(protocol, &(struct gen_trace_options){ 0 });

	registers[ETMCR] = CR_POWER_DOWN | CR_PROGRAMMING;
	registers[CCR] = RESOURCES;
	registers[IDR] = ids.etmidr;
	registers[CCER] = ids.etmccer;
	etm3_take_control(registers);
}

bool etm3_take_control(uint32_t *registers)
{
	enum { SR_PROGRAMMING = 1 << 1 };

	registers[SR] = registers[ETMCR] & CR_PROGRAMMING ? SR_PROGRAMMING : 0;
	return !(registers[ETMCR] & (CR_POWER_DOWN | CR_PROGRAMMING));
}

struct gen_trace_options etm3_options(const uint32_t *registers)
{
	uint32_t control = registers[ETMCR];

	return (struct gen_trace_options){
		.thread_id = control & CR_CONTEXT_ID ? GEN_TID_IN_CONTEXT_ID : GEN_TID_NOT_TRACED,
		.timestamps = control & CR_TIMESTAMPS,
		.cycle_counts = control & CR_CYCLE_ACCURATE,
		.return_stack = control & CR_RETURN_STACK,
		.branch_broadcast = control & CR_BRANCH_BROADCAST,
		.sync_period = registers[SYNCFR] & 0xfff,
	};
}

bool etm3_selects(const uint32_t *registers, const struct gen_place *place)
{
	enum { USES_FIRST_RANGE = 1 << 0, EXCLUDES = 1 << 24 };
	/* In the non-secure state, these two bits match all modes, none, all but user, or only
	 * user. */
	bool by_mode = registers[ACTR0] >> 13 & 1, inverts = registers[ACTR0] >> 11 & 1;
	bool matches = (registers[TECR1] & USES_FIRST_RANGE) &&
		       (!by_mode || place->exception_level) != inverts &&
		       place->address >= registers[ACVR0] && place->address < registers[ACVR0 + 1];

	return matches != !!(registers[TECR1] & EXCLUDES);
}
