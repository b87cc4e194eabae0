/* The pacer and the estimator together, on simulated clocks, against what the simulated run did. */
#include <stdlib.h>

#include "agent/profile/estimator.h"
#include "ports/linux/schedule/pacer.h"
#include "tests/support/scenario.h"

enum { NS_PER_BYTE = 4, SWITCHING_NS = 50000, LOOKING_NS = 10000, FLUSHING_NS = 3000000 };
enum { SHORTEST_NS = 40000, PHASES = 4, SEEDS = 200 };

/* A program that runs an instruction a nanosecond, in phases that take turns. */
struct run {
	unsigned percent;
	uint64_t length_ns, room;
	uint64_t cost[PHASES];  /* nanoseconds of decoding for each instruction */
	uint64_t phase_ns;      /* a quarter of the run, if zero */
	bool has_uneven_phases; /* from a third of that to five thirds */
	unsigned idle_percent;  /* of each phase */
	uint64_t start_up_ns;   /* that the agent spends once, as on symbols */
	uint64_t idling_ns;     /* that it spends in each window, whatever it traces */
	unsigned seed;

	struct pacer pacer;
	uint64_t now_ns, cpu_ns, window_ns, phase_end_ns;
	unsigned phase, bursts, stretches, overflows, last_fill_percent;
	uint64_t ran[PHASES], traced;
	struct estimator estimator;
	struct coverage coverage;
	struct weighed_cost whole, phases[PHASES];
	struct share_history histories[PHASES];
};

static void count(struct run *run, uint64_t instructions)
{
	struct cost cost = cost_of(instructions, 0);

	estimator_count(&run->estimator, instructions, true);
	weighed_cost_add(&run->whole, cost, run->estimator.stretch);
	weighed_cost_add(&run->phases[run->phase], cost, run->estimator.stretch);
	run->coverage.covered += instructions;
	run->traced += instructions;
}

/* Lets the program run. Returns the time that its trace takes to decode. */
static uint64_t advance(struct run *run, uint64_t until_ns, bool is_traced)
{
	uint64_t decoding_ns = 0;

	for (until_ns = min64(until_ns, run->length_ns); run->now_ns < until_ns;) {
		if (run->now_ns == run->phase_end_ns) {
			uint64_t part = run->has_uneven_phases
						? 100 + (unsigned)rand_r(&run->seed) % 400
						: 300;

			run->phase = (run->phase + 1) % PHASES;
			run->phase_end_ns += run->phase_ns * part / 300;
		}

		uint64_t step = min64(until_ns, run->phase_end_ns) - run->now_ns;
		uint64_t instructions = step * (100 - run->idle_percent) / 100;

		run->now_ns += step;
		run->ran[run->phase] += instructions;
		run->coverage.ran += instructions;
		if (is_traced)
			count(run, instructions);
		else if (instructions)
			run->coverage.shortfalls = SHORTFALL_SAMPLED;
		decoding_ns += is_traced ? instructions * run->cost[run->phase] : 0;
	}
	return decoding_ns;
}

static void end_stretch(struct run *run)
{
	struct totals totals = { .coverage = run->coverage };
	struct stretch_end end;

	totals.coverage.ends_stretch = true;
	if (estimator_take_totals(&run->estimator, &totals, &end)) {
		weighed_cost_settle(&run->whole, &end);
		for (size_t i = 0; i < PHASES; i++) {
			share_history_settle(&run->histories[i], &run->phases[i].recent, &end);
			weighed_cost_settle(&run->phases[i], &end);
		}
	}
	run->coverage = (struct coverage){ 0 };
	run->cpu_ns += FLUSHING_NS * run->percent / 10 + run->idling_ns;
	run->window_ns = run->now_ns + NS_PER_SECOND;
	run->stretches++;
}

static void trace_burst(struct run *run)
{
	struct pacer *pacer = &run->pacer;
	uint64_t length = min64(pacer_burst_ns(pacer), pacer_usual_ns(pacer)), before = run->traced;
	uint64_t switching_ns = pacer->is_whole ? LOOKING_NS : SWITCHING_NS;
	uint64_t decoding_ns = advance(run, run->now_ns + length, true);
	uint64_t ran = run->traced - before, bytes = min64(ran / NS_PER_BYTE, run->room);

	run->bursts++;
	run->coverage.bursts++;
	run->overflows += bytes == run->room;
	run->last_fill_percent = (unsigned)(bytes * 100 / run->room);
	decoding_ns += run->bursts == 1 ? run->start_up_ns : 0;
	run->cpu_ns += switching_ns + decoding_ns;
	pacer_count(pacer, run->now_ns, (struct pacer_work){ length, bytes, switching_ns, ran });
	pacer_end_burst(pacer, length, run->last_fill_percent);
	pacer_charge(pacer, run->now_ns, run->cpu_ns, decoding_ns, bytes);
	if (pacer_review(pacer))
		end_stretch(run);
}

static struct run pace(struct run run)
{
	run.length_ns = run.length_ns ? run.length_ns : 5 * NS_PER_SECOND;
	run.room = run.room ? run.room : 4 * MIB;
	run.phase_ns = run.phase_ns ? run.phase_ns : run.length_ns / PHASES;
	run.phase = PHASES - 1;
	run.window_ns = NS_PER_SECOND;
	pacer_init(
		&run.pacer,
		&(struct pacer_settings){ run.percent, run.room / 6, .shortest_ns = SHORTEST_NS },
		0, 0);
	run.pacer.random = run.seed * 2654435761U;
	while (run.now_ns < run.length_ns) {
		advance(&run, min64(run.pacer.due_ns, run.window_ns), false);
		if (run.now_ns >= run.window_ns) {
			pacer_charge(&run.pacer, run.now_ns, run.cpu_ns, 0, 0);
			pacer_begin_stretch(&run.pacer);
			end_stretch(&run);
		} else if (run.now_ns < run.length_ns) {
			trace_burst(&run);
		}
	}
	end_stretch(&run);
	return run;
}

static struct share share_of(const struct run *run, size_t phase)
{
	return estimator_share(&run->estimator, run->phases[phase].cost, run->whole.cost,
			       METRIC_INSTRUCTIONS, &run->histories[phase]);
}

static double true_share(const struct run *run, size_t phase)
{
	uint64_t all = 0;

	for (size_t i = 0; i < PHASES; i++)
		all += run->ran[i];
	return (double)run->ran[phase] / (double)all;
}

/* Means over the seeds, in thousandths. */
struct verdict {
	unsigned misplaced, held, error, greatest_bias;
};

static struct verdict judge(struct run settings)
{
	double misplaced = 0, held = 0, error = 0, bias[PHASES] = { 0 };
	uint64_t greatest_bias = 0;

	for (settings.seed = 0; settings.seed < SEEDS; settings.seed++) {
		struct run run = pace(settings);

		for (size_t i = 0; i < PHASES; i++) {
			struct share share = share_of(&run, i);
			double miss = share.value - true_share(&run, i),
			       size = miss < 0 ? -miss : miss;

			misplaced += size / 2;
			held += size <= share.error;
			error += share.error;
			bias[i] += miss;
		}
	}
	for (size_t i = 0; i < PHASES; i++)
		greatest_bias =
			max64(greatest_bias, (uint64_t)llabs((long long)(1000 * bias[i] / SEEDS)));
	return (struct verdict){ (unsigned)(1000 * misplaced / SEEDS),
				 (unsigned)(1000 * held / SEEDS / PHASES),
				 (unsigned)(1000 * error / SEEDS / PHASES),
				 (unsigned)greatest_bias };
}

static void five_seconds_keep_the_budget_however_costly_the_trace(void **state)
{
	(void)state;
	for (unsigned percent = 3; percent <= 50; percent += 7) {
		for (uint64_t cost = 1; cost <= 27; cost *= 3) {
			struct run even =
				pace((struct run){ percent, .cost = { cost, cost, cost, cost } });
			struct run rising =
				pace((struct run){ percent, .cost = { 0, 1, 1, cost } });

			assert_in_range(even.cpu_ns * 1000 / even.now_ns, percent * 5,
					percent * 11);
			assert_in_range(rising.cpu_ns * 1000 / rising.now_ns, 0, percent * 11);
		}
	}
}

static void a_long_run_spends_the_budget_and_no_more(void **state)
{
	struct run run = pace((struct run){ 10, 60 * NS_PER_SECOND, .cost = { 8, 2, 20, 8 } });

	(void)state;
	assert_in_range(run.cpu_ns * 1000 / run.now_ns, 95, 101);
	assert_in_range(run.stretches, 60, 72);
}

static void a_mostly_idle_program_is_traced_whole_even_after_a_costly_start(void **state)
{
	struct run run = pace((struct run){ 10, 20 * NS_PER_SECOND, .cost = { 3, 3, 3, 3 },
					    .idle_percent = 99, .start_up_ns = 120 * NS_PER_MS });

	(void)state;
	assert_int_equal(run.traced, run.ran[0] + run.ran[1] + run.ran[2] + run.ran[3]);
	assert_true(share_of(&run, 0).error == 0);
}

static void a_brief_command_gets_a_second_of_the_budget_at_once(void **state)
{
	struct run cheap = pace((struct run){ 10, 15 * NS_PER_MS, .cost = { 2, 2, 2, 2 } });
	struct verdict costly =
		judge((struct run){ 10, 15 * NS_PER_MS, .cost = { 20, 20, 20, 20 } });

	(void)state;
	assert_int_equal(cheap.traced, 15 * NS_PER_MS);
	assert_in_range(costly.misplaced, 0, 100);
	assert_in_range(costly.held, 900, 1000);
}

/* The cheap quarters are traced many times as densely, and the start whole. */
static void neither_cheap_code_nor_the_start_is_favoured(void **state)
{
	struct verdict verdict = judge((struct run){ 10, .cost = { 1, 20, 0, 10 } });

	(void)state;
	assert_in_range(verdict.greatest_bias, 0, 2);
	assert_in_range(verdict.misplaced, 0, 10);
	assert_in_range(verdict.held, 900, 1000);
}

static void a_second_of_short_phases_is_placed_well_and_its_intervals_hold(void **state)
{
	struct verdict verdict =
		judge((struct run){ 10, NS_PER_SECOND, .cost = { 10, 1, 15, 2 },
				    .phase_ns = 3 * NS_PER_MS, .has_uneven_phases = true });

	(void)state;
	assert_in_range(verdict.misplaced, 0, 40);
	assert_in_range(verdict.greatest_bias, 0, 5);
	assert_in_range(verdict.held, 900, 1000);
}

/*
 * Phases far shorter than the time between bursts are drawn independently, which is the worst case.
 */
static void intervals_are_no_wider_than_chance_needs(void **state)
{
	struct verdict worst = judge((struct run){ 10, 10 * NS_PER_SECOND, .cost = { 8, 8, 8, 8 },
						   .phase_ns = 400000, .has_uneven_phases = true });
	struct run mixed = pace(
		(struct run){ 10, 10 * NS_PER_SECOND, .cost = { 8, 8, 8, 8 }, .phase_ns = 3000 });

	(void)state;
	assert_in_range(worst.held, 920, 990);
	assert_in_range(share_of(&mixed, 0).error * 1000, 1, worst.error / 3);
}

static void bursts_fall_in_step_with_no_period(void **state)
{
	(void)state;
	for (uint64_t phase = 100000; phase <= 10 * NS_PER_MS; phase += 37000) {
		struct run run = pace((struct run){ 10, 20 * NS_PER_SECOND, .cost = { 8, 8, 8, 8 },
						    .phase_ns = phase });

		assert_in_range(share_of(&run, 0).value * 1000, 220, 280);
	}
}

static void tracing_becomes_whole_again_when_the_budget_affords_it(void **state)
{
	struct run run = pace((struct run){ 10, 40 * NS_PER_SECOND, .cost = { 10, 0, 0, 0 } });

	(void)state;
	assert_true(run.phases[0].cost.instructions < run.ran[0] / 20);
	assert_int_equal(run.phases[3].cost.instructions, run.ran[3]);
}

static void bursts_fit_a_small_sink_from_the_first(void **state)
{
	(void)state;
	for (unsigned percent = 10; percent <= WHOLE_BUDGET; percent += 90) {
		struct run run =
			pace((struct run){ percent, .room = 32 * KIB, .cost = { 5, 5, 5, 5 } });

		assert_int_equal(run.overflows, 0);
		assert_in_range(run.last_fill_percent, 10, 40);
	}
}

static void the_whole_budget_never_rests(void **state)
{
	struct run run = pace((struct run){ WHOLE_BUDGET, .cost = { 100, 100, 100, 100 } });

	(void)state;
	assert_int_equal(run.traced, run.now_ns);
}

static void tracing_goes_on_even_if_idling_costs_more_than_the_budget(void **state)
{
	struct run run = pace((struct run){ 1, 20 * NS_PER_SECOND, .cost = { 5, 5, 5, 5 },
					    .idling_ns = 20 * NS_PER_MS });

	(void)state;
	assert_true(run.pacer.is_over_budget);
	assert_true(run.phases[3].cost.instructions > 0);
}

static void a_late_decoder_does_not_cost_a_brief_run_its_bursts(void **state)
{
	struct pacer pacer;

	(void)state;
	pacer_init(&pacer, &(struct pacer_settings){ 10, NS_PER_MS, .shortest_ns = SHORTEST_NS }, 0,
		   0);
	pacer_count(&pacer, 50 * NS_PER_MS,
		    (struct pacer_work){ 50 * NS_PER_MS, 2 * MIB, 0, 50 * NS_PER_MS });
	assert_true(pacer_review(&pacer));
	pacer_charge(&pacer, 80 * NS_PER_MS, 30 * NS_PER_MS, 0, 0);
	assert_true(pacer_review(&pacer));
	pacer_charge(&pacer, 110 * NS_PER_MS, 60 * NS_PER_MS, 30 * NS_PER_MS, MIB / 2);
	assert_true(pacer_review(&pacer));
	assert_true(pacer.part_of_core > 0.2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(five_seconds_keep_the_budget_however_costly_the_trace),
		cmocka_unit_test(a_long_run_spends_the_budget_and_no_more),
		cmocka_unit_test(a_mostly_idle_program_is_traced_whole_even_after_a_costly_start),
		cmocka_unit_test(a_brief_command_gets_a_second_of_the_budget_at_once),
		cmocka_unit_test(a_late_decoder_does_not_cost_a_brief_run_its_bursts),
		cmocka_unit_test(neither_cheap_code_nor_the_start_is_favoured),
		cmocka_unit_test(a_second_of_short_phases_is_placed_well_and_its_intervals_hold),
		cmocka_unit_test(intervals_are_no_wider_than_chance_needs),
		cmocka_unit_test(bursts_fall_in_step_with_no_period),
		cmocka_unit_test(tracing_becomes_whole_again_when_the_budget_affords_it),
		cmocka_unit_test(bursts_fit_a_small_sink_from_the_first),
		cmocka_unit_test(the_whole_budget_never_rests),
		cmocka_unit_test(tracing_goes_on_even_if_idling_costs_more_than_the_budget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
