#include "decode/image/kallsyms.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

/* A symbol's size is the distance to the next, so each is added one line late. */
struct pending_symbol {
	uint64_t start;
	enum symbol_origin origin;
	uint32_t name;
};

static void add_pending(struct symbols *symbols, const struct pending_symbol *pending,
			uint64_t next)
{
	if (pending->name)
		symbols_add(symbols, pending->start,
			    next > pending->start ? next - pending->start : 0, pending->origin,
			    pending->name);
}

static void copy_symbols(struct symbols *symbols, FILE *in, FILE *names, uint64_t start,
			 uint64_t size)
{
	struct pending_symbol pending = { 0 };
	uint32_t written = 1;
	char line[1024];

	fputc('\0', names);
	while (fgets(line, sizeof(line), in)) {
		char *rest;
		uint64_t offset = strtoull(line, &rest, 16) - start;

		if (offset >= size || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) ||
		    rest[2] != ' ' || rest[3] == '$')
			continue;

		size_t length = strcspn(rest + 3, " \t\r\n");
		struct pending_symbol symbol = { offset,
						 rest[1] == 't' ? SYMBOL_LOCAL : SYMBOL_GLOBAL,
						 written };

		/* Section markers such as _stext come before the function at their address. */
		if (offset != pending.start)
			add_pending(symbols, &pending, offset);
		pending = symbol;
		fwrite(rest + 3, 1, length, names);
		fputc('\0', names);
		written += (uint32_t)length + 1;
	}
	add_pending(symbols, &pending, 0);
}

int kallsyms_load(struct symbols *symbols, const char *path, uint64_t start, uint64_t size,
		  struct error *error)
{
	int fd = file_open_scratch(error);

	if (fd < 0)
		return -1;

	FILE *in = fopen(path, "re");
	FILE *names = in ? fdopen(dup(fd), "w") : NULL;

	if (names)
		copy_symbols(symbols, in, names, start, size);
	if (!names || fclose(names)) {
		error_set(error, "cannot copy symbols from %s: %s", path, strerror(errno));
		close(fd);
		fd = -1;
	}
	if (in)
		fclose(in);
	return fd;
}
