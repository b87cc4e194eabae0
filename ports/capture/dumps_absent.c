/* Stand-ins for a build without Arm snapshots and raw dumps. */
#include <unistd.h>

#include "ports/capture/capture.h"

static struct source *refuse(struct error *error)
{
	error_set(error, "it is not a perf.data, and this build has CONFIG_PERF_DATA_ONLY");
	return NULL;
}

struct source *snapshot_open(const char *ini_path, const struct raw_settings *raw,
			     struct error *error)
{
	(void)ini_path;
	(void)raw;
	return refuse(error);
}

struct source *raw_dump_open(int fd, const struct raw_settings *raw, struct error *error)
{
	(void)raw;
	close(fd);
	return refuse(error);
}
