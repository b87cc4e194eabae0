# Each folder lists its own sources and rules in a build.mk. See "make help" and docs/packaging.md.

VERSION := 0.2.0
O ?= build

ifneq ($(words $(O)),1)
$(error O must name one folder, without spaces)
endif
ifeq ($(realpath $(O)),$(realpath .))
$(error O must not be the source tree itself)
endif

# "make install" must install what was built, and not build it anew with other settings.
ifeq ($(filter-out install install-%,$(or $(MAKECMDGOALS),all)),)
-include $(wildcard $(O)/settings.mk)
endif

CFLAGS ?= -O2 -g
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
ifeq ($(origin CC),default)
CC := $(if $(CROSS_COMPILE),$(CROSS_COMPILE)gcc,cc)
endif
INSTALL ?= install

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DATADIR ?= $(PREFIX)/share/coretap
COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions

.PHONY: all clean distclean dist help install install-harness uninstall lint check-all FORCE
.DELETE_ON_ERROR:
all: $(O)/coretap

quote = '$(subst ','\'',$(1))'
# Makes a command's output the target, whose date then says when that output last changed.
write-if-changed = mkdir -p $(@D) && $(1) >$@.$$$$ && \
	if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi

include ports/kconfig/config.mk

# Sources go in sources-y and libraries in libs-y, by way of a Kconfig symbol in place of the y.
# That is how every feature is selected. Where other code calls a feature, a stand-in goes in
# absent-$(CONFIG_FEATURE), and is linked when the feature is off.
libs-y := -lopencsd_c_api -lopencsd -lstdc++ -lelf -luv -lz
include $(sort $(wildcard ringbuf/build.mk decode/build.mk ports/*/build.mk agent/build.mk))
OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(sources-y) $(absent-)))

# pkg-config is asked about these libraries; any that it does not know is linked by name. OpenCSD
# is not among them, as its .pc file is either missing or leaves out the C API.
PACKAGES := -lelf=libelf -luv=libuv -lzstd=libzstd -ljson-c=json-c -ldw=libdw -lz=zlib \
	-llzma=liblzma -lmicrohttpd=libmicrohttpd -lncurses=ncurses -lncursesw=ncursesw
package-of = $(patsubst $(1)=%,%,$(filter $(1)=%,$(PACKAGES)))
ask-pkg-config = $(if $(call package-of,$(2)),$(shell $(PKG_CONFIG) $(1) $(call package-of,$(2)) 2>/dev/null))
INCLUDES := $(sort $(foreach lib,$(libs-y),$(call ask-pkg-config,--cflags-only-I,$(lib))))
libs-y := $(foreach lib,$(libs-y),$(or $(strip $(call ask-pkg-config,--libs,$(lib))),$(lib)))

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla $(if $(filter-out 0,$(WERROR)),-Werror)
ALL_CPPFLAGS = -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(INCLUDES) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread -ffunction-sections -fdata-sections \
	$(call quote,-ffile-prefix-map=$(CURDIR)=.) $(WARNINGS) $(SMALL_CFLAGS) $(CFLAGS)
ALL_LDFLAGS = -Wl,--gc-sections,--as-needed,-z,relro $(SMALL_LDFLAGS) $(LDFLAGS)

# Gives these flags back if the toolchain can build a program with them, and says nothing of them.
if-accepted = $(shell file=$$(mktemp) && echo 'int main(void) { return 0; }' | \
	$(CC) $(CFLAGS) $(LDFLAGS) -Werror $(1) -x c -o $$file - 2>/dev/null && echo $(1); rm -f $$file)

ifeq ($(CONFIG_SMALL),y)
# Every byte of trace, or every row, passes through these, so they keep the level that CFLAGS asks for.
HOT_SOURCES := $(filter-out %/caches.c %/careful_walk.c %/run_format.c %/straight_walk.c,\
	$(wildcard decode/fast/*.c)) \
	decode/count/emit.c decode/count/path_graph.c decode/count/tally.c \
	decode/reader/etm4_reader.c decode/etm4/packet.c decode/reader/armv7_reader.c decode/armv7/packet.c \
	decode/demux/deformatter.c decode/flow/execute.c decode/stack/follow.c \
	decode/stack/call_nodes.c decode/model/derive.c decode/base/table.c
COLD_OBJECTS := $(patsubst %.c,$(O)/%.o,$(filter-out $(HOT_SOURCES),agent/main.c $(sources-y) $(absent-)))
FOR_SIZE := $(if $(filter -O2 -O3,$(CFLAGS)),-Os)
# The cold objects are optimised as one when they are linked. gcc has to be told not to split them.
AS_ONE := $(if $(FOR_SIZE),$(or $(call if-accepted,-flto -flto-partition=one),$(call if-accepted,-flto)))
# Even at -Os, gcc spends registers, and so spills, on what it lifts out of loops.
COLD_CFLAGS := $(FOR_SIZE) $(AS_ONE) $(if $(FOR_SIZE),$(call if-accepted,-fno-move-loop-invariants))
SMALL_CFLAGS := -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer
SMALL_LDFLAGS := $(if $(AS_ONE),$(FOR_SIZE) $(AS_ONE) -fno-data-sections)
$(COLD_OBJECTS): ALL_CFLAGS += $(COLD_CFLAGS)
endif

# Only the sources that name an option or the version see config.h, so configurations share all
# other objects. main.c is such a source, so a change of options always links the program again.
CONFIGURED_OBJECTS := $(patsubst %.c,$(O)/%.o,$(shell grep -rlwF --include='*.c' \
	$(addprefix -e ,$(CONFIG_SYMBOLS) CORETAP_VERSION) $(wildcard agent decode ports ringbuf tests)))
$(CONFIGURED_OBJECTS): $(O)/config.h
$(CONFIGURED_OBJECTS): private ALL_CPPFLAGS += -include $(O)/config.h

$(O)/coretap: $(O)/agent/main.o $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(libs-y) $(LDLIBS)

$(O)/%.o: %.c $(O)/toolchain | $(O)/config.h $(O)/settings.mk
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The settings are expanded here, without any target's own flags.
HASH := \#
escape = $(subst $(HASH),\$(HASH),$(subst $$,$$$$,$(1)))
assignments = $(foreach name,$(1),$(call quote,$(name) := $(call escape,$($(name)))))
TOOLCHAIN := $(call assignments,CC CFLAGS CPPFLAGS LDFLAGS LDLIBS CURSES_LIB PKG_CONFIG WERROR)
SETTINGS := $(TOOLCHAIN) $(call assignments,GIVEN_CONFIG GIVEN_OPTIONS)

# A change to this file rebuilds every object.
$(O)/toolchain: FORCE
	@$(call write-if-changed,printf '%s\n' $(TOOLCHAIN) $(call assignments,SMALL_CFLAGS COLD_CFLAGS))

$(O)/settings.mk: FORCE
	@$(call write-if-changed,printf '%s\n' $(SETTINGS))

install: all
	$(INSTALL) -D -m 755 $(O)/coretap "$(DESTDIR)$(BINDIR)/coretap"
	$(INSTALL) -D -m 644 docs/coretap.1 "$(DESTDIR)$(MANDIR)/man1/coretap.1"
	$(INSTALL) -D -m 644 ports/bash/coretap.bash "$(DESTDIR)$(COMPLETION_DIR)/coretap"

install-harness:
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(DATADIR)" $(wildcard ports/harness/*)

uninstall: uninstall-service
	rm -f $(foreach file,$(notdir $(wildcard ports/harness/*)),"$(DESTDIR)$(DATADIR)/$(file)")
	rm -f "$(DESTDIR)$(BINDIR)/coretap" "$(DESTDIR)$(MANDIR)/man1/coretap.1" \
		"$(DESTDIR)$(COMPLETION_DIR)/coretap"

include ports/init/install.mk

# The files that git tracks, or in an unpacked tarball all of them, with nothing of this machine.
DIST := coretap-$(VERSION)
DIST_FILES = $(if $(wildcard .git),git ls-files,\
	find $(wildcard .ci .clang-* .flake8 .gitignore Kconfig LICENSE Makefile README.md) \
		agent decode docs ports ringbuf tests ! -type d | LC_ALL=C sort)
DIST_DATE = $(or $(SOURCE_DATE_EPOCH),\
	$(shell $(if $(wildcard .git),git log -1 --format=%ct,date -r Makefile +%s)))

dist:
	@mkdir -p $(O)
	$(DIST_FILES) >$(O)/$(DIST).list
	tar -cf $(O)/$(DIST).tar -T $(O)/$(DIST).list --transform='s,^,$(DIST)/,S' --format=gnu \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go=rX --mtime=@$(strip $(DIST_DATE))
	gzip -9nf $(O)/$(DIST).tar
	@rm $(O)/$(DIST).list

lint: $(O)/config.h
	@.ci/lint $(ALL_CPPFLAGS) -include $(O)/config.h -std=c11

check-all:
	@.ci/run --all

# A folder named with O= may hold other things, so only what a build puts there is removed.
clean:
	rm -rf $(if $(filter file,$(origin O)),$(O),$(addprefix $(O)/,\
		agent decode ports ringbuf tests coretap config.h settings.mk toolchain $(DIST).tar.gz))

distclean: clean
	rm -f $(DEFAULT_SAVED_CONFIG) $(DEFAULT_SAVED_CONFIG).old

define HELP
Build:      all (the default), clean, distclean, dist
Configure:  board_defconfig, tiny_defconfig, host_defconfig, defconfig (everything),
            menuconfig, olddefconfig; or set options directly, as in CONFIG_SAMPLES=n
Install:    install, install-harness, install-systemd, install-sysv, uninstall
Cross:      cross-arm64, cross-arm64-small, cross-armhf
Try:        demo, board [SCRIPT=FILE FILES=... OUT=DIR]
Check:      test, lint, sanitizer-test (asan-test and tsan-test), fuzz-test, consumer-test,
            packaging-test, board-test, lab-test, service-test; check-all [SEED=N] runs them all
Measure:    bench, bench-budget, bench-board, bench-scale, bench-serve, soak
Variables:  O, CC, CROSS_COMPILE, CFLAGS, CPPFLAGS, LDFLAGS, LDLIBS, PKG_CONFIG, WERROR,
            KCONFIG_CONFIG, DESTDIR, PREFIX; docs/packaging.md has the rest
endef

help:
	@:$(info $(HELP))

include $(wildcard tests/build.mk tests/*/build.mk)
-include $(shell find $(addprefix $(O)/,agent decode ports ringbuf tests) -name '*.d' -type f 2>/dev/null)
