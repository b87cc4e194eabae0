/* The zstd stream that `perf record -z` spreads over its compressed records. */
#ifndef PORTS_CAPTURE_INFLATER_H
#define PORTS_CAPTURE_INFLATER_H

#include <stddef.h>
#include <stdint.h>

#include "decode/base/error.h"

struct inflater;

/* Returns NULL with the reason, which may be that this build has no zstd. */
struct inflater *inflater_new(struct error *error);

/* Takes NULL. */
void inflater_free(struct inflater *inflater);

/* The bytes must stay in place until inflater_read() gives 0. */
void inflater_feed(struct inflater *inflater, const uint8_t *bytes, size_t size);

/* Fills `*size` bytes at most, and sets it to how many. */
int inflater_read(struct inflater *inflater, uint8_t *buffer, size_t *size, struct error *error);

#endif
