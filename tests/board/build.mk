# Cross builds from Debian's packages, and the test of both on real drivers. See docs/board.md.

RIG_CACHE ?= $(O)/rig
RIG := $(abspath $(RIG_CACHE))
RIG_KERNELS ?= 6.12 6.1
RIG_GUEST := $(O)/guest
RIG_JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc))
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf

.PHONY: cross-arm64 cross-armhf cross-tools board-test board-parts

cross-tools:
	@tests/install-packages.sh cross

$(RIG)/%/.done:
	@RIG_CACHE=$(RIG) tests/board/fetch.sh $*

cross-arm64 cross-armhf: cross-%: cross-tools $(RIG)/sysroot/.done
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) all O=$(O)/$* \
		KCONFIG_CONFIG=ports/kconfig/board.config \
		CC='$(TRIPLET_$*)-gcc --sysroot=$(RIG)/sysroot' \
		LDFLAGS='$(foreach lib,usr/lib lib,$(foreach folder,$(RIG)/sysroot/$(lib)/$(TRIPLET_$*),\
			-L$(folder) -Wl,-rpath-link,$(folder))) $(LDFLAGS)'

WORKLOAD_SOURCES := $(wildcard tests/board/guest/*.c) tests/board/guest/loops.S \
	$(addprefix tests/generator/,base.c encoder.c formatter.c packets.c)

$(RIG_GUEST)/workload: $(WORKLOAD_SOURCES) tests/board/model/csmodel.h | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_arm64)-gcc -I. -D_GNU_SOURCE -std=c11 -O2 $(WARNINGS) -pthread -o $@ \
		$(WORKLOAD_SOURCES)

$(RIG_GUEST)/libloops.so: tests/board/guest/loops.S | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_arm64)-gcc -shared -DIN_LIBRARY -o $@ $<

$(RIG)/linux-%/modules/csmodel.ko: $(wildcard tests/board/model/*) $(RIG)/linux-%/.done | cross-tools
	@tests/board/build-model.sh $(RIG)/linux-$*

.PRECIOUS: $(RIG)/%/.done
board-parts: $(RIG_KERNELS:%=$(RIG)/linux-%/modules/csmodel.ko) $(RIG)/tools/.done cross-arm64 \
	cross-armhf $(RIG_GUEST)/workload $(RIG_GUEST)/libloops.so

# CHECKS=PATTERN runs the checks whose name contains it.
board-test:
	@tests/install-packages.sh cross qemu
	@$(MAKE) --no-print-directory -s $(RIG_JOBS) board-parts
	@RIG_CACHE=$(RIG) CHECKS='$(CHECKS)' tests/board/run.sh $(O) $(RIG_KERNELS)
