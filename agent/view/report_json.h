/* A profile as one JSON object. docs/reports.md lists the fields. */
#ifndef AGENT_VIEW_REPORT_JSON_H
#define AGENT_VIEW_REPORT_JSON_H

#include "agent/view/view.h"

/* Writes the lists that `settings` ask for. Fails if memory is short. */
int report_json_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		      struct error *error);

/* The same for one of the profile's incidents alone. */
int report_json_write_incident(FILE *to, const struct profile *profile,
			       const struct incident_row *incident, struct error *error);

#endif
