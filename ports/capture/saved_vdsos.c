#include "ports/capture/saved_vdsos.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/bytes.h"

int saved_vdsos_take(struct saved_vdsos *vdsos, const struct record *record, struct error *error)
{
	if (record->size < sizeof(struct vdso_piece))
		return 0;

	bool width = record->body[offsetof(struct vdso_piece, is_64bit)];
	off_t index = record->body[offsetof(struct vdso_piece, index)];
	char *path = vdsos->paths.of_width[width];
	int *fd = &vdsos->fds[width];

	if (!*path) {
		*fd = memfd_create("vdso", MFD_CLOEXEC);
		snprintf(path, sizeof(vdsos->paths.of_width[0]), "/proc/self/fd/%d", *fd);
	}
	if (*fd < 0 || pwrite(*fd, record->body + offsetof(struct vdso_piece, bytes),
			      VDSO_PIECE_SIZE, index * VDSO_PIECE_SIZE) < 0)
		return fail(error, "cannot copy its vdso: %m");
	return 0;
}

void saved_vdsos_fini(struct saved_vdsos *vdsos)
{
	for (size_t i = 0; i < COUNT_OF(vdsos->fds); i++)
		if (*vdsos->paths.of_width[i])
			close(vdsos->fds[i]);
}
