# The tracing board, and the tests on it. See docs/tracing-board.md.

RIG_CACHE ?= $(O)/rig
RIG := $(abspath $(RIG_CACHE))
RIG_KERNELS ?= 6.12 6.1 7.3
PARTS := $(O)/board
BOARD ?= cortex-a53
# The one series whose 32-bit kernel has the CoreSight drivers.
ARMHF_KERNEL := 6.12
RIG_JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc))

.PHONY: board board-test board-parts armhf-parts shipped-parts lab-test service-test bench-board

$(RIG)/%/.done:
	@RIG_CACHE=$(RIG) tests/board/fetch.sh $*

PLUGIN_SOURCES := $(wildcard tests/board/plugin/*.c) \
	$(addprefix tests/generator/,armv7_encoder.c base.c encoder.c formatter.c packets.c)

$(PARTS)/coresight.so: $(PLUGIN_SOURCES) $(wildcard tests/board/*/*.h tests/generator/*.h)
	@mkdir -p $(@D)
	cc -I. -D_GNU_SOURCE -std=c11 -O2 -g -flto $(WARNINGS) -shared -fPIC -fvisibility=hidden \
		-o $@ $(PLUGIN_SOURCES) -lz

$(PARTS)/linux-%/modules/csmodel.ko: $(wildcard tests/board/model/*) $(RIG)/linux-%/.done | cross-tools
	@tests/board/build-model.sh $(RIG)/linux-$* $(PARTS)/linux-$*

# The programs on the guest's PATH.
# They do not depend on where the tree is, so that a seed gives the same run in any checkout.
GUEST_FLAGS = -D_GNU_SOURCE -O2 -g $(call quote,-ffile-prefix-map=$(CURDIR)=.) -Wall -Wextra $(filter -Werror,$(WARNINGS)) -pthread
GUEST_PROGRAMS := $(addprefix $(PARTS)/programs/,workload libloops.so mixed exceptions nested control bare \
	unruly await oversleep idioms crowd rhythm mishap)

$(PARTS)/programs/workload $(PARTS)/programs/unruly: tests/board/guest/loops.S tests/board/guest/waiting.c
$(PARTS)/programs/await: tests/board/guest/waiting.c
$(PARTS)/programs/idioms $(PARTS)/programs/crowd: tests/board/guest/loops.S
$(PARTS)/programs/await: GUEST_FLAGS += -static -s

$(PARTS)/programs/%: tests/board/guest/%.c | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_arm64)-gcc $(GUEST_FLAGS) -o $@ $^

$(PARTS)/programs/%: tests/board/guest/%.cc | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_arm64)-g++ $(GUEST_FLAGS) -o $@ $^

$(PARTS)/programs/libloops.so: tests/board/guest/loops.S | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_arm64)-gcc -shared -DIN_LIBRARY -o $@ $<

$(PARTS)/programs/bare: tests/board/guest/bare.S | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_arm64)-gcc -static -nostdlib -Wl,--build-id=none -o $@ $<

# The same for 32-bit boards, and for the checks of 32-bit code on the default one.
ARMHF_PROGRAMS := $(addprefix $(PARTS)/armhf/,workload libloops.so mixed nested control await lua mishap rhythm)

$(PARTS)/armhf/workload: tests/board/guest/loops.S tests/board/guest/waiting.c
$(PARTS)/armhf/await: tests/board/guest/waiting.c
$(PARTS)/armhf/await: GUEST_FLAGS += -static -s

$(PARTS)/armhf/%: tests/board/guest/%.c | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_armhf)-gcc $(GUEST_FLAGS) -o $@ $^

$(PARTS)/armhf/libloops.so: tests/board/guest/loops.S | cross-tools
	@mkdir -p $(@D)
	$(TRIPLET_armhf)-gcc -shared -DIN_LIBRARY -o $@ $<

$(PARTS)/armhf/lua: $(RIG)/tools-armhf/.done
	@mkdir -p $(@D)
	cp $(RIG)/tools-armhf/usr/bin/lua5.4 $@

# Programs as small systems ship them. The guest gets SHIPPED, and the host's sysroot SYMBOLS has its files unstripped.
SHIPPED := $(PARTS)/shipped
SYMBOLS := $(PARTS)/symbols
UNSTRIPPED := $(SYMBOLS)/test/shipped
SHIPPED_NAMES := lua-frameless lua-thumb lua-musl busybox goroutines
LUA_SOURCES = $(filter-out %/luac.c,$(wildcard $(RIG)/sources/lua/src/*.c))
MUSL := $(RIG)/sources/musl/usr/lib/aarch64-linux-musl
NO_TABLES := -fomit-frame-pointer -fno-unwind-tables -fno-asynchronous-unwind-tables
BUSYBOX_OPTIONS := BUSYBOX LFS AWK GZIP SED SORT SHA256SUM

$(UNSTRIPPED)/lua-frameless: LUA_BUILD = $(TRIPLET_arm64)-gcc -O2 -fomit-frame-pointer $(LUA_SOURCES) -lm
$(UNSTRIPPED)/lua-thumb: LUA_BUILD = $(TRIPLET_armhf)-gcc -O2 -mthumb -fomit-frame-pointer $(LUA_SOURCES) -lm
$(UNSTRIPPED)/lua-musl: LUA_BUILD = $(TRIPLET_arm64)-gcc -O2 $(NO_TABLES) -static -nostdlib -nostdinc \
	-isystem $(subst /lib/aarch64,/include/aarch64,$(MUSL)) $(MUSL)/crt1.o $(MUSL)/crti.o $(LUA_SOURCES) \
	$(MUSL)/libc.a -lgcc $(MUSL)/libc.a $(MUSL)/crtn.o

$(UNSTRIPPED)/lua-%: $(RIG)/sources/.done | cross-tools
	@mkdir -p $(@D)
	$(LUA_BUILD) -DLUA_USE_POSIX -o $@

# BusyBox leaves out unwind tables and frame pointers by itself.
$(UNSTRIPPED)/busybox: $(RIG)/sources/.done | cross-tools
	@rm -rf $(PARTS)/busybox && mkdir -p $(@D) && cp -r $(RIG)/sources/busybox $(PARTS)
	cd $(PARTS)/busybox && unset MAKEFLAGS O CFLAGS CPPFLAGS LDFLAGS && { make allnoconfig && \
		sed -i $(foreach name,$(BUSYBOX_OPTIONS),-e 's/.*CONFIG_$(name) is not set/CONFIG_$(name)=y/') .config && \
		yes '' | make oldconfig && make CROSS_COMPILE=$(TRIPLET_arm64)- busybox_unstripped; } >log 2>&1
	cp $(PARTS)/busybox/busybox_unstripped $@

$(UNSTRIPPED)/goroutines: tests/board/guest/goroutines.go
	@tests/install-packages.sh go
	GOARCH=arm64 CGO_ENABLED=0 GOCACHE=$(abspath $(PARTS))/go go build -trimpath -o $@ $<

$(SHIPPED)/%: $(UNSTRIPPED)/%
	@mkdir -p $(@D)
	$(TRIPLET_$(if $(filter %-thumb,$*),armhf,arm64))-strip -o $@ $<

shipped-parts: $(SHIPPED_NAMES:%=$(SHIPPED)/%) $(SHIPPED_NAMES:%=$(UNSTRIPPED)/%)

armhf-parts: $(PARTS)/linux-$(ARMHF_KERNEL)-armhf/modules/csmodel.ko cross-armhf $(PARTS)/coresight.so \
	$(ARMHF_PROGRAMS)

.PRECIOUS: $(RIG)/%/.done
board-parts: $(RIG_KERNELS:%=$(PARTS)/linux-%/modules/csmodel.ko) $(RIG)/tools/.done cross-arm64 \
	$(PARTS)/coresight.so $(GUEST_PROGRAMS)

BOARD_ENVIRONMENT = RIG_CACHE=$(RIG) BUILD=$(O) PYTHONDONTWRITEBYTECODE=1
BOARD_KERNEL = $(firstword $(RIG_KERNELS))

# $(call prepare-board,TARGETS_AND_VARIABLES[,PARTS])
define prepare-board
@tests/install-packages.sh build cross qemu
+@$(MAKE) --no-print-directory -s $(RIG_JOBS) $(or $(2),board-parts) $(1)
endef

# Without SCRIPT it gives a shell, and builds the host's coretap for `top`.
ARMV7_CORE = $(patsubst cortex-%,%,$(filter cortex-a7 cortex-a15,$(BOARD)))
board:
	$(if $(ARMV7_CORE)$(filter cortex-a53,$(BOARD)),,$(error BOARD must be cortex-a53, cortex-a7 or cortex-a15))
	$(call prepare-board,RIG_KERNELS=$(BOARD_KERNEL) $(if $(SCRIPT),,all),$(if $(ARMV7_CORE),armhf-parts))
	@$(BOARD_ENVIRONMENT) tests/board/boot.sh $(if $(ARMV7_CORE),$(ARMHF_KERNEL)-$(ARMV7_CORE),$(BOARD_KERNEL)) $(call quote,$(OUT)) \
		$(call quote,$(SCRIPT)) $(FILES)

# tests/board/run.sh says what BOARD_SUITE, GUESTS and CHECKS choose.
board-test:
	$(call prepare-board,cross-armhf all $(if $(CHECKS)$(filter full,$(BOARD_SUITE)),armhf-parts shipped-parts))
	@$(BOARD_ENVIRONMENT) CHECKS=$(call quote,$(CHECKS)) GUESTS=$(call quote,$(GUESTS)) \
		tests/board/run.sh $(RIG_KERNELS)

lab-test:
	@tests/install-packages.sh lab
	$(call prepare-board,RIG_KERNELS=$(BOARD_KERNEL) all)
	@$(BOARD_ENVIRONMENT) tests/board/lab/run.py $(BOARD_KERNEL)

service-test:
	$(call prepare-board,RIG_KERNELS=$(BOARD_KERNEL) $(RIG)/systemd/.done)
	@$(BOARD_ENVIRONMENT) tests/board/boot.sh $(BOARD_KERNEL) '' tests/board/guest/service.sh \
		tests/board/guest/first-process.sh ports/init/coretap.service ports/init/coretap.conf \
		ports/init/coretap.init $(RIG)/systemd/root.tar

bench-board:
	$(call prepare-board,RIG_KERNELS=$(BOARD_KERNEL) $(RIG)/bench/.done all)
	@$(BOARD_ENVIRONMENT) tests/board/boot.sh $(BOARD_KERNEL) '' tests/board/guest/bench.sh \
		tests/board/guest/job.lua
	@rm -rf $(O)/bench-shares
	@$(BOARD_ENVIRONMENT) tests/board/shares.py $(BOARD_KERNEL) $(or $(SEEDS),1 2 3)
