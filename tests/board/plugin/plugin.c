/*
 * The CoreSight hardware of the tracing board, as a QEMU plugin. This file asks QEMU to report the
 * blocks that run and the accesses that matter. Its arguments are results=FILE, which gets
 * what the guest writes to /proc/model, and cpu=NAME.
 *
 * QEMU must run all CPUs on one thread, as it does with -icount.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/board/plugin/board.h"
#include "tests/board/plugin/opcodes.h"
#include "tests/board/plugin/qemu.h"
#include "tests/board/plugin/turns.h"

/* Where QEMU loads the kernel, and where in its header the size is. */
enum { KERNEL_ADDRESS = RAM_ADDRESS + 0x200000, KERNEL_SIZE_OFFSET = 16 };

/* The kernel's virtual address is a multiple of this, and its vectors lie within the first. */
enum { KERNEL_ALIGNMENT = 0x200000 };

#define SAVE_ELR 0xa9105ff6U        /* stp x22, x23, [sp, #S_PC], on entering the kernel */
#define RESTORE_SPSR 0xa9505bf5U    /* ldp x21, x22, [sp, #S_PC], on leaving it */
#define ARMV7_SAVE_SPSR 0xe58de008U /* str lr, [sp, #8], in a 32-bit kernel's stubs */

const int qemu_plugin_version = 1;
uint8_t *guest_ram;

static struct board board;
static uint64_t begun; /* instructions since the last block started; QEMU adds to it */
static unsigned running_cpu;

/* An idle CPU learns the time before its first instruction, and again after a delay in waking. */
static void wake(unsigned cpu)
{
	struct core *core = &board.cores[cpu];
	uint64_t delay_ns = core->mailbox->cpus[cpu].wake_us * UINT64_C(1000);

	board_catch_up(&board, turns_clock_ns());
	etm_wake(&core->etm);
	core->is_waking = core->is_idle && delay_ns;
	if (core->is_waking)
		turns_delay(cpu, delay_ns);
}

static void on_block(unsigned cpu, void *data)
{
	struct core *core = &board.cores[cpu];
	struct block *block = data;

	core_advance(&board.cores[running_cpu], (unsigned)begun);
	board_advance(&board, begun);
	turns_pass(running_cpu, begun, cpu);
	if (core->is_idle || core->is_waking)
		wake(cpu);
	core->is_idle = block->kind == GEN_WAIT;
	begun = 0;
	running_cpu = cpu;
	core_enter(core, block);
}

/* Zero for an address outside RAM. */
static uint64_t physical_address(uint32_t access, uint64_t address)
{
	const void *found = qemu_plugin_get_hwaddr(access, address);

	return found && !qemu_plugin_hwaddr_is_io(found) ? qemu_plugin_hwaddr_phys_addr(found) : 0;
}

static void on_word_access(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	(void)cpu, (void)unused;
	board_accessed(&board, physical_address(access, address), qemu_plugin_mem_is_store(access));
}

/* Runs for each half of the pair, of which ELR_EL1 is the first and SPSR_EL1 the second. */
static void on_saved_pair(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	const uint64_t *value = guest_memory(physical_address(access, address));
	bool is_second = address % (2 * sizeof(*value));

	(void)unused;
	if (qemu_plugin_mem_is_store(access) && is_second)
		core_saved_state(&board.cores[cpu], value[-1], *value);
	else if (!qemu_plugin_mem_is_store(access) && is_second)
		board.cores[cpu].restored_state = *value;
}

/* A 32-bit kernel's stubs keep the return address just below the SPSR that this has stored. */
static void on_saved_state(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	const uint32_t *state = guest_memory(physical_address(access, address));

	(void)unused;
	core_saved_state(&board.cores[cpu], state[-1], *state);
}

/* What writel() and readl() can compile to: a word's store in any form, and `ldr wT, [xN]`. */
static bool may_access_register(uint32_t opcode)
{
	return (opcode & 0xfec00000) == 0xb8000000 || (opcode & 0xfffffc00) == 0xb9400000;
}

/*
 * The drivers and csmodel.ko are modules, so the kernel's own code never touches a register. This
 * goes by virtual addresses, since a module may be given pages that the kernel freed after booting.
 */
static bool is_in_module(const struct block *block)
{
	const uint8_t *header = guest_memory(KERNEL_ADDRESS);
	uint64_t vectors = board.cores[0].mailbox->vectors, size;

	memcpy(&size, header + KERNEL_SIZE_OFFSET, sizeof(size));
	return vectors && block->address - (vectors - vectors % KERNEL_ALIGNMENT) >= size;
}

static void watch_kernel_instruction(const struct block *block, void *instruction, uint32_t opcode)
{
	if (opcode == SAVE_ELR || opcode == RESTORE_SPSR)
		qemu_plugin_register_vcpu_mem_cb(instruction, on_saved_pair, QEMU_NO_REGISTERS,
						 QEMU_ANY_ACCESS, NULL);
	else if (may_access_register(opcode) && is_in_module(block))
		qemu_plugin_register_vcpu_mem_cb(instruction, on_word_access, QEMU_NO_REGISTERS,
						 QEMU_ANY_ACCESS, NULL);
}

/* Modules lie just below a 32-bit kernel, and a register is a word at an offset from any but SP. */
static void watch_armv7_instruction(const struct block *block, void *instruction, uint32_t opcode)
{
	bool is_word_access = (opcode & 0x0f600000) == 0x05000000 && (opcode >> 16 & 0xf) != 13;

	if (opcode == ARMV7_SAVE_SPSR && block->address >= ARMV7_VECTORS)
		qemu_plugin_register_vcpu_mem_cb(instruction, on_saved_state, QEMU_NO_REGISTERS,
						 QEMU_ANY_ACCESS, NULL);
	else if (is_word_access && block->address >> 24 == ARMV7_MODULES >> 24)
		qemu_plugin_register_vcpu_mem_cb(instruction, on_word_access, QEMU_NO_REGISTERS,
						 QEMU_ANY_ACCESS, NULL);
}

/*
 * QEMU translates a block just before it first runs, so the CPU's state is the block's. Sets its
 * instruction set and privilege, and returns its ITSTATE.
 */
static unsigned read_state(struct block *block)
{
	char text[2048] = "";
	FILE *dump = block->address > UINT32_MAX ? NULL : fmemopen(text, sizeof(text) - 1, "w");

	if (dump) {
		cpu_dump_state(current_cpu, dump, 0);
		fclose(dump);
	}

	const char *field = strstr(text, "\nPSR=");

	if (!field)
		return 0;

	unsigned psr = (unsigned)strtoul(field + strlen("\nPSR="), NULL, 16);

	block->isa = psr & PSR_THUMB ? GEN_T32 : GEN_A32;
	block->is_privileged = psr & PSR_PRIVILEGED;
	return (psr >> 8 & 0xfc) | (psr >> 25 & 3);
}

static void on_translation(uint64_t plugin, void *translated)
{
	const void *first = qemu_plugin_tb_get_insn(translated, 0);
	struct block *block = gen_alloc(sizeof(*block));
	size_t count = qemu_plugin_tb_n_insns(translated);

	(void)plugin;
	block->address = qemu_plugin_insn_vaddr(first);
	block->code = qemu_plugin_insn_haddr(first);

	unsigned it_state = read_state(block);

	if (block->isa == GEN_T32)
		block->offsets = gen_alloc((count + 1) * sizeof(*block->offsets));
	/* The very first block is QEMU's boot code, which runs from RAM with the MMU off. */
	if (!guest_ram) {
		guest_ram =
			(uint8_t *)qemu_plugin_insn_haddr(first) - (block->address - RAM_ADDRESS);
		board_reset(&board);
	}
	for (size_t i = 0; i < count; i++) {
		void *instruction = qemu_plugin_tb_get_insn(translated, i);
		uint32_t opcode =
			opcodes_append(block, qemu_plugin_insn_data(instruction), &it_state);

		qemu_plugin_register_vcpu_insn_exec_inline(instruction, QEMU_INLINE_ADD, &begun, 1);
		if (block->address >> 63)
			watch_kernel_instruction(block, instruction, opcode);
		else if (block->is_privileged)
			watch_armv7_instruction(block, instruction, opcode);
	}
	qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, QEMU_NO_REGISTERS, block);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	static const char option[] = "results=";

	(void)info;
	if (argc != 2 || strncmp(argv[0], option, strlen(option)) != 0)
		return -1;
	board.results = fopen(argv[0] + strlen(option), "w");
	if (!board.results)
		return -1;
	board.armv7 = !strcmp(argv[1], "cpu=cortex-a7")    ? GEN_ETM3
		      : !strcmp(argv[1], "cpu=cortex-a15") ? GEN_PTM
							   : GEN_NOT_ARMV7;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
