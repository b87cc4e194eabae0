/*
 * A control loop with two faults, of the kind that only trace can explain.
 *
 *   control late    takes 10,000 steps, of which one recalibrates and so misses its deadline
 *   control crash   runs for over 50 million instructions, and then calls a corrupted pointer
 */
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

enum { STEPS = 10000, DRIFTED_STEP = 7321, STEPS_TO_CRASH = 250000, TAPS = 32, PERIOD_US = 100 };

static volatile int32_t history[TAPS], output, offset;

static SEPARATE int32_t read_sensor(unsigned step)
{
	return step == DRIFTED_STEP ? 5000 : (int32_t)(step * 37 % 100);
}

static SEPARATE void recalibrate(void)
{
	for (int32_t i = 0; i < 40000; i++)
		offset = (offset + history[i % TAPS]) / 2;
}

static SEPARATE int32_t filter(int32_t sample)
{
	int32_t sum = sample;

	for (unsigned i = TAPS - 1; i; i--)
		sum += history[i] = history[i - 1];
	history[0] = sample;
	return sum / TAPS;
}

static SEPARATE void drive_motor(int32_t value)
{
	output = value;
}

static void (*volatile actuator)(int32_t value) = drive_motor;

static SEPARATE void control_step(unsigned step)
{
	int32_t sample = read_sensor(step);

	if (sample > 1000)
		recalibrate();
	actuator(filter(sample - offset));
	output++;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "crash")) {
		for (unsigned step = 0; step < STEPS_TO_CRASH; step++)
			control_step(step);
		actuator = (void (*)(int32_t))0xdeadbee0;
	}
	for (unsigned step = 0; step < STEPS; step++) {
		control_step(step);
		usleep(PERIOD_US);
	}
	return 0;
}
