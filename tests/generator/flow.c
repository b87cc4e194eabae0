#include "tests/generator/flow.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STEPS_IN_A_WORD 10000000
#define KIND(kind) (1U << (kind))
#define INDIRECT (KIND(GEN_INDIRECT_JUMP) | KIND(GEN_INDIRECT_CALL))

static void step_alone(struct gen_thread *thread, const char *word)
{
	const struct gen_instruction *instruction = gen_fetch(thread);

	if (KIND(instruction->kind) & (KIND(GEN_CONDITIONAL) | INDIRECT))
		gen_die("\"%s\" does not decide the branch at %#" PRIx64 " in %s", word,
			instruction->address, instruction->image->path);
	gen_step(thread, true, 0);
}

/* Stops before an instruction of one of these kinds, or at this address. */
static void run_until(struct gen_thread *thread, unsigned kinds, uint64_t address, const char *word)
{
	for (unsigned steps = 0; steps < MAX_STEPS_IN_A_WORD; steps++) {
		if (thread->pc == address || KIND(gen_fetch(thread)->kind) & kinds)
			return;
		step_alone(thread, word);
	}
	gen_die("\"%s\" is never reached", word);
}

static void decide(struct gen_thread *thread, unsigned kinds, const char *word)
{
	run_until(thread, kinds, 0, word);
	gen_step(thread, word[0] != 'N', word[1] ? gen_address_of(thread, word + 1) : 0);
}

static bool is_event(const char *word, const char *name)
{
	return strcspn(word, ">") == strlen(name) && !strncmp(word, name, strlen(name));
}

static void run_event(struct gen_thread *thread, const char *word)
{
	const char *label = strchr(word, '>');
	uint64_t handler = label ? gen_address_of(thread, label + 1) : 0;

	if (is_event(word, "!irq"))
		gen_take_exception(thread, GEN_EXCEPTION_IRQ, handler);
	else if (is_event(word, "!fault"))
		gen_take_exception(thread, GEN_EXCEPTION_DATA_FAULT, handler);
	else if (is_event(word, "!signal"))
		gen_deliver_signal(thread, handler);
	else if (is_event(word, "!sigreturn"))
		gen_return_from_signal(thread);
	else if (is_event(word, "!off"))
		gen_trace_off(thread);
	else if (is_event(word, "!overflow"))
		gen_trace_overflow(thread);
	else if (is_event(word, "!on"))
		gen_trace_on(thread);
	else if (is_event(word, "!sync"))
		gen_trace_sync(thread);
	else if (is_event(word, "!sleep"))
		gen_deschedule(thread);
	else if (is_event(word, "!drain"))
		gen_drain(thread->machine, 0);
	else
		gen_die("unknown event %s", word);
}

static void run_word(struct gen_thread *thread, const char *word)
{
	if (!strcmp(word, "T") || !strcmp(word, "N")) {
		decide(thread, KIND(GEN_CONDITIONAL), word);
	} else if (word[0] == '>') {
		decide(thread, INDIRECT, word);
	} else if (word[0] == '<') {
		decide(thread, KIND(GEN_RETURN) | KIND(GEN_EXCEPTION_RETURN), word);
	} else if (word[0] == '@') {
		gen_trace_off(thread);
		thread->pc = gen_address_of(thread, word + 1);
		gen_trace_on(thread);
	} else if (word[0] == '+') {
		for (unsigned long count = strtoul(word + 1, NULL, 10); count; count--)
			step_alone(thread, word);
	} else if (word[0] == '!') {
		run_event(thread, word);
	} else {
		run_until(thread, 0, gen_address_of(thread, word), word);
	}
}

struct word {
	const char *text;
	unsigned long times, done;
	size_t group; /* for ')', where its '(' is */
};

/* Cuts `text` into words, and matches their brackets. */
static struct word *split(char *text, size_t *count)
{
	struct word *words = NULL;
	size_t open = SIZE_MAX;
	char *rest;

	for (char *at = strtok_r(text, " \n", &rest); at; at = strtok_r(NULL, " \n", &rest)) {
		char *star = strchr(at, '*');
		struct word *word = GEN_APPEND(words, *count);

		*word = (struct word){ at, star ? strtoul(star + 1, NULL, 10) : 1, 0, open };
		if (star)
			*star = '\0';
		if (!strcmp(at, "("))
			open = *count - 1;
		else if (!strcmp(at, ")") && open == SIZE_MAX)
			gen_die("a flow has a ')' too many");
		else if (!strcmp(at, ")"))
			open = words[open].group;
	}
	if (open != SIZE_MAX)
		gen_die("a flow has a '(' too many");
	return words;
}

void gen_run(struct gen_thread *thread, const char *flow)
{
	char *text = gen_format("%s", flow);
	size_t count = 0;
	struct word *words = split(text, &count);

	for (size_t i = 0; i < count; i++) {
		struct word *word = &words[i];

		if (!strcmp(word->text, ")")) {
			if (++word->done < word->times)
				i = word->group;
			else
				word->done = 0;
		} else if (strcmp(word->text, "(") != 0) {
			for (unsigned long time = 0; time < word->times; time++)
				run_word(thread, word->text);
		}
	}
	free(words);
	free(text);
}
