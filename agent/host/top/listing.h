/* The text of one of `top`'s pages, the same for a terminal and for a pipe. It is safe to print. */
#ifndef AGENT_HOST_TOP_LISTING_H
#define AGENT_HOST_TOP_LISTING_H

#include "agent/host/top/model.h"
#include "agent/report/filter.h"

enum { LISTING_MAX_LINES = 2000, LISTING_LINE_BYTES = 512, LISTING_SUMMARY_LINES = 2 };

enum page { PAGE_FUNCTIONS, PAGE_FUNCTION, PAGE_PROCESSES, PAGE_CPUS, PAGE_LOSS };

struct query {
	enum page page;
	uint64_t function; /* of PAGE_FUNCTION */
	enum period_kind period;
	struct owner_filter owner;
	bool sorts_by_total;
};

/* From LINE_OF_FUNCTION on, a line can be chosen, and has an id. */
enum line_kind { LINE_OF_TEXT, LINE_OF_HEADING, LINE_OF_FUNCTION, LINE_OF_PROCESS, LINE_OF_CPU };

struct listing_line {
	enum line_kind kind;
	uint64_t id; /* FILTER_ANY for all processes or CPUs */
	char text[LISTING_LINE_BYTES];
};

struct listing {
	char summary[LISTING_SUMMARY_LINES][LISTING_LINE_BYTES];
	bool has_loss;
	struct listing_line *lines; /* the first is a heading; lighter ones are left out */
	size_t count;
	struct top_k sums; /* scratch */
};

/* Call listing_fini() even if it fails. */
int listing_init(struct listing *listing, struct error *error);
void listing_fini(struct listing *listing);

void listing_build(struct listing *listing, const struct model *model, const struct query *query);

#endif
