/*
 * Things that go wrong in daemons and real-time programs. The argument names one:
 *
 *   fault      works for a while, and then writes through a null pointer in spoil()
 *   child      has a child do that, and exits cleanly
 *   thread     has a second thread do that, while the first sleeps
 *   handled    does that behind a handler, which reports and then ends the process
 *   aborted    does that behind a handler that calls abort()
 *   recovered  does that after it has survived another fault
 *   clean      exits while two other threads are busy
 *   deadlock   two threads each hold the lock that the other wants
 *   inversion  three times, `control` waits for a lock of `logger`, which `video` has preempted
 *   requests   serves 6,000 requests, of which five sleep and five call reindex()
 *   surge      serves 200 requests at leisure, of which one calls rebuild() for about 20 ms
 *   doze       sleeps for 150 ms in its first and only call
 *   naps       works for half a millisecond and then sleeps for one in nap(), 300 times
 *   overflow   has parse() begin a recursion that never ends
 *   recursion  makes 100 calls of descend() that go 50 deep, and then one that goes 3,000 deep
 *   periodic   a real-time thread that wakes every 500 us, and prints its worst delay in us
 *   spin       is busy for ever
 */
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

static volatile unsigned sum;
static int *volatile nowhere;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static sem_t for_control, for_video;

enum { INVERSIONS = 3 };

static SEPARATE void work(unsigned turns)
{
	for (unsigned i = 0; i < turns; i++)
		sum += i & 1 ? i : 3;
}

static SEPARATE void spoil(void)
{
	*nowhere = 1;
}

static SEPARATE void *fault(void *unused)
{
	for (unsigned i = 0; i < 100000; i++)
		work(30);
	spoil();
	return unused;
}

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL))
		exit(1);
	return thread;
}

static void *child(void *unused)
{
	if (!fork())
		fault(NULL);
	wait(NULL);
	return unused;
}

static void *thread(void *unused)
{
	pthread_join(start(fault), NULL);
	return unused;
}

static void report(int number)
{
	work(1000);
	signal(number, SIG_DFL);
	raise(number);
}

static void *handled(void *unused)
{
	signal(SIGSEGV, report);
	return fault(unused);
}

static void give_up(int number)
{
	sum += (unsigned)number;
	abort();
}

static void *aborted(void *unused)
{
	signal(SIGSEGV, give_up);
	return fault(unused);
}

static sigjmp_buf safety;

static void escape(int number)
{
	siglongjmp(safety, number);
}

static void *recovered(void *unused)
{
	signal(SIGSEGV, escape);
	if (!sigsetjmp(safety, 1))
		sum += (unsigned)*(volatile int *)nowhere;
	signal(SIGSEGV, SIG_DFL);
	return fault(unused);
}

static void *spin(void *unused)
{
	while (!nowhere)
		work(100);
	return unused;
}

static void *clean(void *unused)
{
	start(spin);
	start(spin);
	usleep(2000);
	return unused;
}

static SEPARATE void take_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	usleep(2000);
	pthread_mutex_lock(other);
	sum++;
}

static SEPARATE void *withdraw(void *unused)
{
	take_both(&second, &first);
	return unused;
}

static SEPARATE void *deadlock(void *unused)
{
	start(withdraw);
	take_both(&first, &second);
	return unused;
}

static void become(const char *name, int priority)
{
	pthread_setname_np(pthread_self(), name);
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ priority }))
		exit(1);
}

static SEPARATE void control_step(void)
{
	pthread_mutex_lock(&first);
	work(20);
	pthread_mutex_unlock(&first);
	sum++;
}

static void *control(void *unused)
{
	become("control", 30);
	while (!sem_wait(&for_control))
		control_step();
	return unused;
}

static SEPARATE void *video(void *unused)
{
	become("video", 20);
	while (!sem_wait(&for_video))
		for (unsigned i = 0; i < 300; i++)
			work(1000);
	return unused;
}

/* All three threads must be on one CPU. */
static void *inversion(void *unused)
{
	sem_init(&for_control, 0, 0);
	sem_init(&for_video, 0, 0);
	start(control);
	start(video);
	become("logger", 10);
	for (unsigned i = 1; i <= 20 * INVERSIONS; i++) {
		usleep(1000);
		if (i % 20) {
			sem_post(&for_control);
			continue;
		}
		pthread_mutex_lock(&first);
		sem_post(&for_control);
		sem_post(&for_video);
		pthread_mutex_unlock(&first);
	}
	return unused;
}

static SEPARATE void reindex(void)
{
	for (unsigned i = 0; i < 100000; i++)
		sum += i;
}

static SEPARATE void rebuild(void)
{
	for (unsigned i = 0; i < 100000; i++)
		work(20);
	sum++;
}

static SEPARATE void serve_request(unsigned number)
{
	work(100);
	if (number == UINT_MAX)
		rebuild();
	if (number % 1200 == 500)
		reindex();
	if (number % 1200 == 1100)
		usleep(1000);
	sum++;
}

static void *requests(void *unused)
{
	for (unsigned i = 0; i < 6000; i++) {
		serve_request(i);
		work(3000);
	}
	return unused;
}

static void *surge(void *unused)
{
	for (unsigned i = 0; i < 200; i++) {
		serve_request(i == 150 ? UINT_MAX : i);
		usleep(1000);
	}
	return unused;
}

static SEPARATE void *doze(void *unused)
{
	usleep(150000);
	sum++;
	return unused;
}

static SEPARATE void nap(void)
{
	usleep(1000);
	sum++;
}

static void *naps(void *unused)
{
	for (unsigned i = 0; i < 300; i++) {
		for (unsigned j = 0; j < 2000; j++)
			work(30);
		nap();
	}
	return unused;
}

static SEPARATE void descend(unsigned depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1)
		descend(depth - 1);
	sum++;
}

static SEPARATE void parse(void)
{
	descend(UINT_MAX);
	sum++;
}

static void *overflow(void *unused)
{
	parse();
	return sum ? unused : NULL;
}

static void *recursion(void *unused)
{
	for (unsigned i = 0; i < 100; i++)
		descend(50);
	descend(3000);
	return unused;
}

static long long now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void *periodic(void *unused)
{
	long long worst = 0, due = now_ns();

	become("periodic", 80);
	for (unsigned i = 0; i < 400; i++) {
		due += 500000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due / 1000000000, due % 1000000000 }, NULL);

		long long late = now_ns() - due;

		worst = late > worst ? late : worst;
	}
	printf("%lld\n", worst / 1000);
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*run)(void *unused);
	} mishaps[] = {
		{ "fault", fault },         { "child", child },       { "thread", thread },
		{ "handled", handled },     { "clean", clean },       { "deadlock", deadlock },
		{ "inversion", inversion }, { "requests", requests }, { "recursion", recursion },
		{ "periodic", periodic },   { "spin", spin },         { "aborted", aborted },
		{ "recovered", recovered }, { "surge", surge },       { "doze", doze },
		{ "overflow", overflow },   { "naps", naps }
	};

	/* With a second argument, it first waits until that file exists. */
	while (argc > 2 && access(argv[2], F_OK))
		usleep(1000);
	for (size_t i = 0; argc > 1 && i < sizeof(mishaps) / sizeof(*mishaps); i++)
		if (!strcmp(argv[1], mishaps[i].name))
			return mishaps[i].run(NULL) != NULL;
	return 2;
}
