// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * A model of CoreSight hardware, for a QEMU guest only.
 *
 * The kernel's own drivers bind, unmodified, to device-tree nodes whose registers are plain RAM
 * that the kernel was told not to use. RAM cannot react, so the model runs from kprobes at the
 * three places where the drivers need it to:
 *
 *   coresight_timeout()      polls a status bit: the model updates the status
 *   coresight_*claim_*()     claim tags are a set/clear pair of registers: skipped
 *   loads from an ETF's RRD  pop a word of its SRAM: the model puts the next word there
 */
#include <linux/coresight.h>
#include <linux/fs.h>
#include <linux/io.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/of_address.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "csmodel.h"

enum { AUTHSTATUS = 0xfb8, DEVARCH = 0xfbc, DEVID = 0xfc8, DEVTYPE = 0xfcc };
enum { PIDR0 = 0xfe0, CIDR0 = 0xff0 };
enum { TYPE_ETM = 0x13, TYPE_ETR = 0x21, TYPE_ETF = 0x32 };

enum { PRGCTLR = 0x004, STATR = 0x00c, CONFIGR = 0x010, TRACEIDR = 0x040, VICTLR = 0x080 };
enum { VIIECTLR = 0x084, IDR0 = 0x1e0, OSLSR = 0x304, PDSR = 0x314, ACVR0 = 0x400 };
enum { STATR_STOPPED = 3 };

enum { RSZ = 0x004, STS = 0x00c, RRD = 0x010, RRP = 0x014, RWP = 0x018, CTL = 0x020 };
enum { MODE = 0x028, RRPHI = 0x038, RWPHI = 0x03c, DBALO = 0x118, DBAHI = 0x11c, FFCR = 0x304 };
enum { STS_FULL = 1, STS_READY = 4, MODE_CIRCULAR = 0, FFCR_FLUSH = 0x40 };

enum { FRAME = 16, ETF_BYTES = SZ_32K, MAX_CPUS = 8, MAX_LOADS = 32 };

struct tmc {
	void __iomem *registers;
	void __iomem *driver_view; /* the same, as the driver has mapped them */
	bool is_capturing;
	u64 written; /* in this capture */
	u32 unread;
};

static unsigned long received;
module_param(received, ulong, 0644);
MODULE_PARM_DESC(received, "Bytes that the sinks have received");

static DEFINE_RAW_SPINLOCK(lock);
static void __iomem *etms[MAX_CPUS];
static struct tmc etr, etf;
static u8 etf_sram[ETF_BYTES];

static u32 size_of(const struct tmc *tmc)
{
	return readl(tmc->registers + RSZ) * 4;
}

/* A flat buffer and no IOMMU, so that DMA addresses are physical ones. */
static u64 base_of(const struct tmc *tmc)
{
	return readl(tmc->registers + DBALO) | (u64)readl(tmc->registers + DBAHI) << 32;
}

static bool is_sink(const struct tmc *tmc)
{
	return tmc->is_capturing && readl(tmc->registers + CTL) &&
	       readl(tmc->registers + MODE) == MODE_CIRCULAR;
}

/* The ETF is upstream of the ETR, and passes trace on unless it is a sink itself. */
static struct tmc *current_sink(void)
{
	return is_sink(&etf) ? &etf : is_sink(&etr) ? &etr : NULL;
}

static void capture(struct tmc *tmc, const u8 *frames, size_t size)
{
	u8 *memory = tmc == &etf ? etf_sram : phys_to_virt(base_of(tmc));
	size_t done;

	for (done = 0; done < size; done += FRAME, tmc->written += FRAME)
		memcpy(memory + tmc->written % size_of(tmc), frames + done, FRAME);
	received += size;
}

static void stop_capture(struct tmc *tmc)
{
	bool is_full = tmc->written >= size_of(tmc);
	u64 write = base_of(tmc) + tmc->written % size_of(tmc);
	u64 read = is_full ? write : base_of(tmc);

	writel(lower_32_bits(write), tmc->registers + RWP);
	writel(upper_32_bits(write), tmc->registers + RWPHI);
	writel(lower_32_bits(read), tmc->registers + RRP);
	writel(upper_32_bits(read), tmc->registers + RRPHI);
	writel(STS_READY | (is_full ? STS_FULL : 0), tmc->registers + STS);
	tmc->unread = is_full ? size_of(tmc) : tmc->written;
	tmc->is_capturing = false;
}

static void poll_tmc(struct tmc *tmc, void __iomem *driver_view, u32 offset)
{
	tmc->driver_view = driver_view;
	/* The driver waits for Ready just before it starts a capture. */
	if (offset == STS && !readl(tmc->registers + CTL)) {
		tmc->is_capturing = true;
		tmc->written = 0;
	} else if (offset == FFCR) {
		if (tmc->is_capturing)
			stop_capture(tmc);
		writel(readl(tmc->registers + FFCR) & ~FFCR_FLUSH, tmc->registers + FFCR);
	}
}

static int on_poll(struct kprobe *probe, struct pt_regs *regs)
{
	void __iomem *base = ((struct csdev_access *)regs->regs[0])->base;
	u32 type = readl(base + DEVTYPE);
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	if (type == TYPE_ETM)
		writel(readl(base + PRGCTLR) & 1 ? 0 : STATR_STOPPED, base + STATR);
	else if (type == TYPE_ETR || type == TYPE_ETF)
		poll_tmc(type == TYPE_ETR ? &etr : &etf, base, regs->regs[1]);
	raw_spin_unlock_irqrestore(&lock, flags);
	return 0;
}

static int return_early(struct pt_regs *regs, unsigned long value)
{
	regs->regs[0] = value;
	instruction_pointer_set(regs, procedure_link_pointer(regs));
	return 1;
}

static int return_zero(struct kprobe *probe, struct pt_regs *regs)
{
	return return_early(regs, 0);
}

static struct kprobe core_probes[] = {
	{ .symbol_name = "coresight_timeout", .pre_handler = on_poll },
	{ .symbol_name = "coresight_claim_device", .pre_handler = return_zero },
	{ .symbol_name = "coresight_claim_device_unlocked", .pre_handler = return_zero },
	{ .symbol_name = "coresight_disclaim_device", .pre_handler = return_zero },
	{ .symbol_name = "coresight_disclaim_device_unlocked", .pre_handler = return_zero },
};

/* Runs before each `ldr wT, [xN]` of the functions that drain an ETF, under the driver's lock. */
static int on_load(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long address = pt_regs_read_reg(regs, le32_to_cpu(probe->opcode) >> 5 & 31);
	u32 at = readl(etf.registers + RRP) % ETF_BYTES, word = U32_MAX;

	if (address != (unsigned long)etf.driver_view + RRD)
		return 0;
	if (etf.unread) {
		memcpy(&word, etf_sram + at, sizeof(word));
		writel((at + sizeof(word)) % ETF_BYTES, etf.registers + RRP);
		etf.unread -= sizeof(word);
	}
	writel(word, etf.registers + RRD);
	return 0;
}

static unsigned long being_probed;

/*
 * kprobes takes a load-acquire for the start of an exclusive sequence, and refuses any probe soon
 * after it. It does not look back beyond a function's start, so it is told that this is one.
 */
static int on_lookup(struct kprobe *probe, struct pt_regs *regs)
{
	if (regs->regs[0] != being_probed)
		return 0;
	*(unsigned long *)regs->regs[2] = 0;
	return return_early(regs, true);
}

static void probe_loads(const char *function)
{
	static struct kprobe loads[MAX_LOADS];
	static unsigned int count;
	struct kprobe finder = { .symbol_name = function, .flags = KPROBE_FLAG_DISABLED };
	char description[KSYM_SYMBOL_LEN];
	unsigned long size, i;
	u32 *code;

	/* The compiler may have inlined it into another of the list. */
	if (register_kprobe(&finder))
		return;
	code = (u32 *)finder.addr;
	unregister_kprobe(&finder);
	sprint_symbol(description, (unsigned long)code);
	size = simple_strtoul(strchr(description, '/') + 1, NULL, 16);
	for (i = 0; i < size / sizeof(*code); i++) {
		if ((code[i] & 0xfffffc00) != 0xb9400000 || WARN_ON(count == MAX_LOADS))
			continue;
		loads[count] = (struct kprobe){ .addr = (kprobe_opcode_t *)&code[i],
						.pre_handler = on_load };
		being_probed = (unsigned long)&code[i];
		WARN_ON(register_kprobe(&loads[count++]));
	}
}

static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	static struct kprobe lookup = { .symbol_name = "kallsyms_lookup_size_offset",
					.pre_handler = on_lookup };
	const struct module *module = data;

	if (state == MODULE_STATE_LIVE && !strcmp(module->name, "coresight_tmc")) {
		WARN_ON(register_kprobe(&lookup));
		probe_loads("tmc_update_etf_buffer");
		probe_loads("tmc_etb_dump_hw");
		probe_loads("__tmc_etb_disable_hw");
		unregister_kprobe(&lookup);
	}
	return NOTIFY_DONE;
}

static struct notifier_block module_watcher = { .notifier_call = on_module };

/* With the lock held. */
static void __iomem *running_etm(void)
{
	void __iomem *etm = etms[smp_processor_id()];

	return (readl(etm + PRGCTLR) & 1) && current_sink() ? etm : NULL;
}

static ssize_t model_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct csmodel_tracer tracer;
	void __iomem *etm;

	if (size != sizeof(tracer))
		return -EINVAL;
	raw_spin_lock_irq(&lock);
	etm = running_etm();
	if (etm) {
		tracer = (struct csmodel_tracer){ readl(etm + TRACEIDR), readl(etm + CONFIGR),
						  readl(etm + VICTLR), readl(etm + VIIECTLR) };
		memcpy_fromio(tracer.comparators, etm + ACVR0, sizeof(tracer.comparators));
	}
	raw_spin_unlock_irq(&lock);
	if (!etm)
		return -EAGAIN;
	return copy_to_user(to, &tracer, size) ? -EFAULT : size;
}

static ssize_t model_write(struct file *file, const char __user *from, size_t size,
			   loff_t *position)
{
	u8 *frames = size && size % FRAME == 0 ? vmemdup_user(from, size) : ERR_PTR(-EINVAL);
	void __iomem *etm;
	bool is_accepted;

	if (IS_ERR(frames))
		return PTR_ERR(frames);
	raw_spin_lock_irq(&lock);
	etm = running_etm();
	is_accepted = etm && frames[0] >> 1 == readl(etm + TRACEIDR);
	if (is_accepted)
		capture(current_sink(), frames, size);
	raw_spin_unlock_irq(&lock);
	kvfree(frames);
	return is_accepted ? size : -EAGAIN;
}

static const struct file_operations model_operations = { .owner = THIS_MODULE,
							 .read = model_read,
							 .write = model_write };
static struct miscdevice model_device = {
	.minor = MISC_DYNAMIC_MINOR, .name = "csmodel", .fops = &model_operations, .mode = 0666
};

/* A Cortex-A53's. */
static void reset_etm(void __iomem *etm)
{
	static const u32 idr[] = { 0x28000ea1, 0x4100f403, 0x00000488,
				   0x0d7b0004, 0x11170004, 0x28c7081e };
	int i;

	for (i = 0; i < ARRAY_SIZE(idr); i++)
		writel(idr[i], etm + IDR0 + 4 * i);
	writel(STATR_STOPPED, etm + STATR);
	writel(0x8, etm + OSLSR); /* it has an OS lock */
	writel(0x1, etm + PDSR);  /* it is powered */
	writel(0xcc, etm + AUTHSTATUS);
	writel(0x47704a13, etm + DEVARCH);
	writel(TYPE_ETM, etm + DEVTYPE);
}

static void reset_tmc(struct tmc *tmc, void __iomem *registers)
{
	enum { IS_ETR = 1 << 6, IS_ETF = 2 << 6, BUS_64_BITS = 3 << 8, NONSECURE_ALLOWED = 3 };

	tmc->registers = registers;
	writel(ETF_BYTES / 4, registers + RSZ);
	writel(STS_READY, registers + STS);
	writel(NONSECURE_ALLOWED, registers + AUTHSTATUS);
	writel((tmc == &etr ? IS_ETR : IS_ETF) | BUS_64_BITS, registers + DEVID);
	writel(tmc == &etr ? TYPE_ETR : TYPE_ETF, registers + DEVTYPE);
}

static int reset_device(struct device_node *node)
{
	void __iomem *registers = of_iomap(node, 0);
	u32 id, cpu;
	int i;

	if (!registers || of_property_read_u32(node, "arm,primecell-periphid", &id))
		return -EINVAL;
	memset_io(registers, 0, SZ_4K);
	for (i = 0; i < 4; i++) {
		writel(id >> 8 * i & 0xff, registers + PIDR0 + 4 * i);
		writel(0xb105900d >> 8 * i & 0xff, registers + CIDR0 + 4 * i);
	}
	if (of_node_name_eq(node, "etr") || of_node_name_eq(node, "etf"))
		reset_tmc(of_node_name_eq(node, "etr") ? &etr : &etf, registers);
	if (!of_property_read_u32(node, "csmodel,cpu", &cpu) && cpu < MAX_CPUS) {
		etms[cpu] = registers;
		reset_etm(registers);
	}
	return 0;
}

/* Load it after coresight.ko, and before the devices' drivers. It cannot be unloaded. */
static int __init model_init(void)
{
	struct device_node *node;
	int i;

	/* Only the rig's device tree has this property, so real hardware is never touched. */
	for_each_node_with_property(node,
				    "csmodel,modelled") if (reset_device(node)) return -EINVAL;
	if (!etr.registers || !etf.registers)
		return -ENODEV;
	for (i = 0; i < ARRAY_SIZE(core_probes); i++)
		WARN_ON(register_kprobe(&core_probes[i]));
	WARN_ON(register_module_notifier(&module_watcher));
	WARN_ON(misc_register(&model_device));
	return 0;
}
module_init(model_init);
MODULE_DESCRIPTION("ETMv4, ETF and ETR modelled in RAM, for tests under QEMU");
MODULE_LICENSE("Dual MIT/GPL");
