/* Captures in files: a perf.data, an Arm snapshot directory or a raw dump, told apart by content.
 */
#ifndef PORTS_CAPTURE_CAPTURE_H
#define PORTS_CAPTURE_CAPTURE_H

#include "ports/source.h"

/* What a raw dump cannot say for itself. The lists end with NULL, and must outlive the source. */
struct raw_settings {
	const char *const *images;    /* FILE or FILE@ADDRESS */
	const char *const *registers; /* NAME=VALUE, or several with commas between */
	const char *const
		*trace_ids; /* ID or CPU=ID, the same; found in the dump if there are none */
};

/* `path` may be "-" for a perf.data on standard input. Returns NULL with the reason. */
struct source *capture_open(const char *path, const struct raw_settings *raw, struct error *error);

/* The three kinds. Each takes over `fd`, even if it fails. `folder` is a --kcore directory, or
 * NULL. */
struct source *perf_data_open(int fd, const char *folder, struct error *error);
struct source *snapshot_open(const char *ini_path, struct error *error);
struct source *raw_dump_open(int fd, const struct raw_settings *settings, struct error *error);

#endif
