################################################################################
#
# libuv
#
################################################################################

# Buildroot has libuv only for the target. This adds the host variant that
# host-coretap needs, with the same version, site and hashes.
ifeq ($(HOST_LIBUV_NAME),)
HOST_LIBUV_DEPENDENCIES += host-pkgconf

$(eval $(host-autotools-package))
HOST_LIBUV_HASH_FILES = $(LIBUV_HASH_FILES)
endif
