#include "decode/model/event.h"

#include <stdarg.h>
#include <stdio.h>

#include "decode/base/bytes.h"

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

/* A stand-in is this mark and then the fingerprint. No linker makes an ID of that length. */
static const char mark[4] = { 'c', 'o', 'd', 'e' };

enum { STAND_IN_SIZE = sizeof(mark) + sizeof(uint64_t) };

struct build_id build_id_of_fingerprint(uint64_t fingerprint)
{
	struct build_id id = { .size = STAND_IN_SIZE };

	memcpy(id.bytes, mark, sizeof(mark));
	memcpy(id.bytes + sizeof(mark), &fingerprint, sizeof(fingerprint));
	return id;
}

uint64_t build_id_fingerprint(const struct build_id *id)
{
	return id->size == STAND_IN_SIZE && !memcmp(id->bytes, mark, sizeof(mark))
		       ? load64(id->bytes + sizeof(mark))
		       : 0;
}

const char *build_id_text(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1],
			  const char *otherwise)
{
	static const char digits[] = "0123456789abcdef";
	char *at = text;

	if (!id->size || build_id_fingerprint(id))
		return otherwise;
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
