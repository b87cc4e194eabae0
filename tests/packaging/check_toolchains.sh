#!/bin/sh
# The source suits other compilers and C libraries.
# shellcheck source=tests/packaging/cross.sh disable=SC2317
. "$(dirname "$0")/cross.sh"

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
		json-c lzma lzma.h zlib.h zconf.h zstd.h zstd_errors.h curses.h ncurses.h ncurses_dll.h unctrl.h \
		microhttpd.h; do
		ln -s "/usr/include/$name" include/
	done
	for name in opencsd elf uv dw json-c lzma z.so zstd ncurses tinfo microhttpd; do
		ln -s "/usr/lib/$triplet/lib$name"* lib/
	done
	build musl -sk CONFIG_LIBIBERTY=n CC=musl-gcc CPPFLAGS="-isystem $scratch/include" PKG_CONFIG=false \
		LDFLAGS="-L$scratch/lib -Wl,--allow-shlib-undefined" &&
		readelf -l musl/coretap | grep ld-musl
}

check "the small arm64 build fits in 512 KiB" fits arm64-small
check "the small arm64 build links only OpenCSD, libelf, libuv and zlib" links_little arm64-small
check "the small arm64 build decodes as this one does" decodes_alike arm64-small qemu-aarch64
check "clang builds for arm64" builds_with_clang aarch64-linux-gnu
check "clang builds for armhf" builds_with_clang arm-linux-gnueabihf
check everything_compiles_and_links_with_musl
finish
