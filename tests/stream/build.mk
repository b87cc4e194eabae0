SOAK_GB ?= 20

.PHONY: soak
soak: $(O)/coretap
	@$(TEST_ENVIRONMENT) tests/stream/soak.py $(SOAK_GB) $(SOAK_CAPTURE) $(SOAK_SYSROOT)
