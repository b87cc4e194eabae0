/* Puts together the vdsos that a --tee file holds, as files in memory. */
#ifndef PORTS_CAPTURE_SAVED_VDSOS_H
#define PORTS_CAPTURE_SAVED_VDSOS_H

#include "decode/image/search.h"
#include "ports/perf/record.h"

/* All zero is empty. */
struct saved_vdsos {
	struct vdso_paths paths;
	int fds[2]; /* open where there is a path */
};

/* Takes an AUX record with AUX_IS_VDSO. One that is too short is passed over. */
int saved_vdsos_take(struct saved_vdsos *vdsos, const struct record *record, struct error *error);

/* Closes the files, after which their paths open nothing. */
void saved_vdsos_fini(struct saved_vdsos *vdsos);

#endif
