/* What a tracer's registers say about the trace that it writes. */
#ifndef DECODE_MODEL_REGISTERS_H
#define DECODE_MODEL_REGISTERS_H

#include "decode/base/bytes.h"
#include "decode/model/event.h"

/* TRCCONFIGR */
enum {
	CONFIG_LOADS_AND_STORES = 3 << 1,
	CONFIG_CYCLE_COUNTS = 1 << 4,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7,
	CONFIG_CONDITIONALS = 7 << 8,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
	CONFIG_Q_ELEMENTS = 3 << 13,
	CONFIG_VMID_IS_CONTEXT = 1 << 15,
	CONFIG_DATA = 3 << 16,
};

/* ETMv4 or ETE, which share their packets and most registers. */
static inline bool tracer_is_etm4(const struct tracer *tracer)
{
	return tracer->protocol == PROTOCOL_ETM4 || tracer->protocol == PROTOCOL_ETE;
}

static inline bool tracer_has_thread_in_context_id(const struct tracer *tracer)
{
	return tracer_is_etm4(tracer) ? tracer->config & CONFIG_CONTEXT_ID
				      : bits_of(tracer->config, 15, 14);
}

/* A kernel at EL2 keeps the thread in CONTEXTIDR_EL2, which is traced as the VMID. */
static inline bool tracer_has_thread_in_vmid(const struct tracer *tracer)
{
	return tracer_is_etm4(tracer) && (tracer->config & CONFIG_VMID) &&
	       (tracer->config & CONFIG_VMID_IS_CONTEXT);
}

/* Whether decode/etm4/packet.h knows the size of every packet that it can write. */
static inline bool tracer_has_plain_packets(const struct tracer *tracer)
{
	return tracer_is_etm4(tracer) && tracer->profile != CORE_PROFILE_M &&
	       !(tracer->config & (CONFIG_LOADS_AND_STORES | CONFIG_CONDITIONALS | CONFIG_DATA));
}

static inline bool tracer_speculates(const struct tracer *tracer)
{
	return tracer->idr[8];
}

static inline bool devarch_is_ete(uint64_t devarch)
{
	return bits_of(devarch, 15, 0) == 0x5a13;
}

static inline bool etmidr_is_ptm(uint64_t etmidr)
{
	return bits_of(etmidr, 11, 8) == 3;
}

/* Fails, naming the register, if no real tracer could have these values. */
int tracer_check(const struct tracer *tracer, struct error *error);

/* Sets the register with this architectural name, in any case. Returns false if it is not needed.
 */
bool tracer_set_register(struct tracer *tracer, const char *name, uint32_t value);

#endif
