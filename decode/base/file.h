/* Whole reads and writes on descriptors, and scratch files. */
#ifndef DECODE_BASE_FILE_H
#define DECODE_BASE_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "decode/base/error.h"

/* Opens a regular file for reading; never blocks on a FIFO or device. Returns it, or -1. */
int file_open_regular(const char *path, struct error *error);

/* Returns how many bytes it read: fewer than `size` only at the end of the file or on an error. */
size_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Writes all of it. Returns 0, or -1 with errno set. */
int file_write(int fd, const void *bytes, size_t size);

/* Copies until `from` ends. Returns 0, or -1 with errno set. */
int file_copy_rest(int from, int to);

/* Returns a nameless read-write file in $TMPDIR or /tmp, or -1. */
int file_open_scratch(struct error *error);

/*
 * Raises this process's limit on open files as far as it may, and has the kernel's table of them
 * grow now. Once there are threads, growing it blocks every open for an RCU grace period, which
 * does not come while --lossless holds the CPUs.
 */
void file_allow_all_descriptors(void);

/* Reproducible images date their files at zero, but here smaller numbers mean no date. */
enum { EARLIEST_MTIME = 2 };

/* An open file's mtime, in nanoseconds since 1970 and no earlier than that; zero on failure. */
uint64_t file_modified_ns(int fd);

#endif
