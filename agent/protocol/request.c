#include "agent/protocol/request.h"

#include <strings.h>

#include "agent/protocol/protocol.h"
#include "decode/base/bytes.h"
#include "decode/base/utf8.h"
#include "ports/text/number.h"
#include "ports/text/text_file.h"

static const char words[][12] = {
	[REQUEST_NONE] = "",         [REQUEST_AUTH] = "auth",         [REQUEST_SUMMARY] = "summary",
	[REQUEST_DETAIL] = "detail", [REQUEST_LOSSLESS] = "lossless", [REQUEST_COMPACT] = "compact",
	[REQUEST_RESUME] = "resume", [REQUEST_SAMPLES] = "samples",   [REQUEST_MARK] = "mark",
	[REQUEST_UNMARK] = "unmark", [REQUEST_HOLD] = "hold",         [REQUEST_TRIGGER] = "trigger",
};

int request_check_label(const char *label, struct error *error)
{
	if (!*label || strlen(label) > MARK_MAX_BYTES)
		return fail(error, "a label must have 1 to %d bytes", MARK_MAX_BYTES);
	while (*label)
		if (utf8_is_control(utf8_next(&label)))
			return fail(error, "a label may not have control characters in it");
	return 0;
}

static int check_argument(struct request *request, struct error *error)
{
	bool is_number = parse_number(request->text, &request->number);

	switch (request->type) {
	case REQUEST_AUTH:
		return 0;
	case REQUEST_MARK:
	case REQUEST_HOLD:
		return request_check_label(request->text, error);
	case REQUEST_COMPACT:
		return is_number || !*request->text
			       ? 0
			       : fail(error, "compact takes only the number of a version");
	case REQUEST_UNMARK:
		if (*request->text && (!is_number || request->number > UINT8_MAX))
			return fail(error,
				    "unmark takes no argument but an exit status, from 0 to 255");
		return 0;
	case REQUEST_RESUME:
		return is_number && request->number ? 0
						    : fail(error, "resume needs a window's number");
	case REQUEST_SAMPLES:
		if (!is_number || request->number > UINT32_MAX ||
		    (request->number && request->number < SAMPLE_MIN_PERIOD))
			return fail(error,
				    "samples needs a period of at least %d instructions, or 0",
				    SAMPLE_MIN_PERIOD);
		return 0;
	default:
		return *request->text ? fail(error, "%s takes no argument", words[request->type])
				      : 0;
	}
}

int request_parse(struct request *request, char *line, struct error *error)
{
	char *rest = text_trim(line);
	const char *word = strsep(&rest, " \t");

	for (size_t type = 0; type < COUNT_OF(words); type++) {
		if (!strcasecmp(word, words[type])) {
			*request = (struct request){ (enum request_type)type,
						     rest ? text_trim(rest) : "", 0 };
			return check_argument(request, error);
		}
	}
	return fail(error, "unknown command; there are auth, summary, detail, lossless, compact, "
			   "resume, samples, mark, unmark, hold and trigger");
}
