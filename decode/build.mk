sources-y += $(filter-out decode/fast/% decode/sample/%,$(wildcard decode/*.c decode/*/*.c))
sources-y += $(if $(CONFIG_FAST_ENGINE),$(filter-out %/absent.c,$(wildcard decode/fast/*.c)),\
	decode/fast/absent.c)
sources-$(CONFIG_SAMPLES) += $(wildcard decode/sample/*.c)
