/*
 * What the views of an incident share: its words, and its functions beside those of a usual call.
 */
#ifndef AGENT_VIEW_INCIDENT_H
#define AGENT_VIEW_INCIDENT_H

#include "agent/view/label.h"

/* For JSON and for people alike. */
extern const char branch_names[BRANCH_KINDS][20];

struct ranked_function {
	const struct incident_function *own;
	uint64_t id;
	double usual; /* its instructions in an average call of the slow function */
};

struct ranking {
	struct ranked_function *functions; /* ranked by what they ran beyond the usual */
	size_t count;
	/*
	 * The outermost call that a usual call does not make, if it took most of the running time.
	 */
	const struct named_function *unusual_call;
	bool knows_usual; /* the profile has call paths of the slow call's function */
};

/* Fails if memory is short; otherwise free() the functions. They point into the incident. */
int incident_rank(struct ranking *ranking, const struct profile *profile,
		  const struct incident_row *incident, struct error *error);

/* Whether the function ran at least twice as much as in a usual call, and enough to matter. */
bool incident_is_unusual(const struct incident_row *incident, const struct ranking *ranking,
			 const struct ranked_function *function);

/* Writes the label of the function with that index, and returns `text`. */
const char *incident_label(char text[LABEL_SIZE], const struct incident_row *incident,
			   uint16_t function);

/* The thread that ended the incident's longest wait, or NULL. */
const struct incident_thread *incident_waker(const struct incident_row *incident);

/* The incident's time away, of all kinds. */
uint64_t incident_away_ns(const struct incident_row *incident);

#endif
