/* Where all parts of one decoder write down what they lost, and what the user should know. */
#ifndef DECODE_MODEL_DIAGNOSTICS_H
#define DECODE_MODEL_DIAGNOSTICS_H

#include "decode/model/row.h"

enum { LEDGER_MAX_WARNINGS = 256 };

struct ledger {
	struct row_sink *sink;
	struct totals totals; /* since the last ledger_flush() */
	uint64_t warned[LEDGER_MAX_WARNINGS];
	unsigned warning_count;
};

static inline void ledger_lose(struct ledger *ledger, enum loss_cause cause, uint64_t amount)
{
	ledger->totals.loss[cause] += amount;
}

/* Sends a warning row, unless the same was sent before. The last that fits says that more came. */
void ledger_warn(struct ledger *ledger, const char *format, ...) PRINTF_LIKE(2);

/* Sends the totals as a row, and starts them again from zero. */
void ledger_flush(struct ledger *ledger);

#endif
