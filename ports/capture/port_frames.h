/*
 * Frames as they leave a trace port (TPIU). The port puts a full sync word (ff ff ff 7f) between
 * frames and a half one (ff 7f) within them, and a capture of it may begin at any byte.
 */
#ifndef PORTS_CAPTURE_PORT_FRAMES_H
#define PORTS_CAPTURE_PORT_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "decode/base/error.h"

/* Finds the offset of the file's first full sync word. Returns false if it has none. */
bool port_frames_find_sync(int fd, uint64_t *offset);

/*
 * Copies the frames alone to a scratch file, and returns that for the caller to close, or -1.
 * `first_sync` is from port_frames_find_sync(). `*dropped` gets the bytes of incomplete frames.
 */
int port_frames_extract(int fd, uint64_t first_sync, uint64_t *dropped, struct error *error);

#endif
