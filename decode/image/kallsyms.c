#include "decode/image/kallsyms.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

enum { LINE_BYTES = 1024 };

/* The copy has one of these for each symbol, followed by the name and its NUL. */
struct entry {
	uint64_t address;
	uint32_t origin, name_bytes;
};

/* A line is "ADDRESS TYPE NAME". Modules' lines come last, and end with "\t[MODULE]". */
static void copy_text_symbols(struct kallsyms *kallsyms, FILE *in)
{
	char line[LINE_BYTES];
	bool has_met_module = false;

	kallsyms->modules_at = 0;
	while (fgets(line, sizeof(line), in)) {
		char *rest = strchr(line, ' ');

		if (!rest || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ' ||
		    rest[3] == '$')
			continue;

		char *name = rest + 3, *end = name + strcspn(name, " \t\r\n");
		struct entry entry = { strtoull(line, NULL, 16),
				       rest[1] == 't' ? SYMBOL_LOCAL : SYMBOL_GLOBAL,
				       (uint32_t)(end - name) + 1 };

		has_met_module |= *end && end[1] == '[';
		*end = '\0';
		/* These mark a section, and may follow the function that is at their address. */
		if (strstr(name, "_text_start") || strstr(name, "_text_end"))
			continue;
		fwrite(&entry, sizeof(entry), 1, kallsyms->copy);
		fwrite(name, entry.name_bytes, 1, kallsyms->copy);
		if (!has_met_module)
			kallsyms->modules_at += (uint32_t)sizeof(entry) + entry.name_bytes;
	}
}

static int make_copy(struct kallsyms *kallsyms, struct error *error)
{
	int fd = file_open_scratch(error), result = 0;

	if (fd < 0)
		return -1;

	FILE *in = fopen(kallsyms->path, "re");

	kallsyms->copy = in ? fdopen(fd, "w+") : NULL;
	if (kallsyms->copy)
		copy_text_symbols(kallsyms, in);
	if (!kallsyms->copy || fflush(kallsyms->copy) || ferror(kallsyms->copy)) {
		result = fail(error, "cannot copy symbols from %s: %m", kallsyms->path);
		if (!kallsyms->copy)
			close(fd);
		kallsyms_forget(kallsyms);
	}
	if (in)
		fclose(in);
	return result;
}

/* A symbol's size is the distance to the next, so each is added one entry late. */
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

int kallsyms_load(struct kallsyms *kallsyms, struct symbols *symbols, bool is_module,
		  uint64_t start, uint64_t size, struct error *error)
{
	struct pending_symbol pending = { 0 };
	struct entry entry;
	char name[LINE_BYTES];

	if (!kallsyms->copy && make_copy(kallsyms, error))
		return -1;

	uint32_t at = is_module ? kallsyms->modules_at : 0;

	fseeko(kallsyms->copy, at, SEEK_SET);
	while (fread(&entry, sizeof(entry), 1, kallsyms->copy) &&
	       fread(name, min_size(entry.name_bytes, sizeof(name)), 1, kallsyms->copy)) {
		struct pending_symbol symbol = { entry.address - start, entry.origin,
						 at + (uint32_t)sizeof(entry) };

		at = symbol.name + entry.name_bytes;
		if (symbol.start >= size)
			continue;
		/* Section markers such as _stext come before the function at their address. */
		if (symbol.start != pending.start)
			add_pending(symbols, &pending, symbol.start);
		pending = symbol;
	}
	add_pending(symbols, &pending, 0);

	int fd = fcntl(fileno(kallsyms->copy), F_DUPFD_CLOEXEC, 0);

	return fd >= 0 ? fd : fail(error, "cannot keep the kernel's names: %m");
}

void kallsyms_forget(struct kallsyms *kallsyms)
{
	if (kallsyms->copy)
		fclose(kallsyms->copy);
	kallsyms->copy = NULL;
}
