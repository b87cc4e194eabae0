PERF_MODE_SOURCES := $(addprefix ports/linux/,calibration.c filter.c perf_mode.c perf_reader.c \
	pmu.c sharing.c stacks.c)
SYSFS_MODE_SOURCES := ports/linux/sysfs_mode.c

sources-$(CONFIG_LIVE) += $(filter-out $(PERF_MODE_SOURCES) $(SYSFS_MODE_SOURCES),\
	$(wildcard ports/linux/*.c))
sources-$(CONFIG_SOURCE_PERF) += $(PERF_MODE_SOURCES)
sources-$(CONFIG_SOURCE_SYSFS) += $(SYSFS_MODE_SOURCES)
ifeq ($(CONFIG_LIVE),y)
absent-$(CONFIG_SOURCE_PERF) += ports/linux/absent/perf_mode.c
absent-$(CONFIG_SOURCE_SYSFS) += ports/linux/absent/sysfs_mode.c
endif

# Nothing here runs for each byte of trace, so it is built for size.
$(O)/ports/linux/%.o $(O)/agent/cmd/%.o: private CFLAGS += -Os
