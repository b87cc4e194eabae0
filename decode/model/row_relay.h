/*
 * Has a helper thread give rows to their consumer, in order, while the decoder goes on. The
 * helper's own jobs may send rows too.
 */
#ifndef DECODE_MODEL_ROW_RELAY_H
#define DECODE_MODEL_ROW_RELAY_H

#include "decode/base/helper.h"
#include "decode/model/row.h"

struct row_relay {
	struct row_consumer consumer;
	struct helper *helper;
	/* The rest is for the helper, and lies apart so that the two share no cache line. */
	char gap[64];
	struct row_consumer *next;
	struct function_ref frames[CALL_MAX_DEPTH]; /* of the last call row that was relayed */
};

/* `helper` and `next` must outlive it, and it must not move. There is nothing to free. */
void row_relay_init(struct row_relay *relay, struct helper *helper, struct row_consumer *next);

#endif
