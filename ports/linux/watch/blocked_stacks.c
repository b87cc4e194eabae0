#include "ports/linux/watch/blocked_stacks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/arch/a64.h"
#include "decode/base/file.h"
#include "decode/model/timing.h"
#include "ports/linux/os/kernel.h"

/* The innermost record is looked for among so many words. */
enum { SEARCHED_WORDS = 1024 };

/* Any pointer authentication code is above these bits. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

static bool follows_a_call(int memory, uint64_t address)
{
	uint32_t instruction = 0;

	file_read_at(memory, &instruction, sizeof(instruction), address - A64_SIZE);
	return address % A64_SIZE == 0 && branch_is_call(a64_classify(instruction, false).kind);
}

/* Returns whether records lead from `frame` up the stack to its end, or as far as there is room. */
static bool follow_chain(int memory, uint64_t frame, struct thread_stack *stack)
{
	uint64_t record[2];

	for (stack->count = 1; frame && stack->count < THREAD_STACK_FRAMES; frame = record[0]) {
		if (file_read_at(memory, record, sizeof(record), frame) != sizeof(record) ||
		    (record[0] && record[0] <= frame) ||
		    !follows_a_call(memory, record[1] & ADDRESS_MASK))
			return false;
		stack->addresses[stack->count++] = record[1] & ADDRESS_MASK;
	}
	return stack->count > 2;
}

/* The file's last two numbers are the SP and the PC. A thread that is not blocked has none. */
static bool read_stack(struct thread_stack *stack)
{
	char path[64], text[256];

	snprintf(path, sizeof(path), "/proc/%d/syscall", stack->tid);

	char *pc = read_line(path, text, sizeof(text)) ? strrchr(text, ' ') : NULL;

	if (!pc)
		return false;
	*pc = '\0';

	const char *before = strrchr(text, ' ');
	uint64_t sp = before ? strtoull(before, NULL, 16) : 0;
	bool is_found = false;

	stack->addresses[0] = strtoull(pc + 1, NULL, 16);
	snprintf(path, sizeof(path), "/proc/%d/mem", stack->tid);

	int memory = open(path, O_RDONLY | O_CLOEXEC);

	for (size_t i = 0; memory >= 0 && !is_found && i < SEARCHED_WORDS; i++)
		is_found = follow_chain(memory, sp + i * sizeof(uint64_t), stack);
	stack->count = is_found ? stack->count : 1;
	if (memory >= 0)
		close(memory);
	return sp;
}

void blocked_stacks_deliver(struct event *event, const struct process_set *processes,
			    const struct thread_stack *first, struct event_consumer *consumer)
{
	struct thread_stack *stacks = calloc(INCIDENT_MAX_THREADS, sizeof(*stacks));
	struct thread_walk walk;
	unsigned count = 0;

	if (!stacks) {
		event_consumer_loss(consumer, LOSS_DROPPED_INCIDENTS, 1);
		return;
	}
	if (first)
		stacks[count++] = *first;
	for (thread_walk_begin(&walk, processes);
	     processes->count && count < INCIDENT_MAX_THREADS && thread_walk_next(&walk);) {
		stacks[count] = (struct thread_stack){ .pid = walk.pid, .tid = walk.tid };
		count += read_stack(&stacks[count]);
	}
	thread_walk_end(&walk);
	event->trigger.stacks = stacks;
	event->trigger.stack_count = count;
	consumer->deliver(consumer, event);
	free(stacks);
}
