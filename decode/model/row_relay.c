#include "decode/model/row_relay.h"

/* A row, as much of it as its type uses, and then what it points to. */
struct relayed {
	struct row_relay *relay;
	struct row row;
};

#define SIZE_WITH(member) \
	((offsetof(struct relayed, row.member) + sizeof(((struct row *)0)->member) + 7) / 8 * 8)

#define SIZE_WITH_POINTER (offsetof(struct relayed, row.totals) + sizeof(uint64_t))

static void deliver(void *bytes)
{
	struct relayed *relayed = bytes;
	struct row_relay *relay = relayed->relay;
	struct call_row *call = &relayed->row.call;

	if (relayed->row.type == ROW_CALL) {
		memcpy(relay->frames + call->shared, call->frames,
		       (call->depth - call->shared) * sizeof(*call->frames));
		call->frames = relay->frames;
	}
	relay->next->put(relay->next, &relayed->row);
}

/* Copies the first `size` bytes, and leaves room for `more` at `*rest`. */
static inline struct row *add(struct row_relay *relay, const struct row *row, size_t size,
			      size_t more, char **rest)
{
	struct relayed *relayed = helper_add(relay->helper, deliver, size + more);

	relayed->relay = relay;
	memcpy(&relayed->row, row, size - offsetof(struct relayed, row));
	*rest = (char *)relayed + size;
	return &relayed->row;
}

static void add_full_path(struct row_relay *relay, const struct row *row)
{
	const struct full_path_row *path = row->full_path;
	size_t blocks = path->length * sizeof(*path->blocks);
	char *rest;
	struct row *copy = add(relay, row, SIZE_WITH_POINTER, sizeof(*path) + blocks, &rest);
	struct full_path_row *kept = memcpy(rest, path, sizeof(*path));

	kept->blocks = memcpy(kept + 1, path->blocks, blocks);
	copy->full_path = kept;
}

/* Rows of the rarer types are not worth copying, so for those it waits for the helper. */
static void put(struct row_consumer *consumer, const struct row *row)
{
	struct row_relay *relay = CONTAINER_OF(consumer, struct row_relay, consumer);
	struct row *copy;
	size_t size;
	char *rest;

	if (helper_is_calling(relay->helper)) {
		relay->next->put(relay->next, row);
		return;
	}
	switch (row->type) {
	case ROW_FULL_PATH:
		add_full_path(relay, row);
		break;
	case ROW_CALL:
		size = (row->call.depth - row->call.shared) * sizeof(*row->call.frames);
		copy = add(relay, row, SIZE_WITH(call), size, &rest);
		copy->call.frames = memcpy(rest, row->call.frames + row->call.shared, size);
		break;
	case ROW_FUNCTION:
		size = strlen(row->function.name) + 1;
		copy = add(relay, row, SIZE_WITH(function), size, &rest);
		copy->function.name = memcpy(rest, row->function.name, size);
		break;
	case ROW_IMAGE:
		size = strlen(row->image.path) + 1;
		copy = add(relay, row, SIZE_WITH(image), size, &rest);
		copy->image.path = memcpy(rest, row->image.path, size);
		break;
	case ROW_OWNER:
		copy = add(relay, row, SIZE_WITH(owner), 2 * (size_t)COMM_SIZE, &rest);
		copy->owner.comm = memcpy(rest, row->owner.comm, COMM_SIZE);
		copy->owner.thread_comm =
			memcpy(rest + COMM_SIZE, row->owner.thread_comm, COMM_SIZE);
		break;
	case ROW_TOTALS:
		copy = add(relay, row, SIZE_WITH_POINTER, sizeof(*row->totals), &rest);
		copy->totals = memcpy(rest, row->totals, sizeof(*row->totals));
		break;
	case ROW_BLOCK:
	case ROW_EDGE:
	case ROW_WINDOW:
		add(relay, row, sizeof(struct relayed), 0, &rest);
		helper_hand_over(relay->helper, row->type == ROW_WINDOW ? 0 : SIZE_MAX);
		break;
	default:
		helper_wait(relay->helper);
		relay->next->put(relay->next, row);
	}
}

void row_relay_init(struct row_relay *relay, struct helper *helper, struct row_consumer *next)
{
	relay->consumer.put = put;
	relay->helper = helper;
	relay->next = next;
}
