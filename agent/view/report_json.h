/* A profile as one JSON object. docs/reports.md lists the fields. */
#ifndef AGENT_VIEW_REPORT_JSON_H
#define AGENT_VIEW_REPORT_JSON_H

#include "agent/view/view.h"

int report_json_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		      struct error *error);

#endif
