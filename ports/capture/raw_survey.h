/* Works out what a raw dump holds, so that the user need not say. */
#ifndef PORTS_CAPTURE_RAW_SURVEY_H
#define PORTS_CAPTURE_RAW_SURVEY_H

#include "decode/demux/deformatter.h"

struct raw_survey {
	bool is_formatted;
	bool has_sync;          /* anywhere */
	bool has_id[TRACE_IDS]; /* with a sync packet among its bytes */
	uint64_t size;
};

/* Reads the whole file once. `sync_zeros` is how many zeros start the protocol's sync packet. */
int raw_survey(struct raw_survey *survey, int fd, unsigned sync_zeros);

#endif
