# Reads the configuration into CONFIG_* variables and $(O)/config.h, and has the targets that
# change it. Only menuconfig and olddefconfig need a Kconfig tool.

# As in Linux, a build folder named with O= has a .config of its own.
DEFAULT_SAVED_CONFIG := $(if $(filter file,$(origin O)),.config,$(O)/.config)
GIVEN_CONFIG := $(or $(KCONFIG_CONFIG),$(GIVEN_CONFIG))
SAVED_CONFIG := $(or $(GIVEN_CONFIG),$(DEFAULT_SAVED_CONFIG))
KCONFIG_CONFIG := $(firstword $(GIVEN_CONFIG) $(wildcard $(SAVED_CONFIG) .config) \
	ports/kconfig/default.config)

CONFIG_SYMBOLS := $(addprefix CONFIG_,$(shell sed -n 's/^config //p' Kconfig))
CONFIG_VALUES := CONFIG_MEMORY_KIB CONFIG_AUX_RING_KIB CONFIG_PACKET_RING CONFIG_ADDRESS
CONFIG_SWITCHES := $(filter-out $(CONFIG_VALUES),$(CONFIG_SYMBOLS))

# The command line overrides the file. The environment, which may be another project's, does not.
$(foreach symbol,$(CONFIG_SYMBOLS),$(eval $(symbol) :=))
-include $(KCONFIG_CONFIG)
ON_COMMAND_LINE := $(sort $(foreach name,$(filter CONFIG_%,$(.VARIABLES)),\
	$(if $(filter command,$(origin $(name))),$(name))))
GIVEN_OPTIONS := $(or $(foreach name,$(ON_COMMAND_LINE),$(name)=$($(name))),$(GIVEN_OPTIONS))
$(foreach option,$(GIVEN_OPTIONS),$(eval $(option)))

# What a Kconfig tool would work out, for settings that have not been through one.
$(foreach symbol,$(CONFIG_SWITCHES),$(eval override $(symbol) := $(filter-out n,$($(symbol)))))
override CONFIG_ADDRESS := $(if $(CONFIG_ADDRESS),"$(subst ",,$(CONFIG_ADDRESS))")

# Kconfig's own rules, in its order: A:needs:B for "depends on B", and A:any:B:C for
# "def_bool B || C". "select B" is B:any:B:A. It may use no other kind.
RULES := $(shell awk '$$1 == "config" { name = $$2 } \
	$$1 == "depends" && $$2 == "on" { print name ":needs:" $$3 } \
	$$1 == "select" { print $$2 ":any:" $$2 ":" name } \
	$$1 == "def_bool" { $$1 = ""; gsub(/[ |]+/, ":"); print name ":any" $$0 }' Kconfig)
any-of = $(firstword $(foreach name,$(1),$(CONFIG_$(name))))
apply-rule = override CONFIG_$(word 1,$(1)) := \
	$(and $(call any-of,$(wordlist 3,$(words $(1)),$(1))),$(if $(filter any,$(1)),y,$(CONFIG_$(word 1,$(1)))))
$(foreach rule,$(RULES),$(eval $(call apply-rule,$(subst :, ,$(rule)))))

check-config = \
	$(if $(wildcard $(KCONFIG_CONFIG)),,$(error $(KCONFIG_CONFIG) does not exist; see "make help")) \
	$(foreach name,$(filter-out $(CONFIG_SYMBOLS),$(ON_COMMAND_LINE)),\
		$(error $(name) is not an option; Kconfig lists them)) \
	$(foreach symbol,$(CONFIG_SWITCHES),$(if $(filter-out y,$($(symbol))),\
		$(error $(symbol) must be y or n, not "$($(symbol))"))) \
	$(foreach symbol,$(CONFIG_VALUES),$(if $($(symbol)),,\
		$(error $(symbol) is not set in $(KCONFIG_CONFIG); run "make olddefconfig")))

DEFINITIONS = \
	$(foreach symbol,$(CONFIG_SWITCHES),$(if $($(symbol)),'$(symbol) 1')) \
	$(foreach symbol,$(CONFIG_VALUES),$(call quote,$(symbol) $($(symbol)))) \
	'CORETAP_VERSION "$(VERSION)"'

$(O)/config.h: FORCE
	$(check-config)
	@$(call write-if-changed,printf '#define %s\n' $(DEFINITIONS))

.PHONY: defconfig menuconfig olddefconfig
defconfig: default_defconfig

%_defconfig: ports/kconfig/%.config FORCE
	@mkdir -p $(dir $(SAVED_CONFIG))
	cp $< $(SAVED_CONFIG)

# A distribution's Kconfiglib belongs to its own Python, which may not be the first in PATH.
PYTHON ?= $(shell for python in python3 /usr/bin/python3; do \
	$$python -c 'import kconfiglib' 2>/dev/null && echo $$python && break; done)

menuconfig olddefconfig:
	$(if $(PYTHON),,$(error "make $@" needs Kconfiglib: install python3-kconfiglib))
	@mkdir -p $(dir $(SAVED_CONFIG))
	@[ -f $(SAVED_CONFIG) ] || [ ! -f $(KCONFIG_CONFIG) ] || cp $(KCONFIG_CONFIG) $(SAVED_CONFIG)
	KCONFIG_CONFIG=$(SAVED_CONFIG) $(PYTHON) -m $@ Kconfig
