#!/bin/sh
# Kconfig, the committed configurations, and Buildroot's and Yocto's options say the same thing.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

buildroot=$root/ports/buildroot/package/coretap
recipe=$(echo "$root"/ports/yocto/recipes-*/coretap/coretap_*.bb)
settable=$(sed -n '/^config LIVE/d; s/^config //p' "$root/Kconfig")

header() {
	build "$@" "$scratch/$1/config.h"
}

each_defconfig_is_complete() {
	for name in default board tiny host; do
		build "$name" "${name}_defconfig" && build "$name" olddefconfig &&
			diff -u "$root/ports/kconfig/$name.config" "$name/.config" || return
	done
}

the_default_configuration_is_that_of_kconfig() {
	mkdir empty && : >empty/.config && build empty olddefconfig &&
		diff -u "$root/ports/kconfig/default.config" empty/.config
}

# The keys are: down to the fast engine, n, quit, and save.
menuconfig_saves_a_change() {
	build menu defconfig &&
		{ sleep 2 && printf jnqy && sleep 1; } |
		TERM=xterm timeout 60 script -qec "make -C '$root' O='$scratch/menu' menuconfig" /dev/null &&
		contains menu/.config "# CONFIG_FAST_ENGINE is not set"
}

the_header_has_the_values_and_follows_dependencies() {
	CONFIG_SAMPLES=y header values KCONFIG_CONFIG=ports/kconfig/tiny.config CONFIG_HOST_TOOLS=y \
		CONFIG_SOURCE_PERF=n CONFIG_MEMORY_KIB=2048 'CONFIG_ADDRESS="[::1]:1"' &&
		equals "$(sed -n 's/^#define CONFIG_//p' values/config.h | tr '\n' ,)" \
			'FAST_ENGINE 1,SMALL 1,MEMORY_KIB 2048,AUX_RING_KIB 1024,PACKET_RING 64,ADDRESS "[::1]:1",'
}

# switches FOLDER: which of the host tools, and of the options that they select, are on.
switches() {
	sed -nE 's/^#define CONFIG_(TIMING|COMPACT|HOST_TOOLS) 1/\1/p' "$1/config.h" | xargs
}

# The file is from a release that had neither option.
the_host_tools_select_timing_and_the_compact_form() {
	old=KCONFIG_CONFIG=tests/release/0.1.0/board.config
	header old_board "$old" && equals "$(switches old_board)" "" &&
		header old_host "$old" CONFIG_HOST_TOOLS=y &&
		equals "$(switches old_host)" "TIMING COMPACT HOST_TOOLS" &&
		header no_host CONFIG_CAPTURE_FILES=n CONFIG_TIMING=n && equals "$(switches no_host)" COMPACT &&
		contains "$buildroot/Config.in" "select BR2_PACKAGE_CORETAP_TIMING" &&
		contains "$buildroot/Config.in" "select BR2_PACKAGE_CORETAP_COMPACT"
}

mistakes_are_named() {
	grep -v PACKET_RING "$root/ports/kconfig/board.config" >old.config
	refuses "CONFIG_SAMPLE is not an option" header bad CONFIG_SAMPLE=n &&
		refuses "CONFIG_SAMPLES must be y or n" header bad CONFIG_SAMPLES=1 &&
		refuses "nowhere does not exist" header bad KCONFIG_CONFIG=nowhere &&
		refuses "make olddefconfig" header bad KCONFIG_CONFIG="$scratch/old.config" &&
		refuses "python3-kconfiglib" build bad menuconfig PYTHON= &&
		refuses "source tree" make -n -C "$root" O=.
}

# limits FILE SYMBOL: its default and range.
limits() {
	sed -n "/^config $2\$/,/help/p" "$1" | grep -E '^.(default ["0-9]|range)' | sort
}

buildroot_has_every_option_with_the_same_limits() {
	for symbol in $settable; do
		contains "$buildroot/Config.in" "config BR2_PACKAGE_CORETAP_$symbol" &&
			sed -n '/^CORETAP_OPTIONS/,/^$/p' "$buildroot/coretap.mk" | grep -w "$symbol" &&
			equals "$(limits "$buildroot/Config.in" "BR2_PACKAGE_CORETAP_$symbol")" \
				"$(limits "$root/Kconfig" "$symbol")" || return
	done
}

yocto_has_every_switch() {
	for symbol in $settable; do
		[ -n "$(limits "$root/Kconfig" "$symbol")" ] ||
			contains "$recipe" "\"CONFIG_$symbol=y,CONFIG_$symbol=n" || return
	done
}

both_have_the_version_and_yocto_the_licence() {
	version=$("$CORETAP" --version | awk '{ print $2; exit }')
	contains "$buildroot/coretap.mk" "CORETAP_VERSION = $version" &&
		equals "${recipe##*/}" "coretap_$version.bb" &&
		contains "$recipe" "md5=$(md5sum <"$root/LICENSE" | cut -c -32)"
}

check each_defconfig_is_complete
check the_default_configuration_is_that_of_kconfig
check menuconfig_saves_a_change
check the_header_has_the_values_and_follows_dependencies
check the_host_tools_select_timing_and_the_compact_form
check mistakes_are_named
check buildroot_has_every_option_with_the_same_limits
check yocto_has_every_switch
check both_have_the_version_and_yocto_the_licence
finish
