#include "agent/host/export/history.h"

#include <stdio.h>

#include "decode/base/bytes.h"

static void join(struct slice *slice, const struct slice *next)
{
	slice->windows += next->windows;
	slice->instructions += next->instructions;
	slice->duration_ns += next->duration_ns;
	slice->live_ns += next->live_ns;
	slice->traced_ns += next->traced_ns;
	slice->has_loss |= next->has_loss;
}

static void halve(struct history *history)
{
	history->count /= 2;
	history->stride *= 2;
	for (size_t i = 0; i < history->count; i++) {
		history->slices[i] = history->slices[2 * i];
		join(&history->slices[i], &history->slices[2 * i + 1]);
	}
}

static void add_window(struct history *history, const struct window_row *window)
{
	struct slice *last = history->count ? &history->slices[history->count - 1] : NULL;
	struct slice slice = { .windows = 1,
			       .instructions = window->instructions,
			       .duration_ns = window->duration_ns,
			       .live_ns = window->is_live ? window->duration_ns : 0,
			       .traced_ns = window->traced_ns };

	snprintf(slice.mark, sizeof(slice.mark), "%s", window->mark);
	if (last && last->windows < history->stride && !strcmp(last->mark, slice.mark)) {
		join(last, &slice);
		return;
	}
	if (history->count == HISTORY_MAX_SLICES)
		halve(history);
	history->slices[history->count++] = slice;
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct history *history = CONTAINER_OF(consumer, struct history, consumer);

	if (row->type == ROW_WINDOW)
		add_window(history, &row->window);
	if (row->type != ROW_TOTALS || !history->count)
		return;
	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		history->slices[history->count - 1].has_loss |=
			row->totals->loss[cause] && loss_descriptions[cause].affects_totals;
}

void history_init(struct history *history)
{
	history->consumer.put = put;
	history->stride = 1;
}
