#include "agent/probe/soc.h"

#include <fnmatch.h>
#include <stdio.h>

#include "decode/base/bytes.h"
#include "ports/linux/os/kernel.h"

#define ETM4 "ETMv4, 64-bit"
#define ETM3 "ETMv3, 32-bit"
#define ETE "ETE, 64-bit"
#define ENABLED "in mainline Linux, enabled"
#define MAINLINE "in mainline Linux"

#define SOC(name, compatibles, tracer, sinks, device_tree) \
	compatibles "\n" name "\n" tracer "\n" sinks "\n" device_tree "\n\0"
#define UNKNOWN_SOC(name, compatibles)                               \
	SOC(name, compatibles, "not established", "not established", \
	    "not in mainline Linux, and no public overlay was found")

/* clang-format off */
const char known_socs[] =
	SOC("i.MX8M Plus, i.MX8M Quad", "fsl,imx8mp fsl,imx8mq", ETM4, "ETF, ETR", ENABLED)
	SOC("Juno", "arm,juno", ETM4, "ETF, ETR", ENABLED)
	SOC("HiKey", "hisilicon,hi6220", ETM4, "ETF, ETR", ENABLED)
	SOC("DragonBoard 410c", "qcom,apq8016-sbc", ETM4, "ETF, ETR", ENABLED)
	SOC("SDM845, SC7180, SC7280, SM8150, SM8250",
	    "qcom,sdm845 qcom,sc7180 qcom,sc7280 qcom,sm8150 qcom,sm8250", ETM4, "ETF, ETR",
	    ENABLED "; production devices usually have trace disabled")
	SOC("SM8450", "qcom,sm8450", ETE, "ETR",
	    MAINLINE "; production devices usually have trace disabled")
	SOC("SM8650", "qcom,sm8650", ETE, "SRAM only",
	    MAINLINE "; production devices usually have trace disabled")
	SOC("i.MX95", "fsl,imx95", ETM4, "ETF, ETR", MAINLINE ", but disabled, and for CPU 0 only")
	SOC("STM32MP25", "st,stm32mp25?", ETM4, "ETF, ETR with scatter-gather",
	    "in ST's kernel only; ST's Yocto layer of 2024 enables the nodes and the drivers")
	SOC("Jetson Nano, TX1, TX2", "nvidia,tegra210 nvidia,tegra186", ETM4,
	    "ETF of 16 or 32 KB, ETR", "in NVIDIA's kernel only")
	SOC("ZynqMP, Kria", "xlnx,zynqmp", ETM4, "ETFs of 4 and 8 KB, ETR",
	    "not in mainline Linux; the register map is public, so an overlay can be written")
	SOC("i.MX7", "fsl,imx7[sd]", ETM3, "ETF, ETR", MAINLINE)
	SOC("STM32MP13, STM32MP15", "st,stm32mp1[35]?", ETM3,
	    "ETF only; 8 KB on the MP15 (unconfirmed)", MAINLINE ", enabled for ST's own boards")
	SOC("SAMA5D2", "atmel,sama5d2", ETM3, "ETB of 8 KB (unconfirmed)", MAINLINE)
	SOC("Zynq-7000", "xlnx,zynq-7000", "PTM, 32-bit", "ETB of 4 KB (unconfirmed)", MAINLINE)
	SOC("AM62, AM64", "ti,am625 ti,am642", ETM4,
	    "TI's own TBR, of 64 KB by one manual; Linux 6.12 has no driver for it",
	    "not in mainline Linux, and an overlay is not enough without that driver")
	UNKNOWN_SOC("i.MX8M Mini, i.MX8M Nano, i.MX93", "fsl,imx8mm fsl,imx8mn fsl,imx93")
	UNKNOWN_SOC("RK3399, RK3588", "rockchip,rk3399 rockchip,rk3588 rockchip,rk3588s")
	UNKNOWN_SOC("Raspberry Pi", "raspberrypi,*")
	UNKNOWN_SOC("Jetson Orin", "nvidia,tegra234");
/* clang-format on */

/* Returns the lines after the patterns, or NULL if no SoC has one that matches. */
static const char *find_facts(const char *compatible)
{
	char pattern[32];
	int length;

	for (const char *soc = known_socs; *soc; soc += strlen(soc) + 1)
		for (const char *at = soc;
		     *at != '\n' && sscanf(at, "%31s%n", pattern, &length) == 1; at += length)
			if (!fnmatch(pattern, compatible, 0))
				return strchr(at, '\n') + 1;
	return NULL;
}

/* The property is a list of terminated strings, from the board's own to the most general. */
static void read_compatible(struct soc *soc)
{
	struct path path;
	char list[1024] = "";

	read_line(board_path(&path, "/sys/firmware/devicetree/base/compatible"), list,
		  sizeof(list) - 1);
	for (const char *item = list; *item && !soc->facts; item += strlen(item) + 1) {
		snprintf(soc->id, sizeof(soc->id), "%.*s", (int)sizeof(soc->id) - 1, item);
		soc->facts = find_facts(item);
	}
}

/* Each vendor spells these in its own way, so they name the SoC and select no facts. */
static void read_soc_device(struct soc *soc)
{
	struct path path;
	char family[60], number[60];

	read_line(board_path(&path, "/sys/devices/soc0/family"), family, sizeof(family));
	read_line(board_path(&path, "/sys/devices/soc0/soc_id"), number, sizeof(number));
	snprintf(soc->id, sizeof(soc->id), "%s%s%s", family, *family && *number ? " " : "", number);
}

struct soc soc_identify(void)
{
	struct soc soc = { 0 };

	read_compatible(&soc);
	if (!*soc.id)
		read_soc_device(&soc);
	return soc;
}

void soc_print(const struct soc *soc)
{
	static const char labels[][16] = { "listed as", "tracer", "sinks", "device tree" };
	const char *fact = soc->facts;

	if (*soc->id)
		printf("SoC: %s%s\n", soc->id, fact ? "" : ", of which coretap knows nothing");
	for (size_t i = 0; fact && i < COUNT_OF(labels); i++) {
		int length = (int)strcspn(fact, "\n");

		printf("  %-16s %.*s%s\n", labels[i], length, fact,
		       i ? "" : ", by device trees and manuals; coretap is untried there");
		fact += length + 1;
	}
}
