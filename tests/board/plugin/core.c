#include "tests/board/plugin/core.h"

#include "tests/board/plugin/memory.h"

/* The vector table has a group of four entries for each place that an exception can come from. */
enum { VECTOR_SIZE = 0x80, VECTOR_GROUP_SIZE = 0x200, VECTORS_FROM_EL1 = 0x200 };

/* Armv7 has a word for each kind of exception. */
enum { ARMV7_UNDEFINED = 4, ARMV7_SVC = 8, ARMV7_PREFETCH = 12, ARMV7_DATA = 16, ARMV7_END = 32 };

void core_init(struct core *core, unsigned cpu, enum gen_armv7_protocol armv7, struct tmc *output,
	       const struct trace_bus *bus)
{
	*core = (struct core){ .mailbox = guest_memory(MAILBOX_ADDRESS),
			       .place.exception_level = 1,
			       .thread = tally_thread(0, 0) };
	etm_init(&core->etm, cpu, armv7, output, bus);
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static uint64_t last_address(const struct visit *visit)
{
	return visit->begun ? block_address_of(visit->block, visit->begun - 1) : UINT64_MAX;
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
	       is_kernel_address(visit->block->address) && !(core->restored_state & PSR_PRIVILEGED);
}

static void switch_thread(struct core *core)
{
	const struct mailbox_cpu *next = &core->mailbox->cpus[core->etm.cpu];

	core->has_new_context_id = false;
	core->thread = tally_thread(next->pid, next->tid);
	if (!core->thread->parent_pid)
		core->thread->parent_pid = next->parent_pid;
	/* Debian's 32-bit kernel does not put the thread in the context ID. */
	if (core->etm.armv7.protocol)
		return;
	core->place.tid = next->tid;
	etm_context(&core->etm, &core->place);
}

/* Only AArch32 blocks and states say their level. AArch64 changes its own only by ERET. */
static void move_to(struct core *core, const struct visit *visit, const struct gen_place *next)
{
	core->place.address = next->address;
	core->place.isa = next->isa;
	if (core->etm.armv7.protocol)
		core->place.exception_level = next->exception_level;
	else if (core->place.exception_level && returns_to_user(core, visit))
		core->place.exception_level = 0;
}

/* In AArch32 a load can be a branch, and none of those leads to itself. */
static bool has_faulted(const struct visit *visit, const struct gen_place *next)
{
	enum gen_kind kind = last_kind(visit);

	return next->address == last_address(visit) &&
	       (!is_waypoint(kind) || (visit->block->isa != GEN_A64 && kind == GEN_INDIRECT_JUMP));
}

/* Tells the tracer of a visit, now that it is known where the CPU went on, or would have. */
static void complete(struct core *core, const struct visit *visit, struct gen_place next)
{
	struct block *block = visit->block;
	struct etm_run run = { block, visit->begun - has_faulted(visit, &next), core->thread };
	enum gen_kind kind = run.count == visit->begun ? last_kind(visit) : GEN_PLAIN;
	struct mailbox_cpu *retired = &core->mailbox->cpus[core->etm.cpu];

	*(core->place.exception_level ? &retired->kernel : &retired->user) += run.count;
	if (!core->place.exception_level) {
		core->thread->user += run.count;
		core->thread->aarch32 += block->isa == GEN_A64 ? 0 : run.count;
		tally_add_run(block, run.count, core->thread);
	}
	core->place.address = block->address;
	core->place.isa = block->isa;

	struct gen_place after = core->place;

	after.address = block_address_of(block, run.count);
	if (run.count)
		etm_execute(&core->etm, &core->place, &run, is_waypoint(kind));
	move_to(core, visit, &next);
	core->has_new_context_id |= block->writes_context_id;
	if (is_waypoint(kind))
		etm_waypoint(&core->etm, kind,
			     !block->is_conditional || next.address != after.address ||
				     next.isa != after.isa,
			     &after, &core->place);
	if (core->has_new_context_id && (kind == GEN_BARRIER || core->etm.armv7.protocol))
		switch_thread(core);
	if (kind == GEN_WAIT)
		etm_idle(&core->etm);
}

static struct gen_place place_of(const struct block *block)
{
	return (struct gen_place){ block->address, block->isa, block->is_privileged, 0 };
}

/* With KPTI, the vectors for user space are elsewhere than the kernel's own. */
static bool is_exception_entry(const struct core *core, uint64_t address)
{
	uint64_t offset = address - core->mailbox->vectors - VECTORS_FROM_EL1;

	if (core->etm.armv7.protocol)
		return address - ARMV7_VECTORS < ARMV7_END;
	if (!core->place.exception_level || returns_to_user(core, core->visits))
		return is_kernel_address(address);
	return core->mailbox->vectors && offset < VECTOR_GROUP_SIZE && offset % VECTOR_SIZE == 0;
}

void core_advance(struct core *core, unsigned count)
{
	if (core->visit_count)
		core->visits[core->visit_count - 1].begun += count;
}

static enum gen_exception armv7_exception_type(uint64_t vector)
{
	switch (vector - ARMV7_VECTORS) {
	case ARMV7_UNDEFINED:
		return GEN_EXCEPTION_TRAP;
	case ARMV7_SVC:
		return GEN_EXCEPTION_CALL;
	case ARMV7_PREFETCH:
		return GEN_EXCEPTION_INSTRUCTION_FAULT;
	case ARMV7_DATA:
		return GEN_EXCEPTION_DATA_FAULT;
	default:
		return GEN_EXCEPTION_IRQ;
	}
}

static enum gen_exception exception_type(const struct visit *interrupted, uint64_t vector,
					 uint64_t return_address)
{
	if (!is_kernel_address(vector))
		return armv7_exception_type(vector);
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

/* The first visit was interrupted, and would have gone on at `from`. */
static void take_exception(struct core *core, struct gen_place from)
{
	struct visit *visits = core->visits;
	struct gen_place handler = { visits[1].block->address, visits[1].block->isa, 1,
				     core->place.tid };

	complete(core, visits, from);
	etm_exception(&core->etm, exception_type(visits, handler.address, from.address),
		      &core->place, &handler);
	core->place = handler;
	for (unsigned i = 1; i + 1 < core->visit_count; i++)
		complete(core, &visits[i], place_of(visits[i + 1].block));
	visits[0] = visits[core->visit_count - 1];
	core->visit_count = 1;
}

void core_enter(struct core *core, struct block *block)
{
	const struct visit *last = core->visits;

	if (core->visit_count == 1 && !is_exception_entry(core, block->address)) {
		complete(core, last, place_of(block));
		core->visit_count = 0;
	}
	if (core->visit_count == GEN_LENGTH(core->visits))
		gen_die("this kernel does not save a return address as Linux 6.1 to 7.3 do");
	core->visits[core->visit_count++] = (struct visit){ block, 0 };

	/* These two come from the last instruction, and so need nothing that the kernel saves. */
	uint64_t vector = block->address - ARMV7_VECTORS;

	if (block->is_privileged && core->visit_count == 2 &&
	    (vector == ARMV7_SVC || vector == ARMV7_UNDEFINED)) {
		struct gen_place from = place_of(last->block);

		from.address = block_address_of(last->block, last->begun - (vector != ARMV7_SVC));
		take_exception(core, from);
	}
}

void core_saved_state(struct core *core, uint64_t address, uint64_t spsr)
{
	enum gen_isa isa = !(spsr & PSR_AARCH32) ? GEN_A64 : spsr & PSR_THUMB ? GEN_T32 : GEN_A32;

	if (core->visit_count >= 2)
		take_exception(core,
			       (struct gen_place){ address, isa, !!(spsr & PSR_PRIVILEGED), 0 });
}
