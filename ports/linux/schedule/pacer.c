#include "ports/linux/schedule/pacer.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

#define SHORTEST_BURST_NS UINT64_C(20000)
#define LONGEST_BURST_NS (50 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_SECOND
#define SPARSE_PERIOD_NS (40 * NS_PER_MS)
#define GRACE_NS NS_PER_MS

/* Amounts of credit, each as the time for which the budget gives that much. */
#define LOAN_NS NS_PER_SECOND         /* a run begins with it, and can save no more */
#define RESERVE_NS (250 * NS_PER_MS)  /* is not for tracing everything, but for what follows */
#define SURPRISE_NS (200 * NS_PER_MS) /* a stretch may overspend by this */

/* The loan is paid back between these ages of the run. */
#define REPAY_FROM_NS NS_PER_SECOND
#define REPAY_BY_NS (5 * NS_PER_SECOND)

/* What the agent spends before this age, as on symbols, says nothing of what it will need later. */
#define STARTING_NS (500 * NS_PER_MS)

/* Savings are spent over this time. */
#define SPENDING_NS (2 * NS_PER_SECOND)

/*
 * Any of the first sampled stretches may be the run's last, and needs bursts enough to stand alone.
 * So these are short, and each gets as much as the reserve beside its income. A guess at the
 * cost of decoding will do only for the first.
 */
static const uint64_t ramp_ns[] = { 25 * NS_PER_MS, 125 * NS_PER_MS };

/* How much tracing says how dense the trace is just now. */
#define RECENT_NS (20 * NS_PER_MS)

/* First guesses, and for how many bytes and bursts each counts beside what is then measured. */
enum { GUESSED_NS_PER_BYTE = 90, GUESSED_BYTES = 1 << 16, REMEMBERED_BYTES = 1 << 20 };
enum { MEASURED_BYTES = 2 * GUESSED_BYTES }; /* enough to go by */
enum { GUESSED_NS_PER_BURST = 100000, GUESSED_BURSTS = 4, REMEMBERED_BURSTS = 128 };

/*
 * A crash while the tracer is being switched has no last branches. So with a flight recorder, a
 * period is at least this many times the switching.
 */
enum { RECORDER_PERIODS = 50 };

enum { AIMED_FILL_PERCENT = 33, SLOTS = 1024 };

static int64_t allowance(const struct pacer *pacer, uint64_t wall_ns)
{
	return (int64_t)(wall_ns * pacer->settings.percent / 100);
}

static bool is_budgeted(const struct pacer *pacer)
{
	return pacer->settings.percent != WHOLE_BUDGET;
}

static bool has_recorder(const struct pacer *pacer)
{
	return pacer->settings.longest_ns;
}

static double value_of(struct running_ratio ratio)
{
	return ratio.amount / ratio.base;
}

/* Keeps the base to `memory`, by fading what came before. */
static void ratio_add(struct running_ratio *ratio, uint64_t amount, uint64_t base, uint64_t memory)
{
	double room = (double)(memory - min64(memory, base));
	double kept = room < ratio->base ? room / ratio->base : 1;

	*ratio = (struct running_ratio){ ratio->amount * kept + (double)amount,
					 ratio->base * kept + (double)base };
}

static uint64_t least_burst_ns(const struct pacer *pacer)
{
	return pacer->settings.has_turns ? pacer->settings.safe_ns : SHORTEST_BURST_NS;
}

/* Real code makes a quarter of the fastest trace, or less. */
uint64_t pacer_usual_ns(const struct pacer *pacer)
{
	return min64(max64(4 * pacer->settings.safe_ns, least_burst_ns(pacer)), LONGEST_BURST_NS);
}

uint64_t pacer_backlog_ns(const struct pacer *pacer)
{
	uint64_t bytes = pacer->captured_bytes - min64(pacer->captured_bytes, pacer->decoded_bytes);

	return (uint64_t)((double)bytes * value_of(pacer->byte_cost));
}

static int64_t spare_ns(const struct pacer *pacer)
{
	return pacer->credit_ns - (int64_t)pacer_backlog_ns(pacer);
}

/* What the budget has given from the start of the run until `now_ns`, apart from the loan. */
static int64_t income_until(const struct pacer *pacer, uint64_t now_ns)
{
	uint64_t age = now_ns - pacer->began_ns;
	uint64_t repaying = min64(max64(age, REPAY_FROM_NS), REPAY_BY_NS) - REPAY_FROM_NS;

	return allowance(pacer, age - repaying / ((REPAY_BY_NS - REPAY_FROM_NS) / LOAN_NS));
}

static void pass_time(struct pacer *pacer, uint64_t now_ns)
{
	pacer->credit_ns += income_until(pacer, now_ns) - income_until(pacer, pacer->now_ns);
	pacer->overhead.base += (double)(now_ns - pacer->now_ns);
	pacer->now_ns = now_ns;
}

void pacer_charge(struct pacer *pacer, uint64_t now_ns, uint64_t cpu_ns, uint64_t decoding_ns,
		  uint64_t bytes)
{
	uint64_t spent = cpu_ns - pacer->cpu_ns;
	uint64_t usual = max64((uint64_t)value_of(pacer->byte_cost), GUESSED_NS_PER_BYTE);

	pass_time(pacer, now_ns);
	pacer->credit_ns -= (int64_t)spent - (int64_t)pacer->switched_ns;
	if (pacer->credit_ns > allowance(pacer, LOAN_NS))
		pacer->credit_ns = allowance(pacer, LOAN_NS);
	decoding_ns = bytes ? decoding_ns : 0;
	/* Far more than the bytes should take is a cost that comes once, as of reading symbols. */
	ratio_add(&pacer->byte_cost, min64(decoding_ns, 4 * usual * bytes), bytes,
		  REMEMBERED_BYTES);
	if (now_ns - pacer->began_ns >= STARTING_NS)
		ratio_add(&pacer->overhead, spent - min64(spent, decoding_ns + pacer->switched_ns),
			  0, SPENDING_NS);
	pacer->decoded_bytes += bytes;
	pacer->cpu_ns = cpu_ns;
	pacer->switched_ns = 0;
}

static void add_work(struct pacer_work *sum, struct pacer_work part)
{
	sum->traced_ns += part.traced_ns;
	sum->bytes += part.bytes;
	sum->switching_ns += part.switching_ns;
}

void pacer_count(struct pacer *pacer, uint64_t now_ns, struct pacer_work work)
{
	struct pacer_work *recent = &pacer->recent;

	pass_time(pacer, now_ns);
	pacer->credit_ns -= (int64_t)work.switching_ns;
	pacer->switched_ns += work.switching_ns;
	pacer->captured_bytes += work.bytes;
	pacer->grace_ns -= min64(pacer->grace_ns, work.ran_ns);
	if (recent->traced_ns > RECENT_NS)
		*recent = (struct pacer_work){ recent->traced_ns / 2, recent->bytes / 2,
					       .switching_ns = recent->switching_ns / 2 };
	add_work(recent, work);
	add_work(&pacer->stretch, work);
	if (!pacer->is_whole && work.switching_ns)
		ratio_add(&pacer->burst_cost, work.switching_ns, 1, REMEMBERED_BURSTS);
}

static uint64_t random_part(struct pacer *pacer, uint64_t ns)
{
	return ns * ((unsigned)rand_r(&pacer->random) % SLOTS) / SLOTS;
}

/* Periods that have passed without their burst are not made up for. */
static void place_burst(struct pacer *pacer)
{
	uint64_t start = pacer->period_end_ns + pacer->period_ns < pacer->now_ns
				 ? pacer->now_ns
				 : pacer->period_end_ns;

	pacer->due_ns = start + random_part(pacer, pacer->period_ns);
	pacer->period_end_ns = start + pacer->period_ns;
}

void pacer_leave_gap(struct pacer *pacer, uint64_t now_ns)
{
	if (!pacer->is_whole && pacer->due_ns <= now_ns)
		pacer->due_ns = now_ns + random_part(pacer, pacer->period_ns);
}

/* In a sample, bursts never grow, since a quiet spell says nothing of what comes after it. */
void pacer_end_burst(struct pacer *pacer, uint64_t length_ns, unsigned fill_percent)
{
	uint64_t longest = pacer->longest_ns * (pacer->is_whole ? 2 : 1);

	if (fill_percent)
		longest = min64(longest, length_ns * AIMED_FILL_PERCENT / fill_percent);
	pacer->longest_ns = max64(min64(longest, LONGEST_BURST_NS), least_burst_ns(pacer));
	if (!pacer->is_whole)
		place_burst(pacer);
}

uint64_t pacer_burst_ns(const struct pacer *pacer)
{
	return pacer->is_whole ? pacer->longest_ns : min64(pacer->burst_ns, pacer->longest_ns);
}

uint64_t pacer_overdue_ns(const struct pacer *pacer, uint64_t since_ns, uint64_t now_ns)
{
	if (pacer->is_whole || now_ns < pacer->due_ns + 2 * pacer->period_ns)
		return 0;
	return now_ns - min64(now_ns, max64(since_ns, pacer->due_ns));
}

/* The part of a core that tracing may take from now on. It may be negative. */
static double means(const struct pacer *pacer)
{
	uint64_t age = pacer->now_ns - pacer->began_ns;
	int64_t income = income_until(pacer, pacer->now_ns + NS_PER_SECOND) -
			 income_until(pacer, pacer->now_ns);
	uint64_t over = spare_ns(pacer) > 0
				? SPENDING_NS
				: max64(REPAY_BY_NS - min64(age, REPAY_BY_NS), NS_PER_SECOND);

	double rate = (double)income / NS_PER_SECOND;
	double balance = (double)spare_ns(pacer) / (double)over - value_of(pacer->overhead);

	/*
	 * A small debt from the start is paid back with the loan. A large one needs all the time.
	 */
	return age < REPAY_FROM_NS && balance < 0 && spare_ns(pacer) > -allowance(pacer, LOAN_NS)
		       ? rate
		       : rate + balance;
}

static double density_of(struct pacer_work work)
{
	return (double)work.bytes / (double)max64(work.traced_ns, 1);
}

/* Looking at the sink in time costs about a quarter of what a burst does. */
static bool affords_everything(const struct pacer *pacer, struct pacer_work work)
{
	double watching = pacer->is_whole
				  ? (double)work.switching_ns / (double)max64(work.traced_ns, 1)
				  : value_of(pacer->burst_cost) / 4 / (double)pacer_usual_ns(pacer);

	return density_of(work) * value_of(pacer->byte_cost) + watching <= means(pacer);
}

static void set_floor(struct pacer *pacer)
{
	int64_t spare = spare_ns(pacer), reserve = allowance(pacer, RESERVE_NS);
	int64_t lowered =
		(spare < 0 ? spare : 0) - allowance(pacer, pacer->is_whole ? SURPRISE_NS : LOAN_NS);

	pacer->floor_ns = pacer->is_whole && spare > reserve ? reserve : lowered;
}

static void trace_everything(struct pacer *pacer)
{
	/* A quiet spell may have stretched the bursts, long ago. */
	if (!pacer->is_whole)
		pacer->longest_ns = min64(pacer->longest_ns, pacer_usual_ns(pacer));
	pacer->is_whole = true;
	pacer->due_ns = pacer->now_ns;
	set_floor(pacer);
}

/*
 * Many short bursts see more of a run than a few long ones, until switching takes most of the
 * budget. So a burst is as long as makes its decoding cost what its switching does.
 */
static void set_rate(struct pacer *pacer, double density, double part_of_core)
{
	double switching = value_of(pacer->burst_cost);
	double decoding = density * value_of(pacer->byte_cost);
	uint64_t usual = pacer_usual_ns(pacer);
	uint64_t shortest = pacer->settings.shortest_ns;
	/*
	 * In a small sink, a burst that has its stack samples is worth some risk of wrapping. A
	 * turn is as long as the sink has been seen to allow, since the switching around it varies.
	 */
	uint64_t worthwhile = pacer->settings.has_turns ? shortest : min64(shortest, usual * 3 / 2);
	uint64_t longest = min64(pacer->longest_ns, max64(usual, worthwhile));

	if (has_recorder(pacer))
		longest = min64(longest, max64(pacer->settings.longest_ns, shortest));

	uint64_t balanced =
		switching < decoding * (double)longest ? (uint64_t)(switching / decoding) : longest;

	/* The shortest burst is only a wish, for which bursts must not become too few. */
	double affordable = part_of_core * SPARSE_PERIOD_NS;

	if (affordable < decoding * (double)shortest)
		shortest = max64((uint64_t)(affordable / decoding),
				 min64(shortest, 2 * SHORTEST_BURST_NS));
	pacer->burst_ns = min64(max64(balanced, shortest), longest);

	double cost = switching + decoding * (double)pacer->burst_ns;

	pacer->period_ns = cost < part_of_core * LONGEST_PERIOD_NS ? (uint64_t)(cost / part_of_core)
								   : LONGEST_PERIOD_NS;
	/* Bursts that often ran into each other would not be placed at random. */
	pacer->period_ns = max64(pacer->period_ns, 2 * (pacer->burst_ns + (uint64_t)switching));
	if (has_recorder(pacer))
		pacer->period_ns = max64(pacer->period_ns, RECORDER_PERIODS * (uint64_t)switching);
}

/* Whether the decoder has trace enough to measure its cost by, but has not got so far. */
static bool is_cost_due(const struct pacer *pacer)
{
	return pacer->decoded_bytes < MEASURED_BYTES &&
	       pacer->captured_bytes >= pacer->decoded_bytes + MEASURED_BYTES;
}

static void climb_ramp(struct pacer *pacer)
{
	bool is_guess = pacer->ramp && pacer->decoded_bytes < MEASURED_BYTES;

	pacer->awaits_cost = pacer->ramp && is_cost_due(pacer);
	if (pacer->awaits_cost) {
		pacer->lasting_ns = UINT64_MAX;
		return;
	}
	pacer->lasting_ns = pacer->ramp < COUNT_OF(ramp_ns) ? ramp_ns[pacer->ramp++] : UINT64_MAX;
	if (!is_guess)
		pacer->part_of_core +=
			(double)allowance(pacer, RESERVE_NS) / (double)pacer->lasting_ns;
}

static void sample(struct pacer *pacer, struct pacer_work work)
{
	/* However deep the debt, some bursts go on, or nothing would stand for this time. */
	double least = pacer->settings.percent / 100.0 / 8, part_of_core = means(pacer);
	double density = density_of(work);

	if (!pacer->is_whole && work.traced_ns)
		pacer->sampled_density = density;
	pacer->is_whole = false;
	pacer->longest_ns = max64(pacer->longest_ns, least_burst_ns(pacer));
	pacer->part_of_core = part_of_core > least ? part_of_core : least;
	pacer->planned_ns = pacer->now_ns;
	climb_ramp(pacer);
	set_rate(pacer, density > pacer->sampled_density ? density : pacer->sampled_density,
		 pacer->part_of_core);
	set_floor(pacer);
	pacer->ceiling_ns = spare_ns(pacer) < 0 ? allowance(pacer, LOAN_NS / 2) : INT64_MAX;
	pacer->period_end_ns = pacer->now_ns;
	place_burst(pacer);
}

static void forget_stretch(struct pacer *pacer)
{
	pacer->stretch = (struct pacer_work){ 0 };
	if (!pacer->is_whole)
		pacer->recent = pacer->stretch;
}

void pacer_init(struct pacer *pacer, const struct pacer_settings *settings, uint64_t now_ns,
		uint64_t cpu_ns)
{
	*pacer = (struct pacer){
		.settings = *settings,
		.began_ns = now_ns,
		.now_ns = now_ns,
		.cpu_ns = cpu_ns,
		.byte_cost = { GUESSED_NS_PER_BYTE * GUESSED_BYTES, GUESSED_BYTES },
		.burst_cost = { GUESSED_NS_PER_BURST * GUESSED_BURSTS, GUESSED_BURSTS },
		.overhead.base = NS_PER_SECOND,
		.longest_ns = LONGEST_BURST_NS,
		.random = (unsigned)now_ns,
	};
	pacer->byte_cost.amount *= settings->dearness ? settings->dearness : 1;
	pacer->credit_ns = allowance(pacer, LOAN_NS);
	pacer_begin_test(pacer);
}

void pacer_begin_test(struct pacer *pacer)
{
	if (pacer->only_samples) {
		pacer_begin_stretch(pacer);
		pacer->due_ns = pacer->now_ns;
		return;
	}
	pacer->grace_ns = GRACE_NS;
	pacer->stretch = pacer->recent = (struct pacer_work){ 0 };
	trace_everything(pacer);
	if (spare_ns(pacer) < allowance(pacer, RESERVE_NS))
		pacer->floor_ns = allowance(pacer, RESERVE_NS);
}

void pacer_fall_behind(struct pacer *pacer)
{
	sample(pacer, pacer->recent);
	forget_stretch(pacer);
}

bool pacer_is_large(const struct pacer *pacer, uint64_t bytes)
{
	return is_budgeted(pacer) &&
	       (double)bytes * value_of(pacer->byte_cost) > (double)allowance(pacer, SURPRISE_NS);
}

uint64_t pacer_affordable_bytes(const struct pacer *pacer)
{
	int64_t spare = spare_ns(pacer) - pacer->floor_ns;

	if (!is_budgeted(pacer) || pacer->grace_ns)
		return UINT32_MAX;
	return spare > 0 ? (uint64_t)((double)spare / (value_of(pacer->byte_cost) + 1)) : 0;
}

bool pacer_is_short(const struct pacer *pacer)
{
	return is_budgeted(pacer) && spare_ns(pacer) < pacer->floor_ns;
}

static bool has_outlived_plan(const struct pacer *pacer)
{
	uint64_t age = pacer->now_ns - pacer->planned_ns;
	double spent = (double)pacer->stretch.switching_ns +
		       (double)pacer->stretch.bytes * value_of(pacer->byte_cost);

	return age >= pacer->lasting_ns || (pacer->awaits_cost && !is_cost_due(pacer)) ||
	       spare_ns(pacer) >= pacer->ceiling_ns ||
	       spent > pacer->part_of_core * (double)age +
			       (double)allowance(pacer, SURPRISE_NS) *
				       (pacer->lasting_ns == UINT64_MAX ? 1 : 4);
}

bool pacer_review(struct pacer *pacer)
{
	if (!is_budgeted(pacer) || (pacer->is_whole && pacer->grace_ns))
		return false;
	if (!pacer_is_short(pacer) && (pacer->is_whole || !has_outlived_plan(pacer)))
		return false;
	if (!pacer->is_whole) {
		pacer_begin_stretch(pacer);
	} else if (affords_everything(pacer, pacer->recent)) {
		/* The cost came all at once, as of reading a program's symbols. */
		set_floor(pacer);
		return false;
	} else {
		pacer_fall_behind(pacer);
	}
	return true;
}

/* A debt that no resting could repay would keep the bursts at their rarest for ever. */
static void review_debt(struct pacer *pacer)
{
	if (pacer->credit_ns >= -allowance(pacer, LOAN_NS) ||
	    pacer->now_ns - pacer->began_ns < SPENDING_NS ||
	    value_of(pacer->overhead) * 100 < pacer->settings.percent)
		return;
	pacer->credit_ns = 0;
	pacer->is_over_budget = true;
}

void pacer_begin_stretch(struct pacer *pacer)
{
	bool has_savings = spare_ns(pacer) > allowance(pacer, RESERVE_NS);

	if (!is_budgeted(pacer))
		return;
	review_debt(pacer);
	if (!pacer->only_samples &&
	    ((pacer->is_whole && (has_savings || pacer->grace_ns)) ||
	     (pacer->stretch.traced_ns && affords_everything(pacer, pacer->stretch))))
		trace_everything(pacer);
	else
		sample(pacer, pacer->stretch);
	forget_stretch(pacer);
}
