#!/bin/sh
# The files that Buildroot keeps for the host, over several builds of one image.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

# program FILE NUMBER
program() {
	mkdir -p "${1%/*}" && echo ".globl _start; _start: mov x0, #$2; ret" |
		aarch64-linux-gnu-gcc -x assembler -static -nostdlib -Wl,--build-id=none -o "$1" -
}

# As Buildroot does at the end of each build.
finalize() {
	READELF=aarch64-linux-gnu-readelf "$root/ports/buildroot/package/coretap/keep-symbols.sh" \
		target staging symbols vmlinux &&
		aarch64-linux-gnu-strip target/bin/[a-r]* target/lib/*
}

each_file_is_kept_unstripped_through_a_second_build() {
	program "target/bin/a tool" 1 && cp "target/bin/a tool" first && program staging/lib/libc.so.6 2 &&
		mkdir target/lib && aarch64-linux-gnu-strip -o target/lib/libc.so.6 staging/lib/libc.so.6 &&
		install -m 755 "$root/tests/run.sh" target/bin/script && program ./vmlinux 3 || return
	for _ in first second; do
		finalize && cmp first "symbols/bin/a tool" && cmp staging/lib/libc.so.6 symbols/lib/libc.so.6 &&
			cmp vmlinux symbols/vmlinux && [ ! -e symbols/bin/script ] || return
	done
}

a_rebuilt_file_replaces_its_copy_even_if_it_comes_stripped() {
	program "target/bin/a tool" 4 && cp "target/bin/a tool" second && program target/lib/libc.so.6 5 &&
		aarch64-linux-gnu-strip target/lib/libc.so.6 && finalize &&
		cmp second "symbols/bin/a tool" && cmp target/lib/libc.so.6 symbols/lib/libc.so.6
}

a_removed_file_loses_its_copy() {
	mv "target/bin/a tool" target/bin/another && finalize && [ ! -e "symbols/bin/a tool" ]
}

check each_file_is_kept_unstripped_through_a_second_build
check a_rebuilt_file_replaces_its_copy_even_if_it_comes_stripped
check a_removed_file_loses_its_copy
finish
