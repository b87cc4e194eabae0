SOAK_GB ?= 20

.PHONY: soak
soak: $(O)/coretap
	@$(TEST_ENVIRONMENT) tests/stream/soak.py $(SOAK_GB) $(SOAK_CAPTURE) $(SOAK_SYSROOT)

.PHONY: bench-serve bench-scale
bench-serve: $(O)/coretap
	@$(TEST_ENVIRONMENT) tests/stream/bench_serve.py 100 200

bench-scale: $(O)/coretap
	@$(TEST_ENVIRONMENT) tests/host/bench_scale.py
