/* Names the board's SoC, and says what is known of tracing on it. docs/boards.md has the table. */
#ifndef AGENT_PROBE_SOC_H
#define AGENT_PROBE_SOC_H

#include <stddef.h>

/*
 * What device trees and manuals say of some SoCs. None of it has been tried on hardware. Each has
 * five lines: patterns for fnmatch(), with spaces between them; the name; the tracer; the sinks;
 * and where the trace hardware is described, if anywhere. They are terminated strings, one after
 * another, up to an empty one.
 */
extern const char known_socs[];

struct soc {
	char id[128];      /* as the board gives it, such as "fsl,imx8mp"; empty if it gives none */
	const char *facts; /* for soc_print(); NULL if nothing is known */
};

/* Reads the device tree's `compatible`, or else /sys/devices/soc0. Needs no CoreSight device. */
struct soc soc_identify(void);

/* Prints the SoC and its facts on standard output; nothing if the board names no SoC. */
void soc_print(const struct soc *soc);

#endif
