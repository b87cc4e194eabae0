#include "ports/perf/stack_sample.h"

#include "decode/base/bytes.h"

enum { WORD = sizeof(uint64_t) };

/* The fields before the call chain, in their order. Each is one word. */
static const uint32_t leading_fields[] = { SAMPLE_IDENTIFIER, SAMPLE_IP,   SAMPLE_TID,
					   SAMPLE_TIME,       SAMPLE_ADDR, SAMPLE_ID,
					   SAMPLE_STREAM_ID,  SAMPLE_CPU,  SAMPLE_PERIOD };

/* A chain says where its parts begin with these, in place of an address. */
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_LOWEST ((uint64_t)-4095)

bool stack_layout_is_usable(const struct stack_layout *layout)
{
	uint64_t needed = SAMPLE_TID | SAMPLE_CALLCHAIN;
	uint64_t known = SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_REGS_INTR;

	for (size_t i = 0; i < COUNT_OF(leading_fields); i++)
		known |= leading_fields[i];
	return (layout->sample_type & needed) == needed && !(layout->sample_type & ~known);
}

/* Takes `size` bytes off the front of a record's body. Returns NULL if it has fewer. */
static const uint8_t *take_bytes(struct record *record, uint64_t size)
{
	const uint8_t *bytes = record->body;

	if (size > record->size)
		return NULL;
	record->body += size;
	record->size -= (size_t)size;
	return bytes;
}

static const uint8_t *take_words(struct record *record, uint64_t count)
{
	return take_bytes(record, min64(count, UINT32_MAX) * WORD);
}

bool stack_sample_locate(struct record *record, uint64_t sample_type)
{
	for (size_t i = 0; i < COUNT_OF(leading_fields); i++) {
		uint32_t name = leading_fields[i];
		const uint8_t *field = take_words(record, !!(sample_type & name));

		if (!field)
			return false;
		if (name & sample_type & SAMPLE_TID) {
			record->pid = (int32_t)load32(field);
			record->tid = (int32_t)load32(field + sizeof(uint32_t));
		} else if (name & sample_type & SAMPLE_TIME) {
			record->time = load64(field);
		} else if (name & sample_type & SAMPLE_CPU) {
			record->cpu = (int32_t)load32(field);
		}
	}
	return true;
}

static void split_chain(struct stack_event *stack, const uint8_t *words, uint64_t count)
{
	struct address_chain *part = NULL;

	for (; count--; words += WORD) {
		uint64_t word = load64(words);

		if (word < CONTEXT_LOWEST && part) {
			part->count++;
		} else if (word >= CONTEXT_LOWEST) {
			part = word == CONTEXT_KERNEL ? &stack->kernel
			       : word == CONTEXT_USER ? &stack->user
						      : NULL;
			if (part)
				*part = (struct address_chain){ .addresses = words + WORD };
		}
	}
}

static bool take_registers(struct record *rest, uint64_t mask, struct address_chain *chain)
{
	enum { ABI_NONE, ABI_32 };
	const uint8_t *abi = take_words(rest, 1);

	if (!abi || load64(abi) == ABI_NONE)
		return abi;

	const uint8_t *registers = take_words(rest, (uint64_t)__builtin_popcountll(mask));

	if (!registers)
		return false;
	if (mask & SAMPLED_LINK_REGISTER)
		chain->link =
			load64(registers +
			       WORD * __builtin_popcountll(mask & (SAMPLED_LINK_REGISTER - 1)));
	if (mask == (SAMPLED_LINK_REGISTER | SAMPLED_POINTERS)) {
		chain->frame_pointer = load64(registers + 2 * WORD);
		chain->stack_pointer = load64(registers + 4 * WORD);
	} else if (mask == SAMPLED_AARCH32) {
		*chain = (struct address_chain){ registers + 4 * WORD, 1,
						 .link = load64(registers + 3 * WORD),
						 .stack_pointer = load64(registers + 2 * WORD) };
	}
	if (load64(abi) != ABI_32)
		return true;
	chain->count = !!chain->count;
	if ((mask & SAMPLED_R7_AND_R11) == SAMPLED_R7_AND_R11)
		chain->frame_pointer = load32(registers) | load64(registers + WORD) << 32;
	return true;
}

/* The room for the stack and, if there is any, the stack and how much of the room that fills. */
static bool take_copy(struct record *rest, struct address_chain *chain)
{
	const uint8_t *room = take_words(rest, 1);

	if (!room || !load64(room))
		return room;
	/* A 32-bit kernel cuts the room short at the end of user space, even within a word. */
	chain->copy = take_bytes(rest, load64(room));

	const uint8_t *size = chain->copy ? take_words(rest, 1) : NULL;

	chain->copy_size = size ? (uint32_t)min64(load64(size), load64(room)) : 0;
	return size;
}

static bool take_chain(struct record *rest, struct stack_event *stack)
{
	const uint8_t *count = take_words(rest, 1);
	const uint8_t *chain = count ? take_words(rest, load64(count)) : NULL;

	if (chain)
		split_chain(stack, chain, load64(count));
	return chain;
}

bool stack_sample_to_event(const struct record *record, const struct stack_layout *layout,
			   struct event *event)
{
	struct record rest = *record;
	struct stack_event *stack = &event->stack;

	*event = (struct event){
		.type = EVENT_STACK,
		.time = record->time,
		.stack = { .pid = record->pid, .tid = record->tid, .cpu = record->cpu }
	};
	return (!(layout->sample_type & SAMPLE_CALLCHAIN) || take_chain(&rest, stack)) &&
	       (!(layout->sample_type & SAMPLE_REGS_USER) ||
		take_registers(&rest, layout->regs_user, &stack->user)) &&
	       (!(layout->sample_type & SAMPLE_STACK_USER) || take_copy(&rest, &stack->user)) &&
	       (!(layout->sample_type & SAMPLE_REGS_INTR) ||
		take_registers(&rest, layout->regs_intr, &stack->kernel)) &&
	       !rest.size;
}
