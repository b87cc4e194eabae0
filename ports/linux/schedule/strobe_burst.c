#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/os/realtime.h"
#include "ports/linux/schedule/strobe_state.h"

/* A longer turn has samples enough by the timer, which also serve what it does at first. */
enum { SHORT_TURN_NS = 40000 };

/* A sink that has wrapped may give a frame or so less than it holds. */
enum { WRAPPED_PERCENT = 98 };

/* Tells the pacer what has been traced since the last look. Returns the bytes. */
static uint32_t count(struct strobe *strobe, uint32_t position, uint64_t until_ns, uint64_t reading)
{
	uint32_t bytes = position - strobe->counted;
	struct pacer_work work = { until_ns - min64(until_ns, strobe->looked_ns), bytes,
				   strobe->switching_ns,
				   reading - min64(reading, strobe->ran_at_look) };

	pacer_count(&strobe->pacer, monotonic_ns(), work);
	strobe->report.traced_ns += work.traced_ns;
	strobe->counted += bytes;
	strobe->looked_ns = until_ns;
	strobe->ran_at_look = reading;
	strobe->switching_ns = 0;
	return bytes;
}

/* Tracing must be off, have only just come on, or be on for a sample. */
static void look_for_gap(struct strobe *strobe, uint64_t reading)
{
	if (reading != strobe->ran_at_off) {
		strobe->report.figures.shortfalls |= SHORTFALL_SAMPLED;
		strobe->had_gap = true;
	}
	strobe->ran_at_off = reading;
}

/* If the sink or the budget keeps bursts too short to dilute their samples, only some get any. */
static bool spares_timer(struct strobe *strobe)
{
	if (strobe->turn_ns)
		return strobe->turn_ns < SHORT_TURN_NS || strobe->dilution > 1;
	return !strobe->is_unbroken && strobe->dilution > 3 &&
	       pacer_burst_ns(&strobe->pacer) < 2 * strobe->stacks_ns &&
	       strobe->short_bursts++ % (strobe->dilution / 2);
}

void burst_set_urgency(struct strobe *strobe, bool is_urgent)
{
	int wanted = is_urgent || strobe->pacer.settings.has_turns ? strobe->top_priority : 1;

	if (strobe->top_priority && strobe->priority != wanted)
		policy_set(0, (struct policy){ SCHED_FIFO, strobe->priority = wanted });
}

/* A sample has gaps anyway, so its bursts are not prolonged to look for one. */
void burst_begin(struct strobe *strobe)
{
	uint64_t now = monotonic_ns();

	strobe->overdue_ns += pacer_overdue_ns(&strobe->pacer, strobe->reported_ns, now);
	strobe->is_unbroken = strobe->pacer.is_whole;
	strobe->takes_samples = strobe->began_ns || !strobe->tracing->hardware.target->is_command;
	tracing_wake_cpus(strobe->tracing, &strobe->awake);
	lookout_give_way(&strobe->lookout, strobe->is_unbroken);
	/* Real-time targets wait for the switching itself, and for nothing before or after it. */
	if (!strobe->is_unbroken)
		burst_set_urgency(strobe, true);

	uint32_t position = tracing_position(strobe->tracing, false);

	strobe->starting_ns = monotonic_ns();
	strobe->counted = strobe->tracing->recorder ? position : strobe->counted;
	strobe->tracing->hardware.lone_cpu = strobe->turn_ns ? strobe->rounds.cpu : NO_CPU;
	strobe->tracing->hardware.spares_timer = spares_timer(strobe);
	tracing_switch_aside(strobe->tracing, true);
	strobe->is_on = true;
	strobe->paused_ns = 0;
	strobe->began_ns = strobe->looked_ns = monotonic_ns();
	strobe->starting_ns = strobe->began_ns - strobe->starting_ns;
	lookout_see_on(&strobe->lookout);
	if (strobe->is_unbroken) {
		idle_guard_release(&strobe->awake);
		strobe->ran_at_look = strobe->ran_at_drain = coverage_meter_read(strobe->meter);
		look_for_gap(strobe, strobe->ran_at_look);
	}
	if ((strobe->had_gap || !strobe->is_unbroken) && !strobe->lookout.is_recorded) {
		strobe_notes_add(&strobe->notes, (struct strobe_note){ .news = STROBE_GAP },
				 position);
		strobe->report.figures.bursts +=
			strobe->is_unbroken && strobe->report.figures.shortfalls;
		strobe->gap_ns = now;
		strobe->ran_at_gap = strobe->ran_at_look;
	}
	strobe->had_gap = !strobe->is_unbroken;
	strobe->began = position;
	if (!strobe->is_unbroken)
		rounds_mark(&strobe->rounds);
}

void burst_note_upset(struct strobe *strobe)
{
	struct strobe_note note = { .news = STROBE_UPSET };

	if (strobe->is_on && !strobe->is_unbroken &&
	    rounds_take_upset(&strobe->rounds, &note.upset))
		strobe_notes_add(&strobe->notes, note, strobe->began);
}

static void charge_thread(struct strobe *strobe)
{
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	strobe->switching_ns += cpu_ns - strobe->cpu_ns;
	strobe->cpu_ns = cpu_ns;
}

uint32_t burst_look(struct strobe *strobe, uint64_t now_ns)
{
	charge_thread(strobe);
	return count(strobe, tracing_position(strobe->tracing, false), now_ns,
		     coverage_meter_read(strobe->meter));
}

/* In percent. What is left of a sample's burst that has wrapped is no fair draw for its period. */
static unsigned measure_fill(struct strobe *strobe, uint64_t bytes)
{
	unsigned percent = (unsigned)min64(100, 100 * bytes / strobe->tightest.room);

	if (percent >= WRAPPED_PERCENT && !strobe->is_unbroken)
		strobe->overdue_ns += strobe->pacer.period_ns;
	return percent;
}

static void end_turn(struct strobe *strobe, uint32_t bytes)
{
	unsigned percent = measure_fill(strobe, bytes);
	bool was_as_asked = rounds_learn(&strobe->rounds, strobe->pacer.settings.safe_ns, bytes,
					 percent >= WRAPPED_PERCENT);

	strobe->report.figures.covered += bytes ? strobe->turn_ns : 0;
	pacer_end_burst(&strobe->pacer, strobe->turn_ns, was_as_asked ? percent : 0);
	strobe->turn_ns = 0;
}

void burst_end(struct strobe *strobe, bool is_own_thread)
{
	uint64_t ended_ns = strobe->turn_ns ? strobe->began_ns + strobe->turn_ns : monotonic_ns();
	uint64_t length = ended_ns - strobe->began_ns;
	uint32_t before = tracing_position(strobe->tracing, false);

	if (strobe->is_unbroken) {
		strobe->ran_at_off = coverage_meter_read(strobe->meter);
		length = strobe->ran_at_off - strobe->ran_at_drain;
		tracing_wake_cpus(strobe->tracing, &strobe->awake);
	}

	uint64_t ran = lookout_before_off(&strobe->lookout);

	tracing_switch_aside(strobe->tracing, false);
	burst_note_upset(strobe);
	strobe->is_on = strobe->must_restart = strobe->report.is_undrained = false;
	strobe->tracing->hardware.lone_cpu = NO_CPU;
	if (is_own_thread)
		burst_set_urgency(strobe, false);
	lookout_see_off(&strobe->lookout);

	uint32_t position = tracing_position(strobe->tracing, false);

	if (!strobe->is_held && !strobe->pacer.is_whole)
		lookout_record(&strobe->lookout);
	idle_guard_release(&strobe->awake);
	if (is_own_thread)
		charge_thread(strobe);

	uint32_t bytes = count(strobe, position, ended_ns, strobe->ran_at_off);

	strobe->report.figures.bursts += bytes && !strobe->is_unbroken;
	if (strobe->turn_ns) {
		end_turn(strobe, bytes);
		return;
	}
	strobe->report.figures.covered += strobe->lookout.is_recorded ? ran : 0;
	pacer_end_burst(&strobe->pacer, length, measure_fill(strobe, strobe->counted - before));
}

struct strobe_note burst_take_report(struct strobe *strobe)
{
	uint64_t now = monotonic_ns(), reading = coverage_meter_read(strobe->meter);
	uint64_t time_on = strobe->tracing->mode->take_time_on(&strobe->tracing->hardware);

	burst_note_upset(strobe);
	if (!strobe->is_on)
		strobe->overdue_ns += pacer_overdue_ns(&strobe->pacer, strobe->reported_ns, now);
	if (!strobe->is_on || !strobe->is_unbroken)
		look_for_gap(strobe, reading);

	struct strobe_note report = strobe->report;
	uint64_t overdue = min64(strobe->overdue_ns, now - strobe->reported_ns);
	struct coverage *figures = &report.figures;

	/* The flight recorder's time does not count, nor does the switching in a turn. */
	if (!strobe->is_unbroken &&
	    (strobe->lookout.is_recorded || strobe->pacer.settings.has_turns))
		time_on = figures->covered;
	coverage_meter_take(strobe->meter, reading, figures);
	figures->covered = figures->shortfalls ? min64(time_on, figures->ran) : figures->ran;
	figures->blind = (uint64_t)((double)figures->ran * (double)overdue /
				    (double)(now - strobe->reported_ns + 1));
	strobe->report = (struct strobe_note){ .is_undrained = report.is_undrained };
	strobe->reported_ns = now;
	strobe->overdue_ns -= overdue;
	return report;
}

void burst_give_turn(struct strobe *strobe)
{
	struct rounds *rounds = &strobe->rounds;

	rounds_visit(rounds);
	if (!strobe->is_held) {
		strobe->turn_ns = pacer_burst_ns(&strobe->pacer);
		burst_begin(strobe);
		rounds_give_turn(rounds, strobe->turn_ns, strobe->pacer.settings.safe_ns);
		/* The decoding thread may have ended it. */
		if (strobe->turn_ns)
			burst_end(strobe, true);
	}
	rounds_leave(rounds);
}
