#include "tests/board/plugin/core.h"

#include "tests/board/plugin/memory.h"

enum { SPSR_LEVEL = 3 << 2, SPSR_AARCH32 = 1 << 4 };

/* The vector table has a group of four entries for each place that an exception can come from. */
enum { VECTOR_SIZE = 0x80, VECTOR_GROUP_SIZE = 0x200, VECTORS_FROM_EL1 = 0x200 };

void core_init(struct core *core, unsigned cpu, struct tmc *output, const struct trace_bus *bus)
{
	*core = (struct core){ .mailbox = guest_memory(MAILBOX_ADDRESS),
			       .place.exception_level = 1,
			       .thread = tally_thread(0, 0) };
	etm_init(&core->etm, cpu, output, bus);
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static uint64_t last_address(const struct visit *visit)
{
	return visit->block->address + (uint64_t)(visit->begun - 1) * A64_SIZE;
}

static enum gen_kind last_kind(const struct visit *visit)
{
	return visit->begun == visit->block->count ? visit->block->kind : GEN_PLAIN;
}

static bool is_waypoint(enum gen_kind kind)
{
	return kind != GEN_PLAIN && kind != GEN_SYSCALL && kind != GEN_WAIT;
}

/* An ERET with the MMU off is a CPU starting up, and does not come by the kernel's exit code. */
static bool returns_to_user(const struct core *core, const struct visit *visit)
{
	return last_kind(visit) == GEN_EXCEPTION_RETURN &&
	       is_kernel_address(visit->block->address) &&
	       ((core->restored_state & SPSR_AARCH32) || !(core->restored_state & SPSR_LEVEL));
}

static void switch_thread(struct core *core)
{
	const struct mailbox_cpu *next = &core->mailbox->cpus[core->etm.cpu];

	core->has_new_context_id = false;
	core->thread = tally_thread(next->pid, next->tid);
	if (!core->thread->parent_pid)
		core->thread->parent_pid = next->parent_pid;
	core->place.tid = next->tid;
	etm_context(&core->etm, &core->place);
}

static void branch(struct core *core, const struct visit *visit)
{
	struct gen_place after = core->place;

	after.address = last_address(visit) + A64_SIZE;
	if (core->place.exception_level && returns_to_user(core, visit)) {
		core->place.exception_level = 0;
		core->place.isa = core->restored_state & SPSR_AARCH32 ? GEN_A32 : GEN_A64;
	}
	etm_waypoint(&core->etm, last_kind(visit), &after, &core->place);
	if (core->has_new_context_id && last_kind(visit) == GEN_BARRIER)
		switch_thread(core);
}

/* Tells the tracer of a visit, now that it is known where the CPU went on, or would have. */
static void complete(struct core *core, const struct visit *visit, uint64_t next)
{
	enum gen_kind kind = last_kind(visit);
	bool has_faulted = !is_waypoint(kind) && next == last_address(visit);
	struct etm_run run = { visit->block, visit->begun - has_faulted, core->thread };
	struct mailbox_cpu *retired = &core->mailbox->cpus[core->etm.cpu];

	*(core->place.exception_level ? &retired->kernel : &retired->user) += run.count;
	if (core->place.isa != GEN_A64) {
		core->thread->aarch32 += visit->begun;
		return;
	}
	if (!core->place.exception_level) {
		core->thread->user += run.count;
		tally_add_run(visit->block, run.count, core->thread);
	}
	core->place.address = visit->block->address;
	if (run.count)
		etm_execute(&core->etm, &core->place, &run);
	core->place.address = next;
	core->has_new_context_id |= visit->block->writes_context_id;
	if (is_waypoint(kind))
		branch(core, visit);
	else if (kind == GEN_WAIT)
		etm_idle(&core->etm);
}

/* With KPTI, the vectors for user space are elsewhere than the kernel's own. */
static bool is_exception_entry(const struct core *core, uint64_t address)
{
	uint64_t offset = address - core->mailbox->vectors - VECTORS_FROM_EL1;

	if (!core->place.exception_level || returns_to_user(core, core->visits))
		return is_kernel_address(address);
	return core->mailbox->vectors && offset < VECTOR_GROUP_SIZE && offset % VECTOR_SIZE == 0;
}

void core_advance(struct core *core, unsigned count)
{
	if (core->visit_count)
		core->visits[core->visit_count - 1].begun += count;
}

void core_enter(struct core *core, struct block *block)
{
	if (core->visit_count == 1 && !is_exception_entry(core, block->address)) {
		complete(core, core->visits, block->address);
		core->visit_count = 0;
	}
	if (core->visit_count == GEN_LENGTH(core->visits))
		gen_die("this kernel does not save ELR_EL1 as Linux 6.1 to 7.3 do");
	core->visits[core->visit_count++] = (struct visit){ block, 0 };
}

static enum gen_exception exception_type(const struct visit *interrupted, uint64_t vector,
					 uint64_t return_address)
{
	if (vector % VECTOR_GROUP_SIZE)
		return GEN_EXCEPTION_IRQ;
	if (last_kind(interrupted) == GEN_SYSCALL)
		return GEN_EXCEPTION_CALL;
	if (return_address != last_address(interrupted))
		return GEN_EXCEPTION_INSTRUCTION_FAULT;
	/* QEMU ends a block at an instruction that traps. */
	return interrupted->begun < interrupted->block->count || interrupted->block->accesses_memory
		       ? GEN_EXCEPTION_DATA_FAULT
		       : GEN_EXCEPTION_TRAP;
}

void core_saved_return_address(struct core *core, uint64_t address)
{
	struct visit *visits = core->visits;

	if (core->visit_count < 2)
		return;

	struct gen_place handler = { visits[1].block->address, GEN_A64, 1, core->place.tid };

	complete(core, visits, address);
	etm_exception(&core->etm, exception_type(visits, handler.address, address), &core->place,
		      &handler);
	core->place = handler;
	for (unsigned i = 1; i + 1 < core->visit_count; i++)
		complete(core, &visits[i], visits[i + 1].block->address);
	visits[0] = visits[core->visit_count - 1];
	core->visit_count = 1;
}
