/*
 * A program for the guest to trace. It does what its arguments say, in order:
 *
 *   alpha=N beta=N   run N rounds of that loop: 4000 and 7000 instructions a round
 *   gamma=N          the same in libloops.so, loaded now: 5000 a round
 *   flood=N          N rounds of beta, whose trace reaches the sink in one piece
 *   vdso kernel=HEX  trace one instruction of the vdso, or of the kernel
 *   cpu=N            move to that CPU
 *   thread fork      do the next step in a new thread, or a new process, and wait for it
 *   background       do all that follows in a new thread, while the main one waits
 *   touch=FILE await=FILE unlink=FILE chroot=FOLDER exit=STATUS
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/board/guest/tracer.h"
#include "tests/generator/base.h"

enum { TURNS = 1000, ALPHA_LENGTH = 4, BETA_LENGTH = 7, GAMMA_LENGTH = 5, AWAIT_US = 5000 };

typedef void loop_function(unsigned long turns);
loop_function alpha, beta;

static void run_loop(loop_function *loop, unsigned length, unsigned rounds, unsigned at_once)
{
	for (unsigned done = 0; done < rounds; done += at_once) {
		loop((unsigned long)TURNS * at_once);
		tracer_emit(&(struct activity){ (uintptr_t)loop, length, TURNS, 0 }, at_once);
	}
}

static void *symbol_in(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_NOW);
	void *symbol = handle ? dlsym(handle, name) : NULL;

	if (!symbol)
		gen_die("%s", dlerror());
	return symbol;
}

static void touch_code(uint64_t address, unsigned exception_level)
{
	tracer_emit(&(struct activity){ address, 1, 0, exception_level }, 1);
}

static int move_to(unsigned cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static bool is(const char *step, const char *name)
{
	return strcspn(step, "=") == strlen(name) && !strncmp(step, name, strlen(name));
}

static bool do_trace_step(const char *step, const char *value, unsigned number)
{
	if (is(step, "alpha"))
		run_loop(alpha, ALPHA_LENGTH, number, 1);
	else if (is(step, "beta") || is(step, "flood"))
		run_loop(beta, BETA_LENGTH, number, is(step, "flood") ? number : 1);
	else if (is(step, "gamma"))
		run_loop((loop_function *)symbol_in("./libloops.so", "gamma"), GAMMA_LENGTH, number,
			 1);
	else if (is(step, "vdso"))
		touch_code((uintptr_t)symbol_in("linux-vdso.so.1", "__kernel_clock_getres"), 0);
	else if (is(step, "kernel"))
		touch_code(strtoull(value, NULL, 16), 1);
	else
		return false;
	return true;
}

static void *do_step(void *argument)
{
	const char *step = argument, *value = strchr(step, '=') ? strchr(step, '=') + 1 : "";
	unsigned number = (unsigned)strtoul(value, NULL, 10);
	int result = 0;

	if (is(step, "cpu"))
		result = move_to(number);
	else if (is(step, "touch"))
		result = close(creat(value, 0644));
	else if (is(step, "await"))
		while (access(value, F_OK))
			usleep(AWAIT_US);
	else if (is(step, "unlink"))
		result = unlink(value);
	else if (is(step, "chroot"))
		result = chroot(value) || chdir("/");
	else if (is(step, "exit"))
		exit((int)number);
	else
		result = !do_trace_step(step, value, number);
	if (result)
		gen_die("the step %s failed", step);
	return NULL;
}

static void in_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument) || pthread_join(thread, NULL))
		gen_die("cannot run a thread");
}

static void in_process(char *step)
{
	if (!fork()) {
		do_step(step);
		exit(0);
	}
	wait(NULL);
}

static void *do_steps(void *argument)
{
	for (char **step = argument; *step; step++) {
		if (is(*step, "background")) {
			in_thread(do_steps, step + 1);
			break;
		}
		if (is(*step, "thread") && step[1])
			in_thread(do_step, *++step);
		else if (is(*step, "fork") && step[1])
			in_process(*++step);
		else
			do_step(*step);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	(void)argc;
	tracer_open();
	do_steps(argv + 1);
	return 0;
}
