#include "decode/model/event.h"

#include <stdarg.h>
#include <stdio.h>

void event_consumer_coverage(struct event_consumer *consumer, const struct coverage *coverage)
{
	consumer->deliver(consumer,
			  &(struct event){ .type = EVENT_COVERAGE, .coverage = *coverage });
}

void event_consumer_loss(struct event_consumer *consumer, enum loss_cause cause, uint64_t amount)
{
	struct event event = { .type = EVENT_LOSS, .loss = { cause, amount } };

	if (amount)
		consumer->deliver(consumer, &event);
}

void event_consumer_warn(struct event_consumer *consumer, enum error_code code, const char *format,
			 ...)
{
	struct error sentence;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence.text, sizeof(sentence.text), format, arguments);
	va_end(arguments);
	consumer->deliver(consumer, &(struct event){ .type = EVENT_WARNING,
						     .warning = { code, sentence.text } });
}

const char *build_id_text(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1])
{
	static const char digits[] = "0123456789abcdef";
	char *at = text;

	for (size_t i = 0; i < id->size; i++) {
		*at++ = digits[id->bytes[i] >> 4];
		*at++ = digits[id->bytes[i] & 15];
	}
	*at = '\0';
	return text;
}

bool build_id_agrees(const struct build_id *a, const struct build_id *b)
{
	if (!a->size || !b->size)
		return true;
	for (size_t i = 0; i < BUILD_ID_MAX; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	return true;
}
