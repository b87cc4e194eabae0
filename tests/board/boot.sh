#!/bin/bash
# Boots Debian's arm64 kernel on the modelled board, and runs a script there as root, in /test with
# the FILEs. The guest has no network device. OUT gets the script's output (output.txt), the
# console and the kernel's log; the guest sees that folder as /host.
#
#   boot.sh SERIES OUT SCRIPT [FILE...]
#
# Fails if the guest does not finish, or its kernel complains.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
kernel=${RIG_CACHE:?}/linux-$1
out=$(realpath -m "$2")
script=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
qemu=(qemu-system-aarch64 -M virt -accel tcg -cpu cortex-a53 -smp 3 -m 1024 -nodefaults -nic none
	-display none -no-reboot)

# Copies the loader and the libraries that a program needs.
add_libraries() {
	local headers triplet=arm-linux-gnueabihf loader=ld-linux-armhf.so.3 name file
	headers=$(aarch64-linux-gnu-readelf -hd "$1" 2>/dev/null) || return 0
	[[ $headers != *AArch64* ]] || triplet=aarch64-linux-gnu loader=ld-linux-aarch64.so.1
	mkdir -p "$root/lib/$triplet"
	[ -e "$root/lib/$loader" ] || cp -L "$RIG_CACHE/sysroot/lib/$triplet/$loader" "$root/lib"
	while read -r name; do
		for file in "$RIG_CACHE"/{sysroot,tools}/{,usr/}lib/"$triplet/$name"; do
			if [ -e "$file" ] && [ ! -e "$root/lib/$triplet/$name" ]; then
				cp -L "$file" "$root/lib/$triplet"
				add_libraries "$file"
			fi
		done
	done < <(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$headers")
}

mkdir -p "$out" "$root"/{bin,sbin,usr/bin,usr/sbin,lib,dev,proc,sys,tmp,run,host,test,etc}
cp "$RIG_CACHE/tools/bin/busybox" "$RIG_CACHE/tools/usr/bin/perf" "$root/bin"
cp -r "$kernel/modules" "$root"
cp "$here/guest/init.sh" "$root/init"
cp "$script" "$root/script.sh"
[ $# = 0 ] || cp -L "$@" "$root/test"
for program in "$root/bin/perf" "$root"/test/*; do add_libraries "$program"; done
chmod -R a+rX "$root"
(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$work/initrd"

"${qemu[@]}" -M "dumpdtb=$work/virt.dtb" 2>/dev/null
{
	dtc -q -I dtb -O dts "$work/virt.dtb"
	aarch64-linux-gnu-gcc -E -P -undef -x assembler-with-cpp "$here/coresight.dtsi"
} | dtc -q -O dtb -o "$work/board.dtb"

rm -f "$out"/{output,dmesg}.txt
timeout --foreground "${RIG_TIMEOUT:-1200}" "${qemu[@]}" -serial "file:$out/console.txt" \
	-kernel "$kernel/Image" -initrd "$work/initrd" -dtb "$work/board.dtb" \
	-append "console=ttyAMA0 mem=1008M quiet panic=-1 cryptomgr.notests nowatchdog" \
	-virtfs "local,path=${out//,/,,},mount_tag=host,security_model=none" </dev/null || true
if [ ! -s "$out/dmesg.txt" ]; then
	echo "the guest did not finish; its console ends:"
	tail -n 30 "$out/console.txt"
	exit 1
fi
! grep -E -A20 'WARNING:|BUG:|Oops|timeout while waiting' "$out/dmesg.txt"
