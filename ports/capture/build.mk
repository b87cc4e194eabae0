sources-$(CONFIG_CAPTURE_FILES) += $(filter-out ports/capture/inflater%,$(wildcard ports/capture/*.c))
sources-$(CONFIG_ZSTD) += ports/capture/inflater.c
libs-$(CONFIG_ZSTD) += -lzstd
absent-$(CONFIG_ZSTD) += ports/capture/inflater_absent.c
