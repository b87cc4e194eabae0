#include "decode/model/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>

#include "decode/base/bytes.h"

void ledger_warn(struct ledger *ledger, const char *format, ...)
{
	char text[NAME_MAX_BYTES];
	struct row row = { .type = ROW_WARNING, .warning = text };
	va_list arguments;

	if (ledger->warning_count == LEDGER_MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	uint64_t hash = hash_bytes(0, text, strlen(text));

	for (unsigned i = 0; i < ledger->warning_count; i++)
		if (ledger->warned[i] == hash)
			return;
	ledger->warned[ledger->warning_count++] = hash;
	if (ledger->warning_count == LEDGER_MAX_WARNINGS)
		row.warning = "further warnings are left out; loss is still counted";
	ledger->sink->put(ledger->sink, &row);
}

void ledger_flush(struct ledger *ledger)
{
	ledger->sink->put(ledger->sink,
			  &(struct row){ .type = ROW_TOTALS, .totals = &ledger->totals });
	ledger->totals = (struct totals){ 0 };
}
