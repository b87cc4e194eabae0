# Each export, read by the program that it is meant for. The packages are large, so this is for CI.

.PHONY: consumer-test run-consumer-tests
run-consumer-tests: $(O)/coretap $(O)/tests/tracegen
	@$(TEST_ENVIRONMENT) tests/run.sh $(wildcard tests/consumers/check_*.sh tests/consumers/check_*.py)

consumer-test:
	@tests/install-packages.sh build test ci-host $$(command -v npm >/dev/null || echo npm)
	@$(MAKE) --no-print-directory -s -j$$(nproc) run-consumer-tests
