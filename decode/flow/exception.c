#include "decode/flow/exception.h"

#include "decode/arch/a64.h"
#include "decode/arch/aarch32.h"
#include "decode/arch/system_call.h"
#include "decode/flow/last_call.h"
#include "decode/flow/pause.h"
#include "decode/flow/range.h"
#include "decode/task/replacements.h"

/* Whether that call can be clone or fork. */
static bool may_have_forked(const struct flow *flow)
{
	struct block block = flow_block(flow);

	if (!flow->thread.task || !block.size)
		return false;

	const struct functions *functions = flow->counters->functions;
	const struct function *function = function_at(functions, block.function);
	/* A stripped static program has no names to go by, and Thumb's calls share one stub. */
	bool is_nameless = !functions->names[function->name] || block.is_thumb;

	return (function->roles & ROLE_FORKS) ||
	       ((is_nameless || flow->thread.task->has_forked) && flow_last_call_forks(flow));
}

/* Whether that call can be sigreturn. A signal's trampoline only selects the call and makes it. */
static bool may_have_ended_signal(const struct flow *flow)
{
	enum { TRAMPOLINE_INSTRUCTIONS = 2 };
	struct block block = flow_block(flow);

	return block.instructions <= TRAMPOLINE_INSTRUCTIONS ||
	       (function_at(flow->counters->functions, block.function)->roles & ROLE_ENDS_SIGNAL);
}

/* Only A64 code in user space has probes that the kernel steps over by itself. */
static enum branch_kind branch_at(struct flow *flow, uint64_t pc)
{
	uint32_t unusable;
	size_t size = 0;

	if (!flow->stack.node || flow->thread.context.level)
		return BRANCH_NONE;

	const struct region *region = address_space_find(&flow->space, pc, &unusable);
	const uint8_t *code =
		region && flow->images->slots[region->image].is_64bit
			? images_code(flow->images, region->image, pc - region->bias, &size)
			: NULL;

	return size >= A64_SIZE ? a64_classify(load32(code), false).kind : BRANCH_NONE;
}

static void count_exception(struct flow *flow, enum exception_kind kind)
{
	struct audit_evidence *evidence = &flow->diagnostics->audit.fresh;

	if (flow->thread.is_ignored || flow->thread.context.level > 0)
		return;
	evidence->exceptions++;
	evidence->system_calls += kind == EXCEPTION_CALL;
}

void flow_exception(struct flow *flow, const uint64_t *place, enum exception_kind kind)
{
	uint64_t address = place ? without_thumb_bit(*place) : 0;
	const uint64_t *return_address = place ? &address : NULL;
	bool is_call = kind == EXCEPTION_CALL;
	uint64_t pc = return_address ? *return_address : 0;

	count_exception(flow, kind);
	/* The last branch did reach its target, though nothing there has run. */
	if (return_address && flow->at.taken)
		flow_execute_range(flow, &(struct range){ .start = *return_address,
							  .end = *return_address,
							  .is_thumb = *place & THUMB_BIT });
	if (flow->thread.context.level <= 0)
		cpu_stack_exception(&flow->stack, kind, pc,
				    is_call && flow->notes_paths &&
					    flow_last_a64_call(flow) == A64_CALL_EXIT_GROUP);
	if (return_address && kind == EXCEPTION_INTERRUPT) {
		cpu_stack_interrupt(&flow->stack, *place, &flow->space, flow->thread.process);
		flow->counters->needs_compaction |= functions_are_full(flow->counters->functions);
	}

	enum file_call call = is_call && replacements_want_calls(&flow->space.where)
				      ? flow_last_file_call(flow)
				      : FILE_CALL_NONE;

	flow_pause(flow, PAUSE_EXCEPTION,
		   &(struct stack_stop){
			   .resumption = RESUME_EXCEPTION,
			   .pc = pc,
			   .exception = kind,
			   .faulting_branch =
				   kind == EXCEPTION_FAULT ? branch_at(flow, pc) : BRANCH_NONE,
			   .may_fork = is_call && may_have_forked(flow),
			   .may_end_signal = is_call && may_have_ended_signal(flow) });
	if (call)
		address_space_note_call(&flow->space, call);
}
