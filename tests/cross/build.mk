# Cross builds, against Debian's libraries. tests/board/build.mk fetches the sysroot into $(RIG).

TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf

.PHONY: cross-arm64 cross-armhf cross-arm64-small cross-tools
cross-tools:
	@tests/install-packages.sh cross

# $(call sysroot-ldflags,ARCHITECTURE)
sysroot-ldflags = $(foreach folder,$(patsubst %,$(RIG)/sysroot/%/$(TRIPLET_$(1)),usr/lib lib),\
	-L$(folder) -Wl,-rpath-link,$(folder))

cross-arm64 cross-armhf: cross-%: cross-tools $(RIG)/sysroot/.done
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) all O=$(O)/$* \
		KCONFIG_CONFIG=ports/kconfig/board.config \
		CC='$(TRIPLET_$*)-gcc --sysroot=$(RIG)/sysroot' \
		LDFLAGS='$(call sysroot-ldflags,$*) $(LDFLAGS)'

# The same features as cross-arm64. docs/packaging.md says what each flag is for.
SMALLEST_CFLAGS := -O2 -g -mcmodel=tiny
SMALLEST_LDFLAGS := -fuse-ld=lld -Wl,-O2,--icf=safe,-z,now,-z,pack-relative-relocs

cross-arm64-small: cross-tools $(RIG)/sysroot/.done
	@tests/install-packages.sh llvm
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) all O=$(O)/arm64-small \
		KCONFIG_CONFIG=ports/kconfig/board.config FOR_SIZE=-Oz CFLAGS='$(SMALLEST_CFLAGS)' \
		CC='clang-19 --target=$(TRIPLET_arm64) --sysroot=$(RIG)/sysroot' \
		LDFLAGS='--gcc-toolchain=/usr $(call sysroot-ldflags,arm64) $(SMALLEST_LDFLAGS) $(LDFLAGS)'
