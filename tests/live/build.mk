LIVE_TEST_OBJECTS := $(O)/tests/live/fake_kernel.o $(O)/tests/live/live_test.o

$(addprefix $(O)/tests/live/test_,brakes core_counters idle_guard lossless perf_mode probe_parts sysfs_mode): \
	$(LIVE_TEST_OBJECTS)

$(O)/tests/live/bench_budget: $(O)/tests/live/bench_budget.o $(O)/tests/live/fake_kernel.o \
		$(GENERATOR_OBJECTS) $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(libs-y)

.PHONY: bench-budget
bench-budget: $(O)/tests/live/bench_budget
	@rm -rf $(O)/bench-budget
	@tests/live/make-board.sh $(O)/bench-budget etm4:0 etr0:0
	@$< $(O)/bench-budget
