REPORT_VIEWS := $(addprefix agent/view/,call_graph.c flow_graph.c path_table.c report_json.c)

sources-y += $(wildcard agent/cli/*.c agent/session/*.c agent/stream/*.c) \
	$(filter-out $(REPORT_VIEWS),$(wildcard agent/view/*.c)) \
	agent/client/connection.c agent/commands/mark.c
sources-$(CONFIG_CAPTURE_FILES) += $(REPORT_VIEWS) $(wildcard agent/report/*.c) \
	agent/commands/replay.c
sources-$(CONFIG_HOST_TOOLS) += $(addprefix agent/client/,detail_reader.c stream_input.c stream_reader.c)
libs-$(CONFIG_HOST_TOOLS) += -ljson-c
