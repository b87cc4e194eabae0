#include "agent/host/top/model.h"

#include <stdio.h>

#include "decode/base/bytes.h"

static int period_init(struct period *period, size_t bytes, struct error *error)
{
	if (profile_init(&period->profile, bytes / 16 * 9, DETAIL_PATHS, error))
		return -1;
	if (top_k_init(&period->owners, bytes / 16) || top_k_init(&period->stacks, bytes / 16 * 6))
		return fail(error, "out of memory; lower --memory");
	return 0;
}

static void period_fini(struct period *period)
{
	profile_fini(&period->profile);
	top_k_fini(&period->owners);
	top_k_fini(&period->stacks);
}

static void period_clear(struct period *period)
{
	profile_clear(&period->profile);
	top_k_clear(&period->owners);
	top_k_clear(&period->stacks);
	period->windows = 0;
}

static void add_stack(struct period *period, const struct call_row *call)
{
	uint64_t key[1 + CALL_MAX_DEPTH];

	memcpy(key, &(struct owner_key){ call->pid, call->cpu }, sizeof(struct owner_key));
	for (size_t i = 0; i < call->depth; i++)
		key[1 + i] = call->frames[i].id;

	uint64_t *calls =
		top_k_value(top_k_add(&period->stacks, key, (1 + call->depth) * sizeof(*key),
				      sizeof(*calls), call->self));

	*calls += call->calls;
}

static void period_put(struct period *period, const struct row *row)
{
	period->profile.consumer.put(&period->profile.consumer, row);
	if (row->type == ROW_CALL) {
		add_stack(period, &row->call);
	} else if (row->type == ROW_OWNER) {
		top_k_add(&period->owners, &(struct owner_key){ row->owner.pid, row->owner.cpu },
			  sizeof(struct owner_key), 0, row->owner.instructions);
	} else if (row->type == ROW_WINDOW) {
		period->windows++;
		snprintf(period->mark, sizeof(period->mark), "%s", row->window.mark);
	}
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct model *model = CONTAINER_OF(consumer, struct model, consumer);
	const struct top_k *warnings = &model->running[PERIOD_ALL].profile.tables[PROFILE_WARNINGS];

	if (row->type == ROW_WARNING && model->on_warning &&
	    !top_k_find(warnings, row->warning.text, strlen(row->warning.text) + 1))
		model->on_warning(row->warning.text);
	if (row->type == ROW_WINDOW)
		period_clear(&model->running[PERIOD_LAST]);
	for (size_t i = 0; i < PERIODS; i++)
		period_put(&model->running[i], row);
	model->has_changed |= !model->is_paused;
	if (row->type == ROW_TOTALS && model->on_window)
		model->on_window(model);
}

int model_init(struct model *model, size_t bytes, struct error *error)
{
	static const size_t eighths[PERIODS] = { [PERIOD_ALL] = 3, [PERIOD_LAST] = 1 };

	*model = (struct model){ .consumer.put = put, .has_changed = true };
	for (size_t i = 0; i < PERIODS; i++)
		if (period_init(&model->running[i], bytes / 8 * eighths[i], error) ||
		    period_init(&model->frozen[i], bytes / 8 * eighths[i], error))
			return -1;
	return 0;
}

void model_fini(struct model *model)
{
	for (size_t i = 0; i < PERIODS; i++) {
		period_fini(&model->running[i]);
		period_fini(&model->frozen[i]);
	}
}

void model_clear(struct model *model)
{
	for (size_t i = 0; i < PERIODS; i++) {
		period_clear(&model->running[i]);
		period_clear(&model->frozen[i]);
	}
}

/* The two are of one size, so nothing is folded on the way. */
static void copy_top_k(struct top_k *to, const struct top_k *from)
{
	top_k_clear(to);
	top_k_for_each(row, from)
		memcpy(top_k_value(top_k_add(to, top_k_key(row), row->key_size, row->value_size,
					     row->weight)),
		       top_k_value(row), row->value_size);
	to->folded_rows = from->folded_rows;
}

static void copy_period(struct period *to, const struct period *from)
{
	struct period own = *to;

	*to = *from;
	to->owners = own.owners;
	to->stacks = own.stacks;
	copy_top_k(&to->owners, &from->owners);
	copy_top_k(&to->stacks, &from->stacks);
	for (size_t i = 0; i < PROFILE_TABLES; i++) {
		to->profile.tables[i] = own.profile.tables[i];
		copy_top_k(&to->profile.tables[i], &from->profile.tables[i]);
	}
}

void model_set_paused(struct model *model, bool is_paused)
{
	for (size_t i = 0; is_paused && i < PERIODS; i++)
		copy_period(&model->frozen[i], &model->running[i]);
	model->is_paused = is_paused;
}
