################################################################################
#
# opencsd
#
################################################################################

# Buildroot has OpenCSD only for the target. This adds the host variant that
# host-coretap needs, with the same version, site and hashes.
ifeq ($(HOST_OPENCSD_NAME),)
HOST_OPENCSD_MAKE = $(HOST_CONFIGURE_OPTS) $(MAKE) -C $(@D)/decoder/build/linux

define HOST_OPENCSD_BUILD_CMDS
	$(HOST_OPENCSD_MAKE) all
endef

define HOST_OPENCSD_INSTALL_CMDS
	$(HOST_OPENCSD_MAKE) PREFIX=$(HOST_DIR) install
endef

$(eval $(host-generic-package))
HOST_OPENCSD_HASH_FILES = $(OPENCSD_HASH_FILES)
endif
