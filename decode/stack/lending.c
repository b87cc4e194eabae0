#include "decode/stack/lending.h"

/* Enough to be worth handing over, and little enough not to be waited for long. */
enum { BATCH_BYTES = 1024 };

_Static_assert(STEP_QUEUE_SIZE *(sizeof(struct call_step) + sizeof(uint32_t)) < HELPER_MAX_JOB,
	       "a job holds a whole queue");

/* Its steps and then their starts follow; or its hits. */
struct loan {
	_Alignas(uint64_t) struct cpu_stack *cpu;
	uint32_t count, instructions;
};

static void *lend(struct cpu_stack *cpu, helper_job *job, size_t count, size_t size,
		  uint32_t instructions)
{
	struct loan *loan = helper_add(cpu->stacks->helper, job, sizeof(*loan) + count * size);

	*loan = (struct loan){ cpu, (uint32_t)count, instructions };
	if (!cpu->stacks->is_lent)
		cpu->stacks->is_lent = true;
	return loan + 1;
}

static void take_steps(void *bytes)
{
	const struct loan *loan = bytes;
	const struct call_step *steps = (const void *)(loan + 1);

	cpu_stack_take_steps(
		loan->cpu,
		&(struct step_list){ steps, (const void *)(steps + loan->count), loan->count },
		loan->instructions);
}

void cpu_stack_lend_steps(struct cpu_stack *cpu, struct step_list list, uint32_t instructions)
{
	struct call_step *steps = lend(cpu, take_steps, list.count,
				       sizeof(*list.steps) + sizeof(*list.starts), instructions);

	memcpy(steps, list.steps, list.count * sizeof(*list.steps));
	memcpy(steps + list.count, list.starts, list.count * sizeof(*list.starts));
	helper_hand_over(cpu->stacks->helper, BATCH_BYTES);
}

static void take_sequences(void *bytes)
{
	const struct loan *loan = bytes;

	cpu_stack_take_sequences(loan->cpu, (const void *)(loan + 1), loan->count,
				 loan->instructions);
}

void cpu_stack_lend_sequences(struct cpu_stack *cpu, const struct sequence_hit *hits, size_t count,
			      uint32_t instructions)
{
	memcpy(lend(cpu, take_sequences, count, sizeof(*hits), instructions), hits,
	       count * sizeof(*hits));
	helper_hand_over(cpu->stacks->helper, BATCH_BYTES);
}
