#include "decode/stack/unwinding.h"

#include "decode/arch/a64.h"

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

bool unwinding_add(struct unwinding *unwinding, uint64_t pc, bool must_call)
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
	return unwinding_add(unwinding, return_address - A64_SIZE, true);
}

static enum frame_style style_of_last(const struct unwinding *unwinding)
{
	struct function *function = unwinding_last(unwinding);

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
 * The code fills the bits above the
 * kernel's address width, which no record gives, so the widest reading that lies in a mapping wins.
 */
uint64_t unwinding_strip_authentication(struct unwinding *unwinding, uint64_t link)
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
	link = unwinding_strip_authentication(unwinding, link);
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
	    !unwinding_add(unwinding, return_address - A64_SIZE + (uint64_t)(int64_t)call.offset,
			   false))
		unwinding->functions[unwinding->count++] = FUNCTION_UNKNOWN;
	unwinding->count -= unwinding->functions[unwinding->count - 1] == innermost;
	return true;
}

/* The instruction at a return address; 0 if there is none. It sets the code and the address. */
static uint32_t instruction_at(struct unwinding *unwinding, uint64_t return_address)
{
	uint8_t code[A64_SIZE] = { 0 };

	if (!unwinding_add(unwinding, return_address, false))
		return 0;
	unwinding->count--;
	images_read(unwinding->code.images, unwinding->code.image, unwinding->address, code,
		    A64_SIZE);
	return load32(code);
}

/* `mov x8, #139`, with which the trampoline that a signal's handler returns to begins. */
#define SELECTS_SIGRETURN 0xd2801168

/*
 * makecontext gives a coroutine no caller, and a return address at the start of a function. Go's
 * is one instruction further.
 */
static bool ends_coroutine(struct unwinding *unwinding, uint64_t return_address)
{
	uint32_t instruction = instruction_at(unwinding, return_address);

	return instruction && instruction != SELECTS_SIGRETURN &&
	       unwinding->address - unwinding->code.start <= A64_SIZE;
}

static uint64_t address_at(const struct unwinding *unwinding, size_t index)
{
	return stack_sample_address(unwinding->samples, unwinding->sample, index);
}

/* Adds the callers in the records from address `at` to `end`. The last function has this style. */
static enum chain_end add_records(struct unwinding *unwinding, size_t at, size_t end,
				  enum frame_style style)
{
	for (;; at++, style = style_of_last(unwinding)) {
		if (style == FRAME_STYLE_OUTERMOST)
			return CHAIN_AT_ROOT;
		if (at == end)
			return CHAIN_ENDED;
		/* The next record is further out than this function's caller. */
		if (style != FRAME_STYLE_RECORD)
			return CHAIN_BROKEN;

		uint64_t next = address_at(unwinding, at);

		if (add_caller(unwinding, next))
			continue;
		unwinding->next = at;
		return at + 1 == end && ends_coroutine(unwinding, next) ? CHAIN_AT_ROOT
									: CHAIN_BROKEN;
	}
}

/* The same, after the function at `pc`. */
static enum chain_end add_chain(struct unwinding *unwinding, uint64_t pc, uint64_t link, size_t at,
				size_t end)
{
	bool lacks_link = !link && at < end && unwinding->may_lack_link;
	uint32_t innermost = unwinding->count;

	if (!unwinding_add(unwinding, pc, false) ||
	    !(lacks_link ? add_callee(unwinding, address_at(unwinding, at))
			 : add_hidden_caller(unwinding, pc, link)))
		return CHAIN_BROKEN;

	enum chain_end found = add_records(
		unwinding, at, end, lacks_link ? FRAME_STYLE_RECORD : style_of_last(unwinding));

	return found == CHAIN_ENDED && unwinding->count == innermost + 1 ? CHAIN_BROKEN : found;
}

/*
 * A signal's handler returns to a trampoline. The next record is the kernel's, and has the link
 * register of the code that was interrupted. Only the trace can say where that code was.
 */
static enum chain_end add_user_chain(struct unwinding *unwinding, uint64_t pc)
{
	const struct stack_sample *sample = unwinding->sample;
	size_t end = (size_t)sample->kernel_count + sample->user_count;

	unwinding->next = end;

	enum chain_end found =
		add_chain(unwinding, pc, sample->user_link, sample->kernel_count + 1U, end);
	uint32_t count = unwinding->count;
	size_t link = unwinding->next + 1;

	if (found == CHAIN_AT_ROOT || link >= end)
		return found;
	if (unwinding->handler && unwinding->functions[count - 1] == unwinding->handler) {
		found = add_chain(unwinding, unwinding->signalled_at, address_at(unwinding, link),
				  link + 1, end);
		found = unwinding->functions[count] == unwinding->interrupted ? found
									      : CHAIN_BROKEN;
	} else if (instruction_at(unwinding, address_at(unwinding, link - 1)) ==
		   SELECTS_SIGRETURN) {
		unwinding->functions[unwinding->count++] = FUNCTION_UNKNOWN;
		found = add_records(unwinding, link + 1, end, FRAME_STYLE_RECORD);
	}
	if (found != CHAIN_AT_ROOT) {
		unwinding->count = count;
		return CHAIN_BROKEN;
	}
	unwinding->handler_count = count;
	return found;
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
		link = unwinding_strip_authentication(unwinding, link);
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
	uint64_t pc = address_at(unwinding, sample->kernel_count);
	uint32_t first = unwinding->count;

	if (!unwinding_add(unwinding, pc, false))
		return CHAIN_BROKEN;
	/* Only an interrupt from user code says whether that was Thumb. */
	if (!unwinding->code.images->slots[unwinding->code.image].is_64bit &&
	    sample->user_count == 1) {
		*needs_copy = !first;
		return *needs_copy && sample->copy_count ? unwinding_add_aarch32_copy(unwinding)
							 : CHAIN_BROKEN;
	}
	unwinding->count = first;
	if (add_user_chain(unwinding, pc) == CHAIN_AT_ROOT)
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
		unwinding_add(unwinding, pc, false) ? add_a64_copy(unwinding) : CHAIN_BROKEN;

	*needs_copy = end == CHAIN_AT_ROOT || unwinding->count > by_records;
	if (!*needs_copy)
		unwinding->count = by_records;
	return end;
}

bool unwinding_add_sample(struct unwinding *unwinding)
{
	/* The kernel's usual limit. A chain that long may have been cut. */
	enum { LONGEST_CHAIN = 127 };
	const struct stack_sample *sample = unwinding->sample;

	if (sample->kernel_count) {
		enum chain_end end = add_chain(unwinding, address_at(unwinding, 0),
					       sample->kernel_link, 1, sample->kernel_count);

		if (end != CHAIN_ENDED || sample->kernel_count >= LONGEST_CHAIN)
			return end == CHAIN_AT_ROOT;
		unwinding->kernel_count = unwinding->count;
		/* A kernel thread has no user frames, and untraced ones are left out. */
		if (!sample->user_count || !unwinding->stacks->has_seen_user_code)
			return true;
	}

	struct stack_demand *demand = &unwinding->stacks->tree.functions->stack_demand;
	bool needs_copy = false;
	enum chain_end end = add_user_stack(unwinding, &needs_copy);

	if (unwinding->may_ask_for_copies)
		stack_demand_note_sample(demand, needs_copy);
	stack_demand_note_depth(demand, sample->user_count);
	return end == CHAIN_AT_ROOT;
}
