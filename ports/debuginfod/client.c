#include "ports/debuginfod/client.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns a descriptor and a path to free, or a negative errno. A size of 0 means hex digits. */
typedef int file_finder(void *client, const unsigned char *id, int size, char **path);

struct library {
	void *(*begin)(void);
	void (*end)(void *client);
	file_finder *find_executable, *find_debuginfo;
};

/* Further requests would wait as long, and fail in the same way. */
static _Atomic bool has_given_up;

static void give_up(const char *reason)
{
	fprintf(stderr, "coretap: warning: DEBUGINFOD_URLS is not used: %s\n", reason);
	has_given_up = true;
}

#define LOOK_UP(name) (*(void **)&library->name = dlsym(handle, "debuginfod_" #name))

static bool load(struct library *library)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);

	if (handle && LOOK_UP(begin) && LOOK_UP(end) && LOOK_UP(find_executable) &&
	    LOOK_UP(find_debuginfo))
		return true;
	give_up(dlerror());
	return false;
}

static bool fetch(const struct build_id *id, bool wants_code, image_visitor *visit, void *context)
{
	char text[2 * BUILD_ID_MAX + 1], *path = NULL;
	struct library library;

	if (has_given_up || !build_id_text(id, text, NULL) || !load(&library))
		return false;

	file_finder *find = wants_code ? library.find_executable : library.find_debuginfo;
	void *client = library.begin();
	int fd = client ? find(client, (const unsigned char *)text, 0, &path) : -ENOMEM;
	bool is_taken = fd >= 0 && visit(context, path);

	if (fd >= 0)
		close(fd);
	else if (fd != -ENOENT && fd != -EFBIG)
		give_up(strerror(-fd));
	free(path);
	if (client)
		library.end(client);
	return is_taken;
}

image_fetcher *debuginfod_fetcher(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	return servers && servers[strspn(servers, " ")] ? fetch : NULL;
}
