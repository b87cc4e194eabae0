/*
 * Files by build ID from the servers in DEBUGINFOD_URLS. libdebuginfod does the work and keeps the
 * cache. It brings curl and a TLS library with it, so it is loaded only when a file is missing.
 */
#ifndef PORTS_DEBUGINFOD_CLIENT_H
#define PORTS_DEBUGINFOD_CLIENT_H

#include "decode/image/search.h"

/*
 * Returns NULL if the user has named no server, or the build lacks the host tools. A fetch blocks,
 * and says on standard error, once, if the library or the servers cannot be used.
 */
image_fetcher *debuginfod_fetcher(void);

#endif
