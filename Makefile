# Each folder lists its own sources and rules in a build.mk. See docs/packaging.md.

VERSION := 0.1.0
O ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
ifeq ($(origin CC),default)
CC := $(if $(CROSS_COMPILE),$(CROSS_COMPILE)gcc,cc)
endif

KCONFIG_CONFIG ?= $(firstword $(wildcard .config) ports/kconfig/default.config)
include $(KCONFIG_CONFIG)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
ALL_CPPFLAGS = -I. -include $(O)/config.h -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(CFLAGS)

.PHONY: all clean FORCE
all: $(O)/coretap

# Sources go in sources-y and libraries in libs-y, by way of a Kconfig symbol in place of the y.
libs-y := -lopencsd_c_api -lopencsd -lstdc++ -lelf -luv
include $(sort $(wildcard ringbuf/build.mk decode/build.mk ports/*/build.mk agent/build.mk agent/*/build.mk))
OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(sources-y)))

$(O)/coretap: $(O)/agent/main.o $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(libs-y) $(LDLIBS)

$(O)/%.o: %.c $(O)/config.h
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when it would differ, so that its date says when the configuration changed.
$(O)/config.h: FORCE
	@mkdir -p $(@D)
	@{ sed -n -e 's/^\(CONFIG_[A-Z0-9_]*\)=y$$/#define \1 1/p' -e t \
		-e 's/^\(CONFIG_[A-Z0-9_]*\)=/#define \1 /p' $(KCONFIG_CONFIG); \
	   echo '#define CORETAP_VERSION "$(VERSION)"'; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

clean:
	rm -rf $(O)

include $(wildcard tests/build.mk tests/*/build.mk)
-include $(shell find $(O) -name '*.d' -type f 2>/dev/null)
