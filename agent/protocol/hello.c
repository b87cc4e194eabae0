#include "agent/protocol/hello.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/protocol/message.h"
#include "decode/base/clock.h"
#include "decode/decoder.h"

#define FEATURES_START "\"features\":["

/* In the order of their bits. */
static const char feature_names[][12] = { "compact", "samples",  "trigger",
					  "hold",    "compact3", "status" };

static void write_features(struct json *json, unsigned features)
{
	json_open(json, "features", '[');
	for (size_t i = 0; i < COUNT_OF(feature_names); i++)
		if (features & 1U << i)
			json_string(json, NULL, feature_names[i]);
	json_close(json, ']');
}

bool hello_lists(const char *line, enum feature feature)
{
	const char *list = strstr(line, FEATURES_START);
	char quoted[32];

	snprintf(quoted, sizeof(quoted), "\"%s\"", feature_names[__builtin_ctz(feature)]);
	return list && memmem(list, strcspn(list, "]"), quoted, strlen(quoted));
}

size_t label_name_length(const char *text)
{
	size_t length = 0;

	while (text[length] == '_' || (length ? isalnum : isalpha)((unsigned char)text[length]))
		length++;
	return length;
}

static int write_labels(struct json *json, const char *const *labels, struct error *error)
{
	char name[64];

	json_open(json, "labels", '{');
	for (; *labels; labels++) {
		size_t length = label_name_length(*labels);

		if (!length || length >= sizeof(name) || (*labels)[length] != '=')
			return fail(error,
				    "--label %s: expected NAME=VALUE, with a name of letters, "
				    "digits and _",
				    *labels);
		snprintf(name, sizeof(name), "%.*s", (int)length, *labels);
		json_string(json, name, *labels + length + 1);
	}
	json_close(json, '}');
	return json->has_overflowed
		       ? fail(error, "the labels are too long; keep them within 600 bytes")
		       : 0;
}

int hello_init(struct hello *hello, const char *source_kind, bool is_live, unsigned features,
	       const char *const *labels, struct error *error)
{
	struct json json = json_start(hello->members, sizeof(hello->members), NULL);
	uint64_t now = clock_ns(CLOCK_REALTIME);
	struct utsname machine = { 0 };
	char session[24];

	uname(&machine);
	snprintf(session, sizeof(session), "%016" PRIx64,
		 hash_mix(hash_mix(0, now), (uint64_t)getpid()));
	json_open_message(&json, "hello");
	json_number(&json, "protocol", PROTOCOL_VERSION);
	json_string(&json, "version", CORETAP_VERSION);
	write_features(&json, features);
	json_string(&json, "opencsd", decoder_opencsd_version());
	json_string(&json, "source", source_kind);
	json_boolean(&json, "live", is_live);
	json_string(&json, "session", session);
	json_string(&json, "host", machine.nodename);
	json_number(&json, "time_ms", now / NS_PER_MS);

	int result = write_labels(&json, labels, error);

	hello->size = json.used;
	hello->features = features;
	return result;
}

size_t hello_write(const struct hello *hello, const struct socket_terms *terms,
		   char line[STREAM_MAX_LINE])
{
	struct json json = json_start(line, STREAM_MAX_LINE, NULL);

	json_raw(&json, hello->members, hello->size);
	if (terms) {
		json_boolean(&json, "auth", terms->needs_token);
		json_boolean(&json, "offers_compact", hello->features & FEATURE_COMPACT);
	}
	message_end(&json);
	return json.used;
}
