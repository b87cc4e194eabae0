/*
 * nested ROUNDS [swap]: three threads and a child, whose call stacks stacks.py lists. In
 * each round a thread works at the bottom of a deep recursion, behind a tail call, in a signal
 * handler, before a longjmp, and with `swap` in a coroutine.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

enum { THREADS = 3, DEPTH = 40, TURNS = 400, STACK_BYTES = 65536 };

static unsigned rounds;
static int swaps;
static _Thread_local volatile unsigned state;
static _Thread_local ucontext_t home, away;

static SEPARATE unsigned mix(unsigned value)
{
	for (unsigned i = 0; i < 8; i++)
		value = (value ^ i) * 16777619;
	return value;
}

static SEPARATE void work(void)
{
	for (unsigned turn = 0; turn < TURNS; turn++)
		state = mix(state);
}

/* Each `state++` after a call keeps that from being a tail call. */
static SEPARATE void recurse(unsigned depth)
{
	if (depth)
		recurse(depth - 1);
	else
		work();
	state++;
}

static SEPARATE void tail_caller(void)
{
	state++;
	work();
}

static SEPARATE void on_signal(int number)
{
	work();
	state += (unsigned)number;
}

static SEPARATE void signalled(void)
{
	raise(SIGUSR1);
	state++;
}

static SEPARATE void jumper(jmp_buf way_out)
{
	work();
	longjmp(way_out, 1);
}

static SEPARATE void catcher(void)
{
	jmp_buf way_out;

	if (!setjmp(way_out))
		jumper(way_out);
	work();
	state++;
}

static SEPARATE void coroutine(void)
{
	for (;;) {
		work();
		swapcontext(&away, &home);
	}
}

static SEPARATE void switcher(void)
{
	swapcontext(&home, &away);
	work();
	state++;
}

static SEPARATE void *worker(void *unused)
{
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES };
	makecontext(&away, coroutine, 0);
	for (unsigned round = 0; round < rounds; round++) {
		recurse(DEPTH);
		tail_caller();
		signalled();
		catcher();
		if (swaps)
			switcher();
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	rounds = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
	swaps = argc > 2;
	signal(SIGUSR1, on_signal);
	if (!fork()) {
		worker(NULL);
		_exit(0);
	}
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return wait(NULL) < 0;
}
