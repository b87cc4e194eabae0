/*
 * Does what makes a program hard to count. A round of alpha is 4001 instructions, and one of gamma
 * 5001.
 *
 *   unruly plugins LIBRARY ROUNDS...  loads each library in turn, runs its gamma, and unloads it
 *   unruly patch ROUNDS               puts a return at the start of `padding`, and calls it
 *   unruly patch-quietly ROUNDS       the same through /proc/self/mem, which changes no mapping
 *   unruly unprotect ROUNDS           the same as patch, with the instruction that was there
 *   unruly headless FILE ROUNDS       ends the main thread; another runs alpha once FILE is there
 *   unruly read BYTES                 reads so many random bytes, a hundred times
 *   unruly recurse ROUNDS             recurses to each depth below 40 in turn
 *   unruly supplant TURNS COMMAND...  recurses until a second thread, which gives up so many turns
 *                                     first, executes the command
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "waiting.h"

enum { TURNS = 1000, PAGE = 4096, DEPTHS = 40 };

#define RET 0xd65f03c0U
#define NOP 0xd503201fU

typedef void loop_function(unsigned long turns);
loop_function alpha;

static void run_rounds(loop_function *loop, const char *rounds)
{
	for (long left = strtol(rounds, NULL, 10); left > 0; left--)
		loop(TURNS);
}

static void run_plugins(char **arguments)
{
	for (; arguments[0] && arguments[1]; arguments += 2) {
		void *library = dlopen(arguments[0], RTLD_NOW);

		if (!library)
			errx(1, "%s", dlerror());
		run_rounds((loop_function *)dlsym(library, "gamma"), arguments[1]);
		dlclose(library);
	}
}

static __attribute__((noipa)) void padding(unsigned long unused)
{
	(void)unused;
	__asm__ volatile(".rept 64\n\tnop\n\t.endr");
}

static void patch(uint32_t instruction)
{
	char *code = (char *)padding, *page = code - (uintptr_t)code % PAGE;

	if (mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "mprotect");
	memcpy(code, &instruction, sizeof(instruction));
	__builtin___clear_cache(code, code + sizeof(instruction));
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
}

static void patch_quietly(uint32_t instruction)
{
	if (pwrite(open("/proc/self/mem", O_WRONLY), &instruction, sizeof(instruction),
		   (off_t)(uintptr_t)padding) < 0)
		err(1, "/proc/self/mem");
}

static void *run_headless(void *argument)
{
	char **arguments = argument;

	await_file(arguments[0], NULL);
	run_rounds(alpha, arguments[1]);
	return NULL;
}

static void read_randomly(size_t size)
{
	static char bytes[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY);

	for (int i = 0; i < 100; i++)
		if (size > sizeof(bytes) || read(fd, bytes, size) < 0)
			err(1, "/dev/urandom");
}

static __attribute__((noipa)) void descend(long depth)
{
	static volatile long returns;

	if (depth)
		descend(depth - 1);
	returns++;
}

static void recurse(const char *rounds)
{
	for (long left = strtol(rounds, NULL, 10); left > 0; left--)
		descend(left % DEPTHS);
}

static void *supplant(void *argument)
{
	char **arguments = argument;

	for (long left = strtol(arguments[0], NULL, 10); left > 0; left--)
		sched_yield();
	execv(arguments[1], arguments + 1);
	err(1, "%s", arguments[1]);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(mode, "plugins")) {
		run_plugins(argv + 2);
	} else if (!strcmp(mode, "patch")) {
		patch(RET);
		run_rounds(padding, argv[2]);
	} else if (!strcmp(mode, "unprotect")) {
		patch(NOP);
		run_rounds(padding, argv[2]);
	} else if (!strcmp(mode, "patch-quietly")) {
		patch_quietly(RET);
		run_rounds(padding, argv[2]);
	} else if (!strcmp(mode, "headless") && argc > 3) {
		pthread_create(&thread, NULL, run_headless, argv + 2);
		pthread_exit(NULL);
	} else if (!strcmp(mode, "read")) {
		read_randomly(strtoul(argv[2], NULL, 10));
	} else if (!strcmp(mode, "recurse")) {
		recurse(argv[2]);
	} else if (!strcmp(mode, "supplant") && argc > 3) {
		pthread_create(&thread, NULL, supplant, argv + 2);
		for (;;)
			descend(DEPTHS / 4);
	} else {
		errx(2, "see unruly.c for the arguments");
	}
	return 0;
}
