#include "decode/model/registers.h"

#include <stdio.h>
#include <strings.h>

int tracer_check(const struct tracer *tracer, struct error *error)
{
	enum { ETM4_MAJOR = 4, SEE_DEVARCH = 15, MAX_ID_BYTES = 4 };
	unsigned major = bits_of(tracer->idr[tracer_is_etm4(tracer)], 11, 8);

	if (!tracer_is_etm4(tracer)) {
		if (major != 2 && major != 3)
			return fail(error, "CPU %d: ETMIDR is %#x, which is neither ETMv3 nor PTM",
				    tracer->cpu, tracer->idr[0]);
		return 0;
	}
	if (major != ETM4_MAJOR && major != SEE_DEVARCH)
		return fail(error, "CPU %d: TRCIDR1 is %#x, which is neither ETMv4 nor ETE",
			    tracer->cpu, tracer->idr[1]);
	if (tracer_field(tracer, TRCIDR2_CIDSIZE) > MAX_ID_BYTES ||
	    tracer_field(tracer, TRCIDR2_VMIDSIZE) > MAX_ID_BYTES)
		return fail(error, "CPU %d: TRCIDR2 is %#x, which gives an ID of over four bytes",
			    tracer->cpu, tracer->idr[2]);
	return 0;
}

bool tracer_set_register(struct tracer *tracer, const char *name, uint32_t value)
{
	const struct {
		const char *name;
		uint32_t *field;
	} named[] = {
		{ "TRCCONFIGR", &tracer->config }, { "TRCDEVARCH", &tracer->devarch },
		{ "ETMCR", &tracer->config },      { "ETMIDR", &tracer->idr[0] },
		{ "ETMCCER", &tracer->ccer },
	};
	char numbered[16];

	for (size_t i = 0; i < COUNT_OF(named); i++) {
		if (!strcasecmp(name, named[i].name)) {
			*named[i].field = value;
			return true;
		}
	}
	for (unsigned i = 0; i < COUNT_OF(tracer->idr); i++) {
		snprintf(numbered, sizeof(numbered), "TRCIDR%u", i);
		if (!strcasecmp(name, numbered)) {
			tracer->idr[i] = value;
			return true;
		}
	}
	return false;
}
