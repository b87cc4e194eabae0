/* The stand-in for a build without the host tools. */
#include "ports/debuginfod/client.h"

image_fetcher *debuginfod_fetcher(void)
{
	return NULL;
}
