sources-$(CONFIG_CAPTURE_FILES) += $(wildcard ports/capture/*.c)
libs-$(CONFIG_ZSTD) += -lzstd
