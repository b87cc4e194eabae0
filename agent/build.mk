# What every build has. The lists below claim their files from these folders.
AGENT_CORE := $(wildcard $(patsubst %,agent/%/*.c,cli client net output profile protocol server session view)) \
	agent/cmd/mark.c

AGENT_LIVE := $(addprefix agent/cmd/,probe.c root.c run.c) $(wildcard agent/probe/*.c)
AGENT_CAPTURES := $(wildcard agent/report/*.c) $(addprefix agent/cmd/,replay.c report.c) \
	$(addprefix agent/view/,call_graph.c flow_graph.c path_table.c report_json.c) \
	agent/session/capture.c
AGENT_LIVE_SAMPLES := agent/session/live_sampler.c agent/view/sample_json.c
AGENT_CAPTURE_SAMPLES := $(wildcard agent/samples/*.c) agent/cmd/samples.c
AGENT_TIMING := $(addprefix agent/view/,incident.c timing_json.c timing_table.c) \
	agent/cli/watches.c agent/cmd/trigger.c agent/profile/timings.c agent/protocol/timing_writer.c
AGENT_COMPACT := $(wildcard agent/compact/*.c)
AGENT_SERVE := $(wildcard agent/host/serve/*.c) agent/cmd/serve.c
AGENT_HOST := $(filter-out $(AGENT_SERVE),\
	$(wildcard agent/host/*.c agent/host/*/*.c agent/protocol/*_reader.c)) \
	$(addprefix agent/cmd/,annotate.c diff.c expand.c record.c top.c) agent/profile/by_test.c

sources-y += $(filter-out $(AGENT_CAPTURES) $(AGENT_LIVE_SAMPLES) $(AGENT_TIMING) $(AGENT_HOST),\
	$(AGENT_CORE))

sources-$(CONFIG_LIVE) += $(AGENT_LIVE)
absent-$(CONFIG_LIVE) += agent/absent/live.c

sources-$(CONFIG_CAPTURE_FILES) += $(AGENT_CAPTURES)
absent-$(CONFIG_CAPTURE_FILES) += agent/absent/capture_files.c

sources-$(CONFIG_SAMPLES) += $(AGENT_LIVE_SAMPLES)
absent-$(CONFIG_SAMPLES) += agent/absent/live_samples.c

sources-$(and $(CONFIG_SAMPLES),$(CONFIG_CAPTURE_FILES)) += $(AGENT_CAPTURE_SAMPLES)
absent-$(and $(CONFIG_SAMPLES),$(CONFIG_CAPTURE_FILES)) += agent/absent/capture_samples.c

sources-$(CONFIG_TIMING) += $(AGENT_TIMING)
absent-$(CONFIG_TIMING) += agent/absent/timing.c

sources-$(CONFIG_COMPACT) += $(AGENT_COMPACT)
absent-$(CONFIG_COMPACT) += agent/absent/compact.c

sources-$(CONFIG_HOST_TOOLS) += $(AGENT_HOST)
CURSES_LIB ?= -lncursesw
libs-$(CONFIG_HOST_TOOLS) += -ljson-c -ldw $(CURSES_LIB)
absent-$(CONFIG_HOST_TOOLS) += agent/absent/by_test.c agent/absent/host_tools.c

sources-$(CONFIG_SERVE) += $(AGENT_SERVE)
libs-$(CONFIG_SERVE) += -lmicrohttpd -ldl
absent-$(CONFIG_SERVE) += agent/absent/serve.c

# The assembler includes these, so the compiler's own list of dependencies lacks them.
$(O)/agent/host/export/html.o: $(wildcard agent/host/export/page.* agent/host/export/*.js)
$(O)/agent/host/diff/html.o: $(wildcard agent/host/diff/page.*)
$(O)/agent/host/page/page.o: agent/host/page/style.css $(wildcard agent/host/page/*.js)
