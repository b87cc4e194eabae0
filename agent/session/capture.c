/* Kept apart from the rest of the pipeline, which a build without capture files has too. */
#include "ports/capture/capture.h"
#include "agent/session/pipeline.h"

struct source *pipeline_open_capture(const char *path, const struct capture_settings *settings,
				     struct error *error)
{
	struct raw_settings raw = { settings->images.items, settings->registers.items,
				    settings->trace_ids.items };

	return capture_open(path, &raw, error);
}
