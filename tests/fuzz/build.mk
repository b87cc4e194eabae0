# Fuzzers and sanitizers, each in a build of its own under $(O).

FUZZERS := $(patsubst %.c,$(O)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_OBJECTS := $(O)/tests/fuzz/harness.o $(GENERATOR_OBJECTS) $(OBJECTS)
SANITIZE := -O1 -g1 -fno-omit-frame-pointer -fno-sanitize-recover=all -fsanitize=address,undefined
SANITIZER_ENVIRONMENT := LSAN_OPTIONS=suppressions=$(CURDIR)/tests/fuzz/leaks.supp:print_suppressions=0 \
	TSAN_OPTIONS=halt_on_error=1 TEST_TIMEOUT=400

$(FUZZERS): %: %.o $(FUZZ_OBJECTS)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(libs-y)

$(O)/tests/fuzz/make_seeds: %: %.o $(FUZZ_OBJECTS)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(libs-y)

.PHONY: fuzzers fuzz-build fuzz-test asan-build asan-test tsan-test sanitizer-test
fuzzers: $(FUZZERS) $(O)/tests/fuzz/make_seeds

fuzz-build:
	@tests/install-packages.sh build ci-fuzz
	+@$(SUBMAKE) O=$(O)/fuzz CC=clang CFLAGS='$(SANITIZE),fuzzer-no-link' fuzzers

# FUZZ="engines frames" picks fuzzers; FUZZ_SECONDS=600 runs each for so long.
fuzz-test: fuzz-build
	@$(SANITIZER_ENVIRONMENT) tests/fuzz/run.sh $(O)/fuzz/tests/fuzz $(FUZZ)

# All tests, under ASan and UBSan.
asan-build asan-test:
	@tests/install-packages.sh build test
	+@$(SANITIZER_ENVIRONMENT) $(SUBMAKE) O=$(O)/asan CC=gcc CFLAGS='$(SANITIZE)' \
		$(if $(filter asan-test,$@),run-tests,test-programs)

# The tests with threads. TSan needs a fixed layout of memory.
tsan-test:
	@tests/install-packages.sh build test
	+@$(SANITIZER_ENVIRONMENT) setarch -R $(SUBMAKE) O=$(O)/tsan CC=gcc \
		CFLAGS='-O1 -g -fsanitize=thread' run-tests TESTS='stream/ live/ test_jobs'

sanitizer-test:
	+@$(MAKE) --no-print-directory -k -j1 asan-test tsan-test
