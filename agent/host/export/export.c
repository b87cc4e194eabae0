#include "agent/host/export/export.h"

#include <stdlib.h>

#include "agent/report/host_tools.h"
#include "decode/base/bytes.h"

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct export *export = CONTAINER_OF(consumer, struct export, consumer);

	export->series.consumer.put(&export->series.consumer, row);
}

static void export_free(struct row_consumer *export)
{
	struct export *whole = CONTAINER_OF(export, struct export, consumer);

	binaries_fini(&whole->binaries);
	free(whole);
}

static struct row_consumer *export_new(const struct report_settings *settings, struct error *error)
{
	struct export *export = calloc(1, sizeof(*export));

	if (!export) {
		error_set(error, "out of memory");
		return NULL;
	}
	if (binaries_init(&export->binaries, &settings->input.decode, error)) {
		export_free(&export->consumer);
		return NULL;
	}
	export->consumer.put = put;
	export->settings = settings;
	export->binaries.named_file = settings->image;
	export->binaries.warn = log_warning;
	export->sources.settings = &settings->input.decode;
	window_series_init(&export->series);
	return &export->consumer;
}

static int view_write(struct export *export, struct error *error)
{
	return (report_shows_coverage(export->settings) ? coverage_view_write
							: lines_view_write)(export, error);
}

static int export_write(struct row_consumer *export, FILE *to, struct profile *profile,
			struct error *error)
{
#define WRITER_OF(id, name, writer, traits) writer,
	static export_writer *const writers[] = { FORMAT_TABLE_ROWS(WRITER_OF) };
	struct export *whole = CONTAINER_OF(export, struct export, consumer);

	if (format_has(whole->settings->format, EXTRAPOLATES))
		profile_extrapolate(profile);
	whole->to = to;
	whole->profile = profile;

	int result = writers[whole->settings->format](whole, error);
	struct error note;

	if (source_text_left_out(&whole->sources, &note))
		log_warning(note.text);
	if (*whole->objdump_problem.text)
		log_warning(whole->objdump_problem.text);
	return result;
}

const struct exporter *const host_exporter =
	&(const struct exporter){ export_new, export_write, export_free };

struct debug_info *export_debug_info(struct export *export, uint64_t image)
{
	return binaries_debug_info(&export->binaries, profile_image(export->profile, image));
}

unsigned export_declaration(struct export *export, const struct function_info *function,
			    char path[NAME_MAX_BYTES])
{
	struct source_frame frame;

	*path = '\0';
	if (!debug_info_function(export_debug_info(export, function->image), function->start,
				 &frame))
		return 0;
	snprintf(path, NAME_MAX_BYTES, "%s", frame.file);
	return frame.line;
}

bool export_wants_image(const struct export *export, const struct image_info *image)
{
	const char *wanted = export->settings->image, *slash = strrchr(image->path, '/');

	return !wanted || !strcmp(wanted, image->path) || (slash && !strcmp(wanted, slash + 1)) ||
	       binary_has_build_id(wanted, &image->build_id);
}

int export_choose_image(const struct export *export, uint64_t *image, struct error *error)
{
	const struct top_k_row *hottest = NULL;

	top_k_for_each(row, &export->profile->tables[PROFILE_IMAGES])
		if (row->weight > (hottest ? hottest->weight : 0) &&
		    export_wants_image(export, image_info_of(row)))
			hottest = row;
	if (!hottest)
		return fail(error,
			    "no code ran in %s; \"coretap report --format json\" lists the images",
			    export->settings->image ? export->settings->image : "any image");
	*image = entry_id(hottest);
	return 0;
}

struct cost export_remainder(const struct profile *profile)
{
	struct cost left = profile->cost;

	top_k_for_each(row, &profile->tables[PROFILE_CALLS]) {
		cost_take(&left, entry_cost(row));
	}
	return left;
}
