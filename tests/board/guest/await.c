/*
 * await FILE [TEXT]: waits until the file exists and has the text in it. It fails after 20 seconds.
 */
#include <err.h>
#include <signal.h>
#include <unistd.h>

#include "waiting.h"

enum { PATIENCE_SECONDS = 20 };

static char **arguments;

static void give_up(int signal)
{
	(void)signal;
	errx(1, "%s never had '%s'", arguments[1], arguments[2] ? arguments[2] : "");
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: await FILE [TEXT]");
	arguments = argv;
	signal(SIGALRM, give_up);
	alarm(PATIENCE_SECONDS);
	await_file(argv[1], argv[2]);
	return 0;
}
