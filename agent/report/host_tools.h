/*
 * All that the rest of the program asks of agent/host/. A board's build has the stand-ins of
 * agent/absent/host_tools.c instead.
 */
#ifndef AGENT_REPORT_HOST_TOOLS_H
#define AGENT_REPORT_HOST_TOOLS_H

#include "agent/report/format.h"

/* The writer of the formats and views that need the host's libraries. */
struct exporter {
	/*
	 * Returns a consumer that must see the profile's rows, or NULL. `settings` must outlive the
	 * consumer.
	 */
	struct row_consumer *(*start)(const struct report_settings *settings, struct error *error);
	/* Writes the format that the settings name. The caller checks `to` for write errors. */
	int (*write)(struct row_consumer *export, FILE *to, struct profile *profile,
		     struct error *error);
	/* Frees what start() returned. */
	void (*free)(struct row_consumer *export);
};

/* NULL without the host tools. */
extern const struct exporter *const host_exporter;

/*
 * As input_read(), for a recording or an agent. Unless `fd` is -1, the recording is read from that
 * descriptor, which stays the caller's. Functions that the board left unnamed get their names from
 * the host's files.
 */
int host_read_stream(const char *name, int fd, const struct input_settings *settings,
		     struct row_consumer *consumer, struct error *error);

/* The same for one or more files in order, so that those of a rotated recording read as one. */
int host_read_recordings(char *const *paths, size_t count, const struct input_settings *settings,
			 struct row_consumer *consumer, struct error *error);

/* Prints a line to standard output for each library that only the host tools use. */
void host_print_versions(void);

#endif
