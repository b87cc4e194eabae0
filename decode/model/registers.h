/* What a tracer's registers say about the trace that it writes. */
#ifndef DECODE_MODEL_REGISTERS_H
#define DECODE_MODEL_REGISTERS_H

#include "decode/base/bytes.h"
#include "decode/model/armv7_protocol.h"
#include "decode/model/etm4_protocol.h"
#include "decode/model/event.h"

/* Reads a field of an ETMv4's or ETE's ID registers: tracer_field(tracer, TRCIDR2_CIDSIZE). */
static inline uint32_t tracer_field(const struct tracer *tracer, unsigned idr, unsigned high,
				    unsigned low)
{
	return bits_of(tracer->idr[idr], high, low);
}

/* ETMv4 or ETE, which share their packets and most registers. */
static inline bool tracer_is_etm4(const struct tracer *tracer)
{
	return tracer->protocol == PROTOCOL_ETM4 || tracer->protocol == PROTOCOL_ETE;
}

/* The x of ETMv4.x or ETMv3.x. The latter's ETMIDR is kept as the first ID register. */
static inline unsigned tracer_minor_version(const struct tracer *tracer)
{
	return tracer_is_etm4(tracer) ? tracer_field(tracer, TRCIDR1_MINOR)
				      : bits_of(tracer->idr[0], 7, 4);
}

/* How many zeros begin its sync packet. */
static inline unsigned tracer_sync_zeros(const struct tracer *tracer)
{
	return tracer_is_etm4(tracer) ? ETM4_SYNC_ZEROS : ETM3_SYNC_ZEROS;
}

/* For ETMv3 and PTM, ETMCR gives the size of the context ID, or 0. */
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

/* Whether an ETMv4 also traces data or conditional instructions, which nothing here can decode. */
static inline bool tracer_traces_data(const struct tracer *tracer)
{
	return tracer->config & (CONFIG_LOADS_AND_STORES | CONFIG_CONDITIONALS | CONFIG_DATA);
}

static inline bool tracer_has_return_stack(const struct tracer *tracer)
{
	if (tracer_is_etm4(tracer))
		return tracer_field(tracer, TRCIDR0_RETSTACK);
	return tracer->protocol == PROTOCOL_PTM && (tracer->ccer & ETMCCER_RETURN_STACK);
}

/* The bit of `config` that tells it to use one. */
static inline uint32_t tracer_return_stack_bit(const struct tracer *tracer)
{
	return tracer_is_etm4(tracer) ? CONFIG_RETURN_STACK : ETMCR_RETURN_STACK;
}

static inline bool tracer_uses_return_stack(const struct tracer *tracer)
{
	return tracer_has_return_stack(tracer) &&
	       (tracer->config & tracer_return_stack_bit(tracer));
}

/* By TRCDEVARCH.ARCHID, in any revision. */
static inline bool devarch_is_ete(uint64_t devarch)
{
	return bits_of(devarch, 15, 0) == 0x5a13;
}

/* By the major version in ETMIDR, which is 2 for ETMv3. */
static inline bool etmidr_is_ptm(uint64_t etmidr)
{
	return bits_of(etmidr, 11, 8) == 3;
}

/* By TRCAUTHSTATUS.NSNID: non-secure, non-invasive debug is implemented, and disabled. */
static inline bool authstatus_forbids_trace(uint64_t authstatus)
{
	return bits_of(authstatus, 3, 2) == 2;
}

/* Fails, naming the register, if no real tracer could have these values. */
int tracer_check(const struct tracer *tracer, struct error *error);

/* Sets a register by its architectural name, in any case. Returns false if it is not needed. */
bool tracer_set_register(struct tracer *tracer, const char *name, uint32_t value);

#endif
