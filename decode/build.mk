DECODE_TIMING := $(filter-out %/absent.c,$(wildcard decode/watch/*.c))
DECODE_ARMV7 := $(wildcard decode/armv7/*.c) decode/fast/armv7_runs.c decode/fast/instruction_walk.c \
	decode/reader/armv7_reader.c
DECODE_COPIES := $(addprefix decode/image/,aarch32_frames.c frame_entry.c frame_rules.c) \
	decode/stack/unwinding_aarch32.c
DECODE_EMBEDDED := decode/image/embedded_symbols.c
FAST_ARMV7 := $(if $(CONFIG_FAST_ETM4_ONLY),,$(CONFIG_FAST_ENGINE))

sources-y += $(filter-out decode/fast/% decode/sample/% decode/watch/% decode/image/demangle% \
	%absent.c $(DECODE_ARMV7) $(DECODE_COPIES) $(DECODE_EMBEDDED),$(wildcard decode/*.c decode/*/*.c))
sources-$(CONFIG_FAST_ENGINE) += $(filter-out %/absent.c $(DECODE_ARMV7),$(wildcard decode/fast/*.c))
absent-$(CONFIG_FAST_ENGINE) += decode/fast/absent.c
sources-$(FAST_ARMV7) += $(DECODE_ARMV7)
absent-$(FAST_ARMV7) += decode/reader/armv7_absent.c
sources-$(CONFIG_STACK_COPIES) += $(DECODE_COPIES)
libs-$(CONFIG_STACK_COPIES) += -ldl
absent-$(CONFIG_STACK_COPIES) += decode/stack/copies_absent.c
sources-$(CONFIG_SAMPLES) += $(filter-out %/absent.c,$(wildcard decode/sample/*.c))
absent-$(CONFIG_SAMPLES) += decode/sample/absent.c
sources-$(CONFIG_TIMING) += $(DECODE_TIMING)
absent-$(CONFIG_TIMING) += decode/watch/absent.c
sources-$(CONFIG_HOST_TOOLS) += $(DECODE_EMBEDDED)
libs-$(CONFIG_HOST_TOOLS) += -llzma
absent-$(CONFIG_HOST_TOOLS) += decode/image/embedded_symbols_absent.c
sources-$(CONFIG_LIBIBERTY) += decode/image/demangle.c
libs-$(CONFIG_LIBIBERTY) += -liberty
absent-$(CONFIG_LIBIBERTY) += decode/image/demangle_runtime.c
