# Folders of NAME.data and sysroot/, and the parts to measure: those that bench.py lists, and board.
CAPTURES ?= $(or $(wildcard $(addprefix ../shared/captures/,field truth dense)),tests/demo)
BENCH ?= speed cost interleaving memory board
BENCH_TOOLS := $(O)/tests/bench/baseline $(O)/tests/bench/heavy_capture

$(BENCH_TOOLS): %: %.o $(GENERATOR_OBJECTS) $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(libs-y)

$(O)/tests/bench/count_plugin.so: tests/bench/count_plugin.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -shared -fPIC -o $@ $<

.PHONY: bench bench-tools
bench-tools: all $(BENCH_TOOLS) $(O)/tests/bench/count_plugin.so

bench:
	@tests/install-packages.sh build test
	+@$(SUBMAKE) bench-tools $(if $(filter cost,$(BENCH)),cross-arm64)
	@tests/bench/bench.py $(O) '$(BENCH)' $(CAPTURES)
	+@$(if $(filter board,$(BENCH)),$(SUBMAKE) bench-board)
