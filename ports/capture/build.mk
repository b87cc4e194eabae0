CAPTURE_DUMPS := $(addprefix ports/capture/,port_frames.c raw_dump.c raw_survey.c snapshot.c snapshot_device.c)

sources-$(CONFIG_CAPTURE_FILES) += $(filter-out %_absent.c %/inflater.c $(CAPTURE_DUMPS),$(wildcard ports/capture/*.c)) \
	$(if $(CONFIG_PERF_DATA_ONLY),ports/capture/dumps_absent.c,$(CAPTURE_DUMPS))
sources-$(CONFIG_ZSTD) += ports/capture/inflater.c
libs-$(CONFIG_ZSTD) += -lzstd
absent-$(CONFIG_ZSTD) += ports/capture/inflater_absent.c
