/* File names in snapshots, which are often written on Windows. */
#ifndef PORTS_CAPTURE_SNAPSHOT_PATH_H
#define PORTS_CAPTURE_SNAPSHOT_PATH_H

#include <limits.h>
#include <stdbool.h>

/*
 * Joins `name` to `folder`, taking either separator and, failing an exact match, any letter case.
 * Returns whether the file exists; `path` is filled either way.
 */
bool snapshot_path(char path[PATH_MAX], const char *folder, const char *name);

#endif
