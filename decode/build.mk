FAST_ENGINE_SOURCES := $(addprefix decode/fast/,fast.c cached_decode.c run_scan.c run_scan_avx2.c walk.c)

sources-y += $(filter-out $(FAST_ENGINE_SOURCES) decode/sample/%,$(wildcard decode/*.c decode/*/*.c))
sources-$(CONFIG_FAST_ENGINE) += $(FAST_ENGINE_SOURCES)
sources-$(CONFIG_SAMPLES) += $(wildcard decode/sample/*.c)
