/* What `top` knows: the rows of the last window and of all windows, by process and CPU. */
#ifndef AGENT_HOST_TOP_MODEL_H
#define AGENT_HOST_TOP_MODEL_H

#include "agent/protocol/protocol.h"
#include "decode/profile/profile.h"

/* The key of a row of owners, and the start of the key of a stack, where function ids follow. */
struct owner_key {
	int32_t pid, cpu;
};

struct period {
	struct profile profile;
	struct top_k owners; /* no value; instructions */
	struct top_k stacks; /* uint64_t calls; its own instructions */
	uint64_t windows;
	char mark[MARK_MAX_BYTES + 1]; /* of its last window */
};

enum period_kind { PERIOD_ALL, PERIOD_LAST, PERIODS };

struct model {
	struct row_consumer consumer;
	struct period running[PERIODS];
	struct period frozen[PERIODS]; /* what is shown while it is paused; counting goes on */
	bool is_paused, has_changed;
	/* Optional. Called when a window is whole, and with each new warning. */
	void (*on_window)(struct model *model);
	void (*on_warning)(const char *text);
};

/* Call model_fini() even if it fails. */
int model_init(struct model *model, size_t bytes, struct error *error);
void model_fini(struct model *model);
void model_clear(struct model *model);
void model_set_paused(struct model *model, bool is_paused);

static inline const struct period *model_period(const struct model *model, enum period_kind kind)
{
	return model->is_paused ? &model->frozen[kind] : &model->running[kind];
}

static inline const uint64_t *stack_frames(const struct top_k_row *row)
{
	return row->data + 1;
}

static inline size_t stack_depth(const struct top_k_row *row)
{
	return (row->key_size - sizeof(struct owner_key)) / sizeof(uint64_t);
}

#endif
