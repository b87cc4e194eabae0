#!/bin/sh
# Keeps the best copy of each program and library of a root file system, at its own path.
#
#   [READELF=PROGRAM] keep-symbols.sh TARGET STAGING SYMBOLS [VMLINUX]
#
# The target is stripped in place after each build, so a later build finds most of it stripped. Such a
# file keeps the copy that it had, or gets the one in STAGING, if that has the same code. Files that
# have left the target leave SYMBOLS too.
set -eu
target=$1 staging=$2 symbols=$3 vmlinux=${4:-}
export LC_ALL=C
: "${READELF:=readelf}"
new=$symbols.new

has_symbols() {
	"$READELF" -SW "$1" 2>/dev/null | grep -qF ' .symtab '
}

# A checksum of the address, the size and the bytes of .text.
code_of() {
	"$READELF" -SW "$1" 2>/dev/null |
		sed -n 's/.* \.text  *PROGBITS  *\([0-9a-f]*\) \([0-9a-f]*\) \([0-9a-f]*\) .*/\1 \2 \3/p' | {
		read -r address offset size || exit 0
		echo "$address"
		tail -c "+$((0x$offset + 1))" "$1" | head -c "$((0x$size))"
	} | cksum
}

best_copy() {
	if ! has_symbols "$target/$1"; then
		for copy in "$symbols/$1" "$staging/$1"; do
			if has_symbols "$copy" && [ "$(code_of "$copy")" = "$(code_of "$target/$1")" ]; then
				echo "$copy"
				return
			fi
		done
	fi
	echo "$target/$1"
}

rm -rf "$new"
mkdir -p "$new"
(cd "$target" && find . -type f \( -perm /111 -o -name '*.so*' \)) | while IFS= read -r file; do
	[ "$(head -c 4 "$target/$file" | tr -d '\000')" = "$(printf '\177ELF')" ] || continue
	copy=$(best_copy "$file")
	mkdir -p "$new/${file%/*}"
	if [ "$copy" = "$symbols/$file" ]; then
		ln "$copy" "$new/$file"
	else
		install -m 644 "$copy" "$new/$file"
	fi
done
[ ! -f "$vmlinux" ] || install -m 644 "$vmlinux" "$new/vmlinux"
rm -rf "$symbols"
mv "$new" "$symbols"
