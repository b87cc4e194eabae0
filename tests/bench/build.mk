# A folder of NAME.data and sysroot/. BENCH picks some of the parts that bench.py lists.
CAPTURES ?= $(firstword $(wildcard ../shared/captures/truth) tests/demo)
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
	+@$(SUBMAKE) bench-tools $(if $(filter cost,$(or $(BENCH),cost)),cross-arm64)
	@tests/bench/bench.py $(O) $(CAPTURES) $(BENCH)
