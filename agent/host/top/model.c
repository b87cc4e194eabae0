#include "agent/host/top/model.h"

#include <stdio.h>

#include "decode/base/bytes.h"

static int period_init(struct period *period, size_t bytes, struct error *error)
{
	return profile_init(&period->profile, bytes, DETAIL_ALL | DETAIL_THREADS | DETAIL_CPUS,
			    error);
}

static void period_clear(struct period *period)
{
	profile_clear(&period->profile);
	period->windows = 0;
}

static void period_put(struct period *period, const struct row *row)
{
	period->profile.consumer.put(&period->profile.consumer, row);
	if (row->type == ROW_WINDOW) {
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
	if (row->type == ROW_TOTALS && model->is_in_window && model->on_window)
		model->on_window(model);
	model->is_in_window =
		row->type == ROW_WINDOW || (model->is_in_window && row->type != ROW_TOTALS);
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
		profile_fini(&model->running[i].profile);
		profile_fini(&model->frozen[i].profile);
	}
}

void model_clear(struct model *model)
{
	for (size_t i = 0; i < PERIODS; i++) {
		period_clear(&model->running[i]);
		period_clear(&model->frozen[i]);
	}
}

static void copy_period(struct period *to, const struct period *from)
{
	profile_copy(&to->profile, &from->profile);
	to->windows = from->windows;
	memcpy(to->mark, from->mark, sizeof(to->mark));
}

void model_set_paused(struct model *model, bool is_paused)
{
	for (size_t i = 0; is_paused && i < PERIODS; i++)
		copy_period(&model->frozen[i], &model->running[i]);
	model->is_paused = is_paused;
}
