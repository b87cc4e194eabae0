/* Captures in files: a perf.data, an Arm snapshot or a raw dump, told apart by content. */
#ifndef PORTS_CAPTURE_CAPTURE_H
#define PORTS_CAPTURE_CAPTURE_H

#include "ports/capture/raw_settings.h"
#include "ports/source.h"

/*
 * `path` may be "-" for a perf.data on standard input. Returns a source for source_free(), or NULL
 * with the reason. So do the three below, which open one kind each. All copy `raw`.
 */
struct source *capture_open(const char *path, const struct raw_settings *raw, struct error *error);

/* Takes over `fd`, even if it fails. `folder` is a --kcore directory, or NULL. */
struct source *perf_data_open(int fd, const char *folder, const struct raw_settings *raw,
			      struct error *error);

/* `ini_path` is that of its snapshot.ini. */
struct source *snapshot_open(const char *ini_path, const struct raw_settings *raw,
			     struct error *error);

/* Takes over `fd`, even if it fails. It reads the whole file, to find what is in it. */
struct source *raw_dump_open(int fd, const struct raw_settings *raw, struct error *error);

#endif
