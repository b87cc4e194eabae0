/*
 * Decides when tracing is on, and for how long. A burst is sized to fit the sink and a fraction of
 * the CPU budget; the next begins once the time that has passed has paid for the last.
 */
#ifndef PORTS_LINUX_PACER_H
#define PORTS_LINUX_PACER_H

#include <stdbool.h>
#include <stdint.h>

enum { WHOLE_BUDGET = 100 }; /* in percent; means no limit */

struct pacer {
	unsigned percent;
	int64_t credit_ns;       /* CPU time that may be spent at once; negative while in debt */
	uint64_t now_ns, cpu_ns; /* at the last update */
	uint64_t burst_ns;       /* how long the next should last */
	uint64_t cost_ns;        /* of the last */
	uint64_t cpu_at_burst_ns;
	uint64_t review_ns; /* when to check that resting repays the debt */
	int64_t reviewed_credit_ns;
	bool is_over_budget; /* idling alone costs more than the budget, so a debt was written off
			      */
};

/* What one burst gave. */
struct burst {
	uint64_t length_ns;
	uint64_t bytes;
	unsigned fill_percent; /* of the fullest buffer */
};

/* The clocks are wall time, and the CPU time of the whole agent. */
void pacer_init(struct pacer *pacer, unsigned percent, uint64_t now_ns, uint64_t cpu_ns);

/* Credits the time that has passed, and charges the CPU time spent. Neither clock may go back. */
void pacer_update(struct pacer *pacer, uint64_t now_ns, uint64_t cpu_ns);

/* How long tracing must stay off; zero if it may be on, as it may with a small debt. */
uint64_t pacer_rest_ns(const struct pacer *pacer);

/* Whether decoding another burst like the last would leave no debt. */
bool pacer_can_afford_burst(const struct pacer *pacer);

/* Sizes the next burst. Call it after decoding one, and after an update. */
void pacer_learn(struct pacer *pacer, const struct burst *burst);

#endif
