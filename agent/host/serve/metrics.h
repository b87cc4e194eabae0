/* A farm's counters in Prometheus's text format. docs/farm.md lists them. */
#ifndef AGENT_HOST_SERVE_METRICS_H
#define AGENT_HOST_SERVE_METRICS_H

#include <stdio.h>

#include "agent/host/serve/farm.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Writes the whole page. The caller checks `to` for write errors. */
void metrics_write(FILE *to, const struct farm *farm);

#endif
