#include "agent/samples/merger.h"

#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

struct piece_header {
	uint64_t time, size;
};

struct head {
	FILE *spool;
	struct piece_header next;
};

static int scratch_failure(struct error *error)
{
	return fail(error, "cannot keep samples in a scratch file: %m; set TMPDIR");
}

int merger_add(struct merger *merger, int32_t cpu, uint64_t time, const char *bytes, size_t size,
	       struct error *error)
{
	FILE **spool = &merger->spools[cpu];

	if (!*spool) {
		int fd = file_open_scratch(error);

		if (fd < 0)
			return -1;
		*spool = fdopen(fd, "w+");
		if (!*spool)
			close(fd);
	}
	if (!*spool ||
	    !fwrite(&(struct piece_header){ time, size }, sizeof(struct piece_header), 1, *spool) ||
	    fwrite(bytes, 1, size, *spool) < size)
		return scratch_failure(error);
	return 0;
}

static bool read_header(struct head *head)
{
	return fread(&head->next, sizeof(head->next), 1, head->spool);
}

static int merge(struct head *heads, size_t count, void (*write)(void *, const char *, size_t),
		 void *context)
{
	char bytes[BUFSIZ];

	while (count) {
		struct head *first = heads;

		for (struct head *head = heads + 1; head < heads + count; head++)
			first = head->next.time < first->next.time ? head : first;
		for (size_t size; first->next.size; first->next.size -= size) {
			size = fread(bytes, 1, min_size(sizeof(bytes), first->next.size),
				     first->spool);
			if (!size)
				return -1;
			write(context, bytes, size);
		}
		if (!read_header(first))
			memmove(first, first + 1,
				(size_t)(heads + --count - first) * sizeof(*first));
	}
	return 0;
}

int merger_run(struct merger *merger, void (*write)(void *context, const char *bytes, size_t size),
	       void *context, struct error *error)
{
	struct head *heads = calloc(MAX_CPUS, sizeof(*heads));
	size_t count = 0;
	bool has_failed = !heads;

	for (size_t cpu = 0; cpu < MAX_CPUS && !has_failed; cpu++) {
		heads[count].spool = merger->spools[cpu];
		if (heads[count].spool)
			has_failed = fseek(heads[count].spool, 0, SEEK_SET) ||
				     !read_header(&heads[count++]);
	}
	has_failed = has_failed || merge(heads, count, write, context);
	free(heads);
	return has_failed ? scratch_failure(error) : 0;
}

void merger_fini(struct merger *merger)
{
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (merger->spools[cpu])
			fclose(merger->spools[cpu]);
}
