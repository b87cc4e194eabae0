# Builds, installs and starts coretap as a packager would. These are too slow for "make test".
# Some scripts compile the whole tree several times, so they get longer than other tests do.

.PHONY: packaging-test board-downloads
packaging-test:
	@tests/install-packages.sh build test cross llvm ci-packaging
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) all cross-arm64 cross-arm64-small cross-armhf
	@$(TEST_ENVIRONMENT) BUILD=$(abspath $(O)) CROSS_SYSROOT=$(RIG)/sysroot TEST_TIMEOUT=900 \
		tests/run.sh $(sort $(wildcard tests/packaging/check_*$(TESTS)*.sh))

# So that CI can fetch these while it compiles.
board-downloads: $(patsubst %,$(RIG)/%/.done,sysroot tools $(RIG_KERNELS:%=linux-%))
