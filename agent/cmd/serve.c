/* coretap serve: many agents' metrics and profiles over HTTP. */
#include <signal.h>
#include <stdlib.h>

#include "agent/cmd/commands.h"
#include "agent/host/serve/http.h"
#include "decode/base/file.h"

#define DEFAULT_ADDRESS "127.0.0.1:9878"

enum { MAX_AGENTS = 400, MAX_FUNCTIONS = 1000 };

struct service {
	const char *listen;
	bool allows_anyone;
	uint64_t max_functions;
	struct input_settings input;
	struct loop loop;
	struct farm farm;
	struct http http;
};

#define SERVICE(field) offsetof(struct service, field)

static const struct option_spec service_options[] = {
	{ "listen", 0, OPTION_TEXT, SERVICE(listen), "ADDRESS",
	  "serve HTTP there (default " DEFAULT_ADDRESS ")" },
	{ "no-auth", 0, OPTION_FLAG, SERVICE(allows_anyone), NULL,
	  "listen at an address that other machines can reach" },
	{ "max-functions", 0, OPTION_NUMBER, SERVICE(max_functions), "N",
	  "give at most N functions of each agent a counter (default 50)" },
	{ "sysroot", 0, OPTION_PATH, SERVICE(input.decode.sysroot), "DIR",
	  "name functions from the boards' files under DIR" },
	{ "debug-dir", 0, OPTION_PATHS, SERVICE(input.decode.debug_dirs), "DIR",
	  "find symbols by build ID in DIR" },
	{ "memory", 0, OPTION_SIZE, SERVICE(input.decode.memory), "SIZE",
	  "for open windows and profiles together (default 256M)" },
	{ .name = "" },
};

static int serve(struct service *service, const struct operands *addresses, struct error *error)
{
	/* With the most agents, each being profiled, the usual 1,024 are too few. */
	file_allow_all_descriptors();
	if (loop_init(&service->loop, error) ||
	    farm_init(&service->farm, &service->loop, addresses, &service->input,
		      (size_t)service->max_functions, error))
		return -1;
	signal(SIGPIPE, SIG_IGN);
	loop_catch_signals(&service->loop);
	if (http_open(&service->http, &service->loop, &service->farm, service->listen,
		      service->allows_anyone, &service->input.decode, error))
		return -1;
	while (!service->loop.stop_requests) {
		loop_turn(&service->loop, LINK_TURN_MS);
		farm_tell_states(&service->farm);
		http_serve(&service->http);
	}
	return 0;
}

static int run(int argc, char **argv)
{
	static struct service service;
	const struct option_group groups[] = { { service_options, &service },
					       { client_options, &service.input.client },
					       { 0 } };
	struct operands addresses;
	struct error error;
	int status;

	service.listen = DEFAULT_ADDRESS;
	service.max_functions = 50;
	service.input = input_defaults();
	if (!options_parse(&command_serve, groups, argc, argv, &addresses, &status))
		return status;
	if (service.max_functions > MAX_FUNCTIONS)
		return log_misuse(&command_serve, "--max-functions must be at most %d",
				  MAX_FUNCTIONS);
	if (service.input.decode.memory / MIB < (uint64_t)addresses.count / 2 + 2)
		return log_misuse(&command_serve, "--memory is too small: the minimum is %dM",
				  addresses.count / 2 + 2);
	status = serve(&service, &addresses, &error) ? log_failure(&error) : STATUS_OK;
	http_close(&service.http);
	farm_fini(&service.farm);
	loop_fini(&service.loop);
	return status;
}

const struct command command_serve = {
	.name = "serve",
	.operands = "ADDRESS...",
	.min_operands = 1,
	.max_operands = MAX_AGENTS,
	.description = "Follows the agents, reconnecting for as long as it runs. It offers their "
		       "counts to "
		       "Prometheus at /metrics, and their profiles to Parca, Pyroscope or \"go "
		       "tool pprof\" "
		       "at /debug/pprof/profile. It stores nothing.",
	.example = "coretap serve board1:7878 board2:7878 --token-file token",
	.run = run,
};
