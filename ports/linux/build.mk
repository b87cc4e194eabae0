sources-$(CONFIG_LIVE) += $(wildcard ports/linux/*.c \
	$(patsubst %,ports/linux/%/*.c,board hold os plan schedule sideband target tracing))
sources-$(CONFIG_SOURCE_PERF) += $(filter-out %/stack_copy.c,$(wildcard ports/linux/perf/*.c))
sources-$(CONFIG_STACK_COPIES) += ports/linux/perf/stack_copy.c
sources-$(CONFIG_SOURCE_SYSFS) += $(wildcard ports/linux/sysfs/*.c)
ifeq ($(CONFIG_LIVE),y)
sources-$(CONFIG_TIMING) += $(wildcard ports/linux/watch/*.c)
libs-$(CONFIG_TIMING) += -ldl
absent-$(CONFIG_TIMING) += ports/linux/absent/sentry.c
absent-$(CONFIG_STACK_COPIES) += ports/linux/absent/stack_copy.c
absent-$(CONFIG_SOURCE_PERF) += ports/linux/absent/perf_mode.c
absent-$(CONFIG_SOURCE_SYSFS) += ports/linux/absent/sysfs_mode.c
endif

# Nothing here runs for each byte of trace, so it is built for size.
$(O)/ports/linux/%.o $(O)/agent/cmd/%.o: private CFLAGS += -Os
