#include "tests/board/guest/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tests/board/model/csmodel.h"
#include "tests/generator/encoder.h"
#include "tests/generator/formatter.h"

enum { CONFIGR_CONTEXT_ID = 1 << 6, VICTLR_STARTED = 1 << 9, VICTLR_EXCLUDES_EL0 = 1 << 20 };
enum { INSTRUCTION_SIZE = 4, RETRY_US = 500 };

static int model = -1;

void tracer_open(void)
{
	model = open("/dev/csmodel", O_RDWR | O_CLOEXEC);
	if (model < 0)
		gen_die("/dev/csmodel: %s", strerror(errno));
}

static bool is_visible(const struct csmodel_tracer *tracer, const struct activity *activity)
{
	bool is_in_range = !tracer->viiectlr;

	for (unsigned i = 0; i < CSMODEL_RANGES; i++)
		is_in_range |= (tracer->viiectlr >> i & 1) &&
			       activity->address >= tracer->comparators[2 * i] &&
			       activity->address < tracer->comparators[2 * i + 1];
	return is_in_range && (tracer->victlr & VICTLR_STARTED) &&
	       !(tracer->victlr & VICTLR_EXCLUDES_EL0 << activity->exception_level);
}

static void encode(struct gen_encoder *encoder, const struct activity *activity)
{
	struct gen_place first = { activity->address, GEN_A64, activity->exception_level,
				   (uint32_t)gettid() };
	struct gen_place after = first;

	after.address += activity->length * INSTRUCTION_SIZE;
	gen_encode_start(encoder, &first);
	for (unsigned left = activity->turns; left--;)
		gen_encode_waypoint(encoder, GEN_CONDITIONAL, left, &after, left ? &first : &after);
	gen_encode_exception(encoder, GEN_EXCEPTION_IRQ, &after, NULL);
	gen_encode_disable(encoder);
}

static bool send_trace(const struct csmodel_tracer *tracer, const struct activity *activity,
		       unsigned count)
{
	struct gen_encoder encoder = { .options.thread_id = tracer->configr & CONFIGR_CONTEXT_ID
								    ? GEN_TID_IN_CONTEXT_ID
								    : GEN_TID_NOT_TRACED };
	struct gen_formatter formatter = { 0 };

	encode(&encoder, activity);
	while (count--) {
		gen_formatter_put(&formatter, (uint8_t)tracer->trace_id, encoder.out.data,
				  encoder.out.size);
		gen_formatter_flush(&formatter);
	}

	bool is_sent = write(model, formatter.out.data, formatter.out.size) > 0;

	if (!is_sent && errno != EAGAIN)
		gen_die("/dev/csmodel: %s", strerror(errno));
	gen_bytes_fini(&encoder.out);
	gen_bytes_fini(&formatter.out);
	return is_sent;
}

void tracer_emit(const struct activity *activity, unsigned count)
{
	struct csmodel_tracer tracer;

	while (read(model, &tracer, sizeof(tracer)) < 0 ||
	       (is_visible(&tracer, activity) && !send_trace(&tracer, activity, count)))
		usleep(RETRY_US);
}
