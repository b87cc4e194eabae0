#include "agent/host/serve/mhd.h"

#include <dlfcn.h>
#include <stdbool.h>

struct mhd mhd;

#define LOOK_UP(name) has_all = has_all && (*(void **)&mhd.name = dlsym(library, "MHD_" #name))

int mhd_load(struct error *error)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
	bool has_all = library;

	MHD_FUNCTIONS(LOOK_UP);
	return has_all ? 0 : fail(error, "serve needs libmicrohttpd: %s", dlerror());
}
