# Cross builds, against Debian's libraries. tests/board/build.mk fetches the sysroot into $(RIG).

TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf

.PHONY: cross-arm64 cross-armhf cross-arm64-small cross-tools
cross-tools:
	@tests/install-packages.sh cross

# $(call sysroot-ldflags,ARCHITECTURE)
sysroot-ldflags = $(foreach folder,$(patsubst %,$(RIG)/sysroot/%/$(TRIPLET_$(1)),usr/lib lib),\
	-L$(folder) -Wl,-rpath-link,$(folder))

# The arm64 build would otherwise take its next 64 KiB of padding, and pass 512 KiB.
CROSS_OPTIONS_arm64 := CONFIG_PERF_DATA_ONLY=y CONFIG_FAST_ETM4_ONLY=y
# In under 1 MiB, erratum 843419 needs no stub, for which ld would keep 4 KiB in some layouts.
CROSS_LDFLAGS_arm64 := -Wl,-T,tests/cross/rodata_last.ld,--fix-cortex-a53-843419=adr

cross-arm64 cross-armhf: cross-%: cross-tools $(RIG)/sysroot/.done
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) all O=$(O)/$* \
		KCONFIG_CONFIG=ports/kconfig/board.config $(CROSS_OPTIONS_$*) \
		CC='$(TRIPLET_$*)-gcc --sysroot=$(RIG)/sysroot -ffile-prefix-map=$(RIG)=rig' \
		LDFLAGS='$(call sysroot-ldflags,$*) $(CROSS_LDFLAGS_$*) $(LDFLAGS)'

# All of board.config. docs/packaging.md says what each flag is for.
SMALLEST_CFLAGS := -O2 -g -mcmodel=tiny
SMALLEST_LDFLAGS := -fuse-ld=lld -Wl,-O2,--icf=safe,-z,now,-z,pack-relative-relocs

cross-arm64-small: cross-tools $(RIG)/sysroot/.done
	@tests/install-packages.sh llvm
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) all O=$(O)/arm64-small \
		KCONFIG_CONFIG=ports/kconfig/board.config FOR_SIZE=-Oz CFLAGS='$(SMALLEST_CFLAGS)' \
		CC='clang-19 --target=$(TRIPLET_arm64) --sysroot=$(RIG)/sysroot' \
		LDFLAGS='--gcc-toolchain=/usr $(call sysroot-ldflags,arm64) $(SMALLEST_LDFLAGS) $(LDFLAGS)'
