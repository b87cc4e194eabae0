#!/bin/sh
# The board build is small and links little, and the source suits other compilers and C libraries.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

: "${BUILD:?use make packaging-test}" "${CROSS_SYSROOT:?use make packaging-test}"

# fits PROGRAM KIB: stripped, and with its hardening.
fits() {
	aarch64-linux-gnu-strip -o stripped "$1" && echo "it has $(wc -c <stripped) bytes" &&
		[ "$(wc -c <stripped)" -le $(($2 * 1024)) ] &&
		readelf -ld stripped >headers && contains headers GNU_RELRO && contains headers PIE
}

the_board_builds_link_only_opencsd_libelf_libuv_and_zlib() {
	for board in arm64 arm64-small armhf; do
		equals "$(libraries "$BUILD/$board/coretap")" "libelf libopencsd_c_api libuv libz" || return
	done
}

report_by() {
	"$@" report "$root/tests/demo/demo.data" --sysroot "$root/tests/demo/sysroot" --format json \
		--view all --top 0
}

# decodes_alike BUILD EMULATOR: arm64 has NEON code, and armhf the portable kind.
decodes_alike() {
	report_by "$CORETAP" >here && report_by "$2" -L "$CROSS_SYSROOT" "$BUILD/$1/coretap" >there &&
		cmp here there
}

# builds_with_clang TRIPLET
builds_with_clang() {
	build "$1" -s KCONFIG_CONFIG=ports/kconfig/board.config CC="clang --target=$1" \
		CPPFLAGS="--sysroot=$CROSS_SYSROOT" \
		LDFLAGS="--sysroot=$CROSS_SYSROOT --gcc-toolchain=/usr -L$CROSS_SYSROOT/usr/lib/$1"
}

# Debian has the other libraries only for glibc. So this proves that our code finds all that it
# needs in musl's headers and library, but the result cannot run. Its libiberty is static, and
# cannot be linked with musl at all.
everything_compiles_and_links_with_musl() {
	triplet=$(gcc -dumpmachine)
	mkdir include lib
	for name in linux asm-generic "$triplet/asm" opencsd uv.h uv libelf.h gelf.h dwarf.h elfutils \
		json-c zlib.h zconf.h zstd.h zstd_errors.h curses.h ncurses.h ncurses_dll.h unctrl.h \
		microhttpd.h; do
		ln -s "/usr/include/$name" include/
	done
	for name in opencsd elf uv dw json-c z.so zstd ncurses tinfo microhttpd; do
		ln -s "/usr/lib/$triplet/lib$name"* lib/
	done
	build musl -sk CONFIG_LIBIBERTY=n CC=musl-gcc CPPFLAGS="-isystem $scratch/include" PKG_CONFIG=false \
		LDFLAGS="-L$scratch/lib -Wl,--allow-shlib-undefined" &&
		readelf -l musl/coretap | grep ld-musl
}

check "the arm64 board build fits in 400 KiB" fits "$BUILD/arm64/coretap" 400
check "the small arm64 board build fits in 320 KiB" fits "$BUILD/arm64-small/coretap" 320
check the_board_builds_link_only_opencsd_libelf_libuv_and_zlib
check "the arm64 build decodes as this one does" decodes_alike arm64 qemu-aarch64
check "the small arm64 build decodes as this one does" decodes_alike arm64-small qemu-aarch64
check "the armhf build decodes as this one does" decodes_alike armhf qemu-arm
check "clang builds for arm64" builds_with_clang aarch64-linux-gnu
check "clang builds for armhf" builds_with_clang arm-linux-gnueabihf
check everything_compiles_and_links_with_musl
finish
