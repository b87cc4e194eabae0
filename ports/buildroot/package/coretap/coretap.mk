################################################################################
#
# coretap
#
################################################################################

# The package builds the source tree that it is part of.
CORETAP_VERSION = 0.2.0
CORETAP_SITE = $(abspath $(BR2_EXTERNAL_CORETAP_PATH)/../..)
CORETAP_SITE_METHOD = local
CORETAP_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude=/build --exclude=/.config
CORETAP_LICENSE = MIT
CORETAP_LICENSE_FILES = LICENSE

CORETAP_DEPENDENCIES = host-pkgconf elfutils libuv opencsd zlib

ifeq ($(BR2_PACKAGE_CORETAP_ZSTD),y)
CORETAP_DEPENDENCIES += zstd
endif

ifeq ($(BR2_PACKAGE_CORETAP_HOST_TOOLS),y)
CORETAP_DEPENDENCIES += json-c ncurses xz
endif

ifeq ($(BR2_PACKAGE_CORETAP_LIBIBERTY),y)
CORETAP_DEPENDENCIES += binutils
endif

ifeq ($(BR2_PACKAGE_CORETAP_SERVE),y)
CORETAP_DEPENDENCIES += libmicrohttpd
endif

# Each of coretap's Kconfig options has a Buildroot option of the same name.
CORETAP_OPTIONS = \
	SOURCE_PERF SOURCE_SYSFS CAPTURE_FILES ZSTD PERF_DATA_ONLY FAST_ENGINE \
	FAST_ETM4_ONLY SAMPLES TIMING COMPACT HOST_TOOLS LIBIBERTY SERVE SMALL \
	STACK_COPIES MEMORY_KIB AUX_RING_KIB PACKET_RING ADDRESS

CORETAP_MAKE_OPTS = \
	O=build PREFIX=/usr DESTDIR=$(TARGET_DIR) \
	$(foreach option,$(CORETAP_OPTIONS),CONFIG_$(option)=$(BR2_PACKAGE_CORETAP_$(option)))

# 64-bit atomics are library calls before ARMv6K.
ifeq ($(BR2_TOOLCHAIN_HAS_LIBATOMIC),y)
CORETAP_MAKE_OPTS += LDLIBS=-latomic
endif

CORETAP_MAKE = $(TARGET_MAKE_ENV) $(TARGET_CONFIGURE_OPTS) $(MAKE) -C $(@D) $(CORETAP_MAKE_OPTS)

define CORETAP_BUILD_CMDS
	$(CORETAP_MAKE)
endef

define CORETAP_INSTALL_TARGET_CMDS
	$(CORETAP_MAKE) install
endef

ifeq ($(BR2_PACKAGE_CORETAP_SERVICE),y)
define CORETAP_INSTALL_INIT_SYSV
	$(CORETAP_MAKE) INIT_SCRIPT=/etc/init.d/S90coretap install-sysv
endef

define CORETAP_INSTALL_INIT_SYSTEMD
	$(CORETAP_MAKE) install-systemd
endef
endif

ifeq ($(BR2_PACKAGE_CORETAP_LIVE),y)
CORETAP_LINUX_FRAGMENTS = \
	$(CORETAP_SITE)/ports/kconfig/linux/coresight.cfg \
	$(CORETAP_SITE)/ports/kconfig/linux/coresight-$(if $(BR2_aarch64),arm64,arm).cfg

define CORETAP_LINUX_CONFIG_FIXUPS
	$(foreach option,$(shell sed -n 's/=y$$//p' $(CORETAP_LINUX_FRAGMENTS)),
		$(call KCONFIG_ENABLE_OPT,$(option))
	)
endef
endif

# These hooks run just before the target is stripped.
ifeq ($(BR2_PACKAGE_CORETAP_KEEP_SYMBOLS),y)
CORETAP_SYMBOLS_DIR = $(BASE_DIR)/symbols

define CORETAP_KEEP_SYMBOLS
	READELF=$(TARGET_READELF) $(CORETAP_PKGDIR)/keep-symbols.sh \
		$(TARGET_DIR) $(STAGING_DIR) $(CORETAP_SYMBOLS_DIR) \
		$(if $(BR2_LINUX_KERNEL),$(LINUX_DIR)/vmlinux)
endef
CORETAP_TARGET_FINALIZE_HOOKS += CORETAP_KEEP_SYMBOLS

.PHONY: coretap-clean-symbols
clean: coretap-clean-symbols
coretap-clean-symbols:
	rm -rf $(CORETAP_SYMBOLS_DIR)
endif

HOST_CORETAP_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = $(CORETAP_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS)
HOST_CORETAP_DEPENDENCIES = \
	host-elfutils host-json-c host-libuv host-ncurses host-opencsd host-pkgconf \
	host-xz host-zlib host-zstd

# Buildroot has no host variant of libmicrohttpd, nor of the wide ncurses.
HOST_CORETAP_MAKE = $(HOST_MAKE_ENV) $(HOST_CONFIGURE_OPTS) $(MAKE) -C $(@D) \
	O=build PREFIX=$(HOST_DIR) KCONFIG_CONFIG=ports/kconfig/host.config CONFIG_SERVE=n CONFIG_LIBIBERTY=n \
	CURSES_LIB=-lncurses

define HOST_CORETAP_BUILD_CMDS
	$(HOST_CORETAP_MAKE)
endef

define HOST_CORETAP_INSTALL_CMDS
	$(HOST_CORETAP_MAKE) install
endef

$(eval $(generic-package))
$(eval $(host-generic-package))
