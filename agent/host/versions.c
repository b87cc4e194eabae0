#include <curses.h>
#include <elfutils/libdwfl.h>
#include <json-c/json.h>
#include <zlib.h>

#include "agent/report/host_tools.h"

void host_print_versions(void)
{
	printf("libdw %s\njson-c %s\nzlib %s\n%s\n", dwfl_version(NULL), json_c_version(),
	       zlibVersion(), curses_version());
}
