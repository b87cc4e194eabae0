# Fuzzers and sanitizers, each in a build of its own under $(O).

FUZZERS := $(patsubst %.c,$(O)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_OBJECTS := $(O)/tests/fuzz/harness.o $(GENERATOR_OBJECTS) $(OBJECTS)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all -fsanitize=address,undefined
SANITIZER_ENVIRONMENT := LSAN_OPTIONS=suppressions=$(CURDIR)/tests/fuzz/leaks.supp:print_suppressions=0 \
	TSAN_OPTIONS=halt_on_error=1 TEST_TIMEOUT=400

$(FUZZERS): %: %.o $(FUZZ_OBJECTS)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(libs-y)

$(O)/tests/fuzz/make_seeds: %: %.o $(FUZZ_OBJECTS)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(libs-y)

.PHONY: fuzzers fuzz-test sanitizer-test
fuzzers: $(FUZZERS) $(O)/tests/fuzz/make_seeds

# FUZZ="engines frames" picks fuzzers; FUZZ_SECONDS=600 runs each for so long.
fuzz-test:
	@tests/install-packages.sh build ci-fuzz
	+@$(SUBMAKE) O=$(O)/fuzz CC=clang CFLAGS='$(SANITIZE),fuzzer-no-link' fuzzers
	@$(SANITIZER_ENVIRONMENT) tests/fuzz/run.sh $(O)/fuzz/tests/fuzz $(FUZZ)

# All tests under ASan and UBSan, then those with threads under TSan, which needs a fixed layout.
sanitizer-test:
	@tests/install-packages.sh build test ci-fuzz
	+@$(SANITIZER_ENVIRONMENT) $(SUBMAKE) O=$(O)/asan CC=gcc CFLAGS='$(SANITIZE)' run-tests
	+@$(SANITIZER_ENVIRONMENT) setarch -R $(SUBMAKE) O=$(O)/tsan CC=gcc \
		CFLAGS='-O1 -g -fsanitize=thread' run-tests TESTS='stream/ limits/test_jobs live/'
