include $(sort $(wildcard $(BR2_EXTERNAL_CORETAP_PATH)/package/*/*.mk))

# The build ID is asked for in the wrapper, after BR2_REPRODUCIBLE has turned
# it off there: some packages give TARGET_LDFLAGS to ld itself. The tables are
# not, as boot loaders cannot link with them. BusyBox turns them off after
# TARGET_CFLAGS, and EXTRA_CFLAGS comes after that.
ifeq ($(BR2_PACKAGE_CORETAP_TRACEABLE),y)
TOOLCHAIN_WRAPPER_OPTS += -Wl,--build-id=sha1
TARGET_CFLAGS += -funwind-tables
BUSYBOX_MAKE_OPTS += EXTRA_CFLAGS="-funwind-tables $(if $(BR2_aarch64),-fno-omit-frame-pointer)"
endif
