/*
 * The step of decode/stack/cpu_stack.h that finds a running thread's callers in the kernel's stack
 * samples. A sample's addresses are believed only as far as the code bears them out. The callers
 * that a sample gives are a guess until another sample or the thread's own returns confirm them.
 */
#include "decode/arch/a64.h"
#include "decode/arch/aarch32.h"
#include "decode/image/aarch32_frames.h"
#include "decode/stack/cpu_stack.h"
#include "decode/stack/room.h"
#include "decode/stack/stacks.h"

/* A sample as functions, innermost first. */
struct unwinding {
	struct stacks *stacks;
	const struct stack_samples *samples;
	const struct stack_sample *sample;
	struct address_space space; /* the process's, which sees the kernel too */
	uint32_t functions[STACK_SAMPLE_MAX_FRAMES + 2];
	uint32_t count;
	bool may_lack_link;        /* a link register of 0 is then an unknown one */
	bool may_ask_for_copies;   /* the sample is from a source that can make them */
	uint32_t kernel_count;     /* how many of the functions are the kernel's */
	struct function_code code; /* of the function that was added last */
	uint64_t address;          /* within that function */
	bool is_thumb;             /* where the thread was interrupted */
};

/*
 * Most return addresses have been seen before. An entry is checked against its function's row, so
 * it need not be dropped when functions are renumbered.
 */
static uint32_t find_caller(struct stacks *stacks, uint32_t image, uint64_t address)
{
	struct functions *functions = stacks->tree.functions;
	struct call_site *site = &stacks->call_sites[address / A64_SIZE % CALL_SITES];
	const struct function *known = function_at(functions, site->function);

	if (site->address == (uint32_t)address && site->function < functions->table.count &&
	    known->image == image && address - known->start < known->end - known->start)
		return site->function;
	if (!follows_call(functions->images, image, address + A64_SIZE))
		return 0;
	*site = (struct call_site){ (uint32_t)address, functions_find(functions, image, address) };
	return site->function;
}

/* Adds the function that has this instruction. Returns false if there is no such code. */
static bool add_function(struct unwinding *unwinding, uint64_t pc, bool must_call)
{
	struct functions *functions = unwinding->stacks->tree.functions;
	uint32_t unusable;
	const struct region *region = address_space_find(&unwinding->space, pc, &unusable);

	if (!region || functions_are_full(functions))
		return false;

	uint64_t address = pc - region->bias;
	uint32_t image = region->image;
	uint32_t number = must_call ? find_caller(unwinding->stacks, image, address)
				    : functions_find(functions, image, address);
	const struct function *function = function_at(functions, number);

	if (!number || (function->roles & ROLE_UNBOUNDED))
		return false;
	unwinding->functions[unwinding->count++] = number;
	unwinding->code =
		(struct function_code){ functions->images, image, function->start, function->end };
	unwinding->address = address;
	return true;
}

static bool add_caller(struct unwinding *unwinding, uint64_t return_address)
{
	return add_function(unwinding, return_address - A64_SIZE, true);
}

static struct function *last_function(const struct unwinding *unwinding)
{
	return function_at(unwinding->stacks->tree.functions,
			   unwinding->functions[unwinding->count - 1]);
}

static enum frame_style style_of_last(const struct unwinding *unwinding)
{
	struct function *function = last_function(unwinding);

	if ((function->roles & ROLE_STARTS_THREAD) ||
	    (function->roles & ROLES_OF_SWAP) == ROLE_SAVES_CONTEXT)
		return FRAME_STYLE_OUTERMOST;
	if (function->roles & ROLE_COLD_PART)
		return FRAME_STYLE_RECORD;
	if (function->frame_style == FRAME_STYLE_UNKNOWN)
		function->frame_style = frame_style_of(&unwinding->code) & 3;
	return function->frame_style;
}

/*
 * Takes any pointer authentication code out of a return address. The code fills the bits above the
 * kernel's address width, which no record gives, so the widest reading that lies in a mapping wins.
 */
static uint64_t strip_authentication(struct unwinding *unwinding, uint64_t link)
{
	enum { SELECTS_HALF = 55 };
	static const uint8_t widths[] = { 48, 47, 42, 39, 36 };

	for (size_t i = 0; i < COUNT_OF(widths); i++) {
		uint64_t high_bits = UINT64_MAX << widths[i];
		uint64_t address = link >> SELECTS_HALF & 1 ? link | high_bits : link & ~high_bits;
		uint32_t unusable;

		if (address_space_find(&unwinding->space, address - A64_SIZE, &unusable) ||
		    unusable)
			return address;
	}
	return link;
}

/*
 * If the innermost function has no record, the chain begins with its caller's, and only the link
 * register has that caller. Returns false if this cannot be told.
 */
static bool add_hidden_caller(struct unwinding *unwinding, uint64_t pc, uint64_t link)
{
	uint64_t function = pc - (unwinding->address - unwinding->code.start);
	enum frame_style style = style_of_last(unwinding);
	enum frame_state state = style == FRAME_STYLE_RECORD
					 ? frame_state_at(&unwinding->code, unwinding->address)
					 : FRAME_ABSENT;

	if (state == FRAME_IN_PLACE || style == FRAME_STYLE_OUTERMOST)
		return true;
	link = strip_authentication(unwinding, link);
	/* Without records, a link into the same function may be left from an earlier call. */
	if (style == FRAME_STYLE_NONE &&
	    link - 1 - function < unwinding->code.end - unwinding->code.start)
		return false;
	return state == FRAME_ABSENT && add_caller(unwinding, link);
}

/*
 * With no link register, the function that has the first record is known only by the call that
 * `return_address` follows. Adds that function, unless it is the innermost.
 */
static bool add_callee(struct unwinding *unwinding, uint64_t return_address)
{
	uint32_t innermost = unwinding->functions[unwinding->count - 1];
	size_t size = 0;

	if (style_of_last(unwinding) == FRAME_STYLE_RECORD &&
	    frame_state_at(&unwinding->code, unwinding->address) == FRAME_IN_PLACE)
		return true;
	if (!add_caller(unwinding, return_address))
		return false;
	unwinding->count--;

	const uint8_t *code = images_code(unwinding->code.images, unwinding->code.image,
					  unwinding->address, &size);
	struct a64_branch call = a64_classify(size >= A64_SIZE ? load32(code) : 0, false);

	if (call.kind != BRANCH_CALL ||
	    !add_function(unwinding, return_address - A64_SIZE + (uint64_t)(int64_t)call.offset,
			  false))
		unwinding->functions[unwinding->count++] = FUNCTION_UNKNOWN;
	unwinding->count -= unwinding->functions[unwinding->count - 1] == innermost;
	return true;
}

/*
 * makecontext gives a coroutine no caller, and a return address at the start of a function. Go's
 * is one instruction further.
 */
static bool ends_coroutine(struct unwinding *unwinding, uint64_t return_address)
{
	if (!add_function(unwinding, return_address, false))
		return false;
	unwinding->count--;
	return unwinding->address - unwinding->code.start <= A64_SIZE;
}

enum chain_end { CHAIN_BROKEN, CHAIN_ENDED, CHAIN_AT_ROOT, CHAIN_GOES_ON };

/* Adds the functions of the kernel's part of the sample, or of the user's. */
static enum chain_end add_chain(struct unwinding *unwinding, size_t first, size_t count,
				uint64_t link)
{
	uint64_t pc = stack_sample_address(unwinding->samples, unwinding->sample, first);
	uint32_t innermost = unwinding->count;

	if (!link && count > 1 && unwinding->may_lack_link) {
		if (!add_function(unwinding, pc, false) ||
		    !add_callee(unwinding, stack_sample_address(unwinding->samples,
								unwinding->sample, first + 1)))
			return CHAIN_BROKEN;
	} else if (!add_function(unwinding, pc, false) || !add_hidden_caller(unwinding, pc, link)) {
		return CHAIN_BROKEN;
	}
	for (size_t i = 1;; i++) {
		enum frame_style style = i == 1 && !link && unwinding->may_lack_link
						 ? FRAME_STYLE_RECORD
						 : style_of_last(unwinding);

		if (style == FRAME_STYLE_OUTERMOST)
			return CHAIN_AT_ROOT;
		if (i == count)
			return unwinding->count > innermost + 1 ? CHAIN_ENDED : CHAIN_BROKEN;
		/* The next record is further out than this function's caller. */
		if (style != FRAME_STYLE_RECORD)
			return CHAIN_BROKEN;

		uint64_t next =
			stack_sample_address(unwinding->samples, unwinding->sample, first + i);

		if (!add_caller(unwinding, next))
			return i + 1 == count && ends_coroutine(unwinding, next) ? CHAIN_AT_ROOT
										 : CHAIN_BROKEN;
	}
}

/* Adds the function that has a return address of 32-bit code, and reads its frame if it has one. */
static enum chain_end add_aarch32_caller(struct unwinding *unwinding, uint32_t link,
					 struct aarch32_frame *frame)
{
	enum { HALFWORD = 2, ROOTS = ROLE_STARTS_PROGRAM | ROLE_STARTS_THREAD };

	if (!add_function(unwinding, without_thumb_bit(link) - HALFWORD, false))
		return CHAIN_BROKEN;

	uint64_t address = (unwinding->address + HALFWORD) | (link & THUMB_BIT);

	if (!aarch32_follows_call(&unwinding->code, address)) {
		unwinding->count--;
		return CHAIN_BROKEN;
	}
	if ((last_function(unwinding)->roles & ROOTS) ||
	    aarch32_is_outermost(&unwinding->code, address))
		return CHAIN_AT_ROOT;
	return aarch32_frame_after_call(&unwinding->code, address, frame) ? CHAIN_GOES_ON
									  : CHAIN_BROKEN;
}

/* Adds the callers of the last function, which is 32-bit code, from the copy of the stack. */
static enum chain_end add_aarch32_copy(struct unwinding *unwinding)
{
	const struct stack_samples *samples = unwinding->samples;
	const struct stack_sample *sample = unwinding->sample;
	enum chain_end end = CHAIN_GOES_ON;
	struct aarch32_frame frame;

	if (!aarch32_frame_at(&unwinding->code, unwinding->address | unwinding->is_thumb, &frame))
		return CHAIN_BROKEN;
	for (uint32_t base = 0;
	     end == CHAIN_GOES_ON && unwinding->count < STACK_SAMPLE_MAX_FRAMES;) {
		uint32_t link =
			frame.return_slot == IN_LINK_REGISTER
				? (uint32_t)sample->user_link
				: (uint32_t)stack_sample_slot(samples, sample,
							      base + (uint32_t)frame.return_slot);

		base += (uint32_t)frame.size;
		end = add_aarch32_caller(unwinding, link, &frame);
	}
	return end;
}

static const struct frame_rule *rule_of_last(const struct unwinding *unwinding)
{
	return frame_rules_find(&unwinding->stacks->frame_rules, &unwinding->code,
				unwinding->address);
}

/* The same for A64 code, by its unwind tables. */
static enum chain_end add_a64_copy(struct unwinding *unwinding)
{
	const struct stack_sample *sample = unwinding->sample;
	/* Both pointers count from the start of the copy. */
	uint64_t stack = 0, frame = sample->frame_pointer - sample->stack_pointer;

	for (uint64_t link = sample->user_link; unwinding->count < STACK_SAMPLE_MAX_FRAMES;
	     link = 0) {
		const struct frame_rule *rule = rule_of_last(unwinding);

		if (!rule || rule->link_slot == SLOT_UNDEFINED)
			return rule || style_of_last(unwinding) == FRAME_STYLE_OUTERMOST
				       ? CHAIN_AT_ROOT
				       : CHAIN_BROKEN;
		stack = (rule->is_from_frame_pointer ? frame : stack) + (uint64_t)rule->size;
		if (rule->link_slot != SLOT_UNSAVED)
			link = stack_sample_slot(unwinding->samples, sample,
						 stack + (uint64_t)rule->link_slot);
		if (rule->frame_pointer_slot < 0)
			frame = stack_sample_slot(unwinding->samples, sample,
						  stack + (uint64_t)rule->frame_pointer_slot) -
				sample->stack_pointer;
		link = strip_authentication(unwinding, link);
		if (!add_caller(unwinding, link))
			return ends_coroutine(unwinding, link) ? CHAIN_AT_ROOT : CHAIN_BROKEN;
	}
	return CHAIN_BROKEN;
}

/*
 * Adds the functions of the user's part of the sample: by its frame records, and if those fall
 * short by its copy of the stack. `*needs_copy` says whether a copy has led further, or would have.
 */
static enum chain_end add_user_stack(struct unwinding *unwinding, bool *needs_copy)
{
	const struct stack_sample *sample = unwinding->sample;
	uint64_t pc = stack_sample_address(unwinding->samples, sample, sample->kernel_count);
	uint32_t first = unwinding->count;

	if (!add_function(unwinding, pc, false))
		return CHAIN_BROKEN;
	/* Only an interrupt from user code says whether that was Thumb. */
	if (!unwinding->code.images->slots[unwinding->code.image].is_64bit &&
	    sample->user_count == 1) {
		*needs_copy = !first;
		return *needs_copy && sample->copy_count ? add_aarch32_copy(unwinding)
							 : CHAIN_BROKEN;
	}
	unwinding->count = first;
	if (add_chain(unwinding, sample->kernel_count, sample->user_count, sample->user_link) ==
	    CHAIN_AT_ROOT)
		return CHAIN_AT_ROOT;

	uint32_t by_records = unwinding->count;

	if (!sample->copy_count) {
		*needs_copy = unwinding->may_ask_for_copies &&
			      style_of_last(unwinding) == FRAME_STYLE_NONE &&
			      rule_of_last(unwinding);
		return CHAIN_BROKEN;
	}
	unwinding->count = first;

	enum chain_end end =
		add_function(unwinding, pc, false) ? add_a64_copy(unwinding) : CHAIN_BROKEN;

	*needs_copy = end == CHAIN_AT_ROOT || unwinding->count > by_records;
	if (!*needs_copy)
		unwinding->count = by_records;
	return end;
}

/* Returns whether the functions reach the root of the thread's stack. */
static bool add_sample(struct unwinding *unwinding)
{
	/* The kernel's usual limit. A chain that long may have been cut. */
	enum { LONGEST_CHAIN = 127 };
	const struct stack_sample *sample = unwinding->sample;

	if (sample->kernel_count) {
		enum chain_end end =
			add_chain(unwinding, 0, sample->kernel_count, sample->kernel_link);

		if (end != CHAIN_ENDED || sample->kernel_count >= LONGEST_CHAIN)
			return end == CHAIN_AT_ROOT;
		unwinding->kernel_count = unwinding->count;
		/* A kernel thread has no user frames, and untraced ones are left out. */
		if (!sample->user_count || !unwinding->stacks->has_seen_user_code)
			return true;
	}

	bool needs_copy = false;
	enum chain_end end = add_user_stack(unwinding, &needs_copy);

	if (unwinding->may_ask_for_copies)
		copy_demand_note(&unwinding->stacks->tree.functions->copy_demand, needs_copy);
	return end == CHAIN_AT_ROOT;
}

/* Returns the sample's stack as a node, or 0 if it has none. Nodes may be renumbered. */
static uint32_t make_evidence(struct cpu_stack *cpu, const struct stack_sample *sample,
			      const struct address_space *space, struct task *process,
			      bool is_thumb)
{
	struct call_tree *tree = &cpu->stacks->tree;
	struct unwinding unwinding = { .stacks = cpu->stacks,
				       .samples = &cpu->stacks->samples,
				       .sample = sample,
				       .space = *space,
				       .may_ask_for_copies = tree->functions->copy_demand.is_wanted,
				       .is_thumb = is_thumb };
	struct exec_context where = space->where;

	where.process = process;
	address_space_enter(&unwinding.space, &where);

	bool is_whole = add_sample(&unwinding);

	/* For the evidence, a copy of its callers, and their root. */
	if (!unwinding.count || !room_make(cpu->stacks, 2 * unwinding.count + CALL_TREE_RESERVE))
		return 0;

	uint32_t node = cpu_stack_root(cpu);

	if (!is_whole)
		node = call_tree_unknown(tree, node);
	for (uint32_t i = unwinding.count; i--;)
		node = call_tree_child(tree, node, unwinding.functions[i],
				       i + 1 == unwinding.kernel_count ? NODE_KERNEL_ENTRY
								       : NODE_CALL);
	return node;
}

void stacks_unwind(struct stacks *stacks, const struct address_space *space,
		   const struct thread_stack *found, struct call_stack *stack)
{
	uint64_t words[THREAD_STACK_FRAMES];
	struct stack_samples samples = { .words = words, .word_capacity = THREAD_STACK_FRAMES };
	struct stack_sample sample = { .user_link = found->link,
				       .user_count = (uint16_t)found->count };
	struct unwinding unwinding = { .stacks = stacks,
				       .samples = &samples,
				       .sample = &sample,
				       .space = *space,
				       .may_lack_link = true };
	uint32_t unusable;

	memcpy(words, found->addresses, sizeof(words));
	/* After a wild call, the stack is still that of the instruction which made it. */
	if (!address_space_find(&unwinding.space, words[0], &unusable))
		words[0] = strip_authentication(&unwinding, found->link) - A64_SIZE;
	stack->is_whole = found->count && add_sample(&unwinding);
	stack->depth = (uint32_t)min64(unwinding.count, CALL_MAX_DEPTH);
	for (uint32_t i = 0; i < stack->depth; i++)
		stack->functions[i] = (uint16_t)unwinding.functions[i];
}

static bool lacks_callers(const struct cpu_stack *cpu)
{
	const struct call_tree *tree = &cpu->stacks->tree;

	return (call_node_at(tree, cpu->node)->flags & NODE_PRIVATE) &&
	       !callers_are_certain(tree, cpu->node);
}

/* `evidence` may be 0. Returns false if the trace shows that the sample is of another moment. */
static bool apply_evidence(struct cpu_stack *cpu, uint32_t evidence, bool is_repeat)
{
	struct call_tree *tree = &cpu->stacks->tree;
	enum evidence_verdict verdict =
		evidence ? callers_compare(tree, cpu->node, evidence) : EVIDENCE_AGREES;

	if (verdict == EVIDENCE_REFUTES)
		callers_drop_guess(tree, cpu->node);
	else if (verdict == EVIDENCE_EXTENDS && !is_repeat)
		callers_extend(tree, cpu->node, evidence, COPY_AS_GUESS);
	else if (verdict == EVIDENCE_CONFIRMS && !is_repeat)
		callers_confirm(tree, cpu->node);
	return verdict != EVIDENCE_DIFFERS;
}

void cpu_stack_interrupt(struct cpu_stack *cpu, uint64_t pc, const struct address_space *space,
			 struct task *process)
{
	/* At a hot address, the next few samples may all be candidates. */
	enum { MAX_CANDIDATES = 3 };
	const struct stack_samples *samples = &cpu->stacks->samples;
	struct interrupt interrupt = { without_thumb_bit(pc), cpu->chunk.begin_time,
				       cpu->chunk.end_time, cpu->thread.tid, cpu->number };
	struct sample_cursor cursor = cpu->samples;

	if (!samples->count)
		return;
	for (unsigned tried = 0; tried < MAX_CANDIDATES; tried++) {
		bool is_repeat;
		const struct stack_sample *sample =
			stack_samples_match(samples, &cursor, &interrupt, &is_repeat);

		if (tried && (!sample || is_repeat))
			break;
		if (!sample || !lacks_callers(cpu) ||
		    apply_evidence(cpu, make_evidence(cpu, sample, space, process, pc & THUMB_BIT),
				   is_repeat) ||
		    is_repeat) {
			cpu->samples = cursor;
			return;
		}
	}
	/* This interrupt took no sample, so the samples wait for their own interrupts. */
	cpu->samples.misses++;
}
