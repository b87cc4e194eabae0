#include "ports/linux/pacer.h"

#include "decode/base/bytes.h"

#define FIRST_BURST_NS (4 * NS_PER_MS)
#define SHORTEST_BURST_NS (NS_PER_MS / 10)
#define LONGEST_BURST_NS (100 * NS_PER_MS)

/* A burst may cost this much time's budget, and no more can be saved up. */
#define PERIOD_NS (100 * NS_PER_MS)

/*
 * A smaller debt is carried into the next burst. Waking up from a rest runs up a little debt of its
 * own, and resting for that too would never end.
 */
#define SHORTEST_REST_NS (PERIOD_NS / 4)

/* Below this the cost is that of switching, and trace is mostly sync packets. */
#define USEFUL_BYTES (16 * KIB)

/* Leaves room for a busier burst, and for the next to begin while this one is decoded. */
enum { AIMED_FILL_PERCENT = 33, MAX_GROWTH = 4 };

static uint64_t allowance(const struct pacer *pacer, uint64_t wall_ns)
{
	return wall_ns * pacer->percent / 100;
}

static void plan_review(struct pacer *pacer)
{
	pacer->review_ns = pacer->now_ns + NS_PER_SECOND;
	pacer->reviewed_credit_ns = pacer->credit_ns;
}

/* Otherwise tracing would never come on again. */
static void review_debt(struct pacer *pacer)
{
	if (pacer->credit_ns < 0 && pacer->reviewed_credit_ns < 0 &&
	    pacer->credit_ns <= pacer->reviewed_credit_ns) {
		pacer->credit_ns = 0;
		pacer->is_over_budget = true;
	}
	plan_review(pacer);
}

void pacer_init(struct pacer *pacer, unsigned percent, uint64_t now_ns, uint64_t cpu_ns)
{
	*pacer = (struct pacer){ .percent = percent,
				 .now_ns = now_ns,
				 .cpu_ns = cpu_ns,
				 .cpu_at_burst_ns = cpu_ns,
				 .burst_ns = FIRST_BURST_NS };
	pacer->credit_ns = (int64_t)allowance(pacer, PERIOD_NS);
}

void pacer_update(struct pacer *pacer, uint64_t now_ns, uint64_t cpu_ns)
{
	int64_t most = (int64_t)allowance(pacer, PERIOD_NS);

	pacer->credit_ns += (int64_t)allowance(pacer, now_ns - pacer->now_ns) -
			    (int64_t)(cpu_ns - pacer->cpu_ns);
	if (pacer->credit_ns > most || pacer->percent == WHOLE_BUDGET)
		pacer->credit_ns = most;
	pacer->now_ns = now_ns;
	pacer->cpu_ns = cpu_ns;
	if (now_ns >= pacer->review_ns)
		review_debt(pacer);
}

uint64_t pacer_rest_ns(const struct pacer *pacer)
{
	if (pacer->credit_ns > -(int64_t)allowance(pacer, SHORTEST_REST_NS))
		return 0;
	return (uint64_t)-pacer->credit_ns * 100 / pacer->percent;
}

bool pacer_can_afford_burst(const struct pacer *pacer)
{
	return pacer->percent == WHOLE_BUDGET || pacer->credit_ns >= (int64_t)pacer->cost_ns;
}

void pacer_learn(struct pacer *pacer, const struct burst *burst)
{
	uint64_t length = min64(burst->length_ns, NS_PER_SECOND);
	uint64_t next = min64(pacer->burst_ns * MAX_GROWTH, LONGEST_BURST_NS);

	pacer->cost_ns = max64(pacer->cpu_ns - pacer->cpu_at_burst_ns, 1);
	pacer->cpu_at_burst_ns = pacer->cpu_ns;
	if (burst->fill_percent)
		next = min64(next, length * AIMED_FILL_PERCENT / burst->fill_percent);
	if (burst->bytes && pacer->percent != WHOLE_BUDGET)
		next = min64(next, max64(length * allowance(pacer, PERIOD_NS) / pacer->cost_ns,
					 length * USEFUL_BYTES / burst->bytes));
	pacer->burst_ns = max64(next, SHORTEST_BURST_NS);
	plan_review(pacer);
}
