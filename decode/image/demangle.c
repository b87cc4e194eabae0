/* With libiberty, whose demanglers hand over their text in pieces, and so can be cut short. */
#include "decode/image/demangle.h"

#include <setjmp.h>
#include <stdio.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>

#include "decode/base/bytes.h"
#include "decode/image/mangled_name.h"
#include "decode/model/row.h"

#define MAX_COST_WITH_PACK 20e6

struct output {
	char text[NAME_MAX_BYTES];
	size_t used;
	jmp_buf when_full;
};

static void append(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	size_t room = sizeof(output->text) - 1 - output->used;

	memcpy(output->text + output->used, piece, min_size(room, size));
	output->used += min_size(room, size);
	if (size >= room)
		longjmp(output->when_full, 1);
}

/* Rust's legacy names are valid C++ ones too, so Rust is tried first. */
static bool run_demanglers(const char *name, struct output *output)
{
	if (setjmp(output->when_full))
		return true;
	output->used = 0;
	if (rust_demangle_callback(name, 0, append, output))
		return true;
	output->used = 0;
	if (mangled_has_pack(name) && mangled_cost(name) > MAX_COST_WITH_PACK)
		return false;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS, append, output);
}

void demangle(char *name, size_t size)
{
	struct output output;

	if ((!strncmp(name, "_Z", 2) || !strncmp(name, "_R", 2)) && run_demanglers(name, &output))
		snprintf(name, size, "%.*s", (int)output.used, output.text);
}
