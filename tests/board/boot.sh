#!/bin/bash
# Boots Debian's arm64 kernel on the tracing board, and runs SCRIPT there as root, in /test with the
# FILEs. With an empty SCRIPT it gives a shell. What the guest leaves in $OUT arrives in OUT, unless
# that is empty.
#
#   boot.sh SERIES OUT SCRIPT [FILE...]
#
# RIG_CACHE has what fetch.sh unpacked, and BUILD what make built. The status is the script's, or 1
# if the guest does not finish or its kernel complains.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
series=$1 out=$2 script=$3
shift 3
parts=${BUILD:?}/board
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
qemu=(qemu-system-aarch64 -M "virt,memory-backend=ram" -object "memory-backend-ram,id=ram,size=1G"
	-cpu cortex-a53 -smp 3 -nodefaults -display none -no-reboot)

# add_libraries FILE FOLDER: copies the loader and the libraries that a program needs.
add_libraries() {
	local headers triplet=arm-linux-gnueabihf loader=ld-linux-armhf.so.3 name file
	headers=$(aarch64-linux-gnu-readelf -hd "$1" 2>/dev/null) || return 0
	[[ $headers != *AArch64* ]] || triplet=aarch64-linux-gnu loader=ld-linux-aarch64.so.1
	mkdir -p "$root/lib/$triplet"
	[ -e "$root/lib/$loader" ] || cp -L "${RIG_CACHE:?}/sysroot/lib/$triplet/$loader" "$root/lib"
	while read -r name; do
		[ ! -e "$root/lib/$triplet/$name" ] || continue
		for file in {"$root/test","$2","$RIG_CACHE"/{sysroot,tools}/{,usr/}lib/"$triplet","/usr/$triplet/lib"}/"$name"; do
			[ -e "$file" ] || continue
			cp -L "$file" "$root/lib/$triplet"
			add_libraries "$file" "$2"
			continue 2
		done
		echo "board: ${1##*/} needs $name; add it to FILES" >&2
	done < <(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$headers")
}

make_initrd() {
	mkdir -p "$work/host" "$root"/{bin,sbin,usr/bin,usr/sbin,lib,dev,proc,sys,tmp,run,host,test,etc}
	cp "$RIG_CACHE"/tools/{bin/busybox,usr/bin/perf} "$BUILD/arm64/coretap" "$parts"/programs/* "$root/bin"
	cp "$RIG_CACHE/tools/usr/bin/lua5.4" "$root/bin/lua"
	cp "$here/guest/tally.sh" "$root/bin/tally"
	cp "$here/guest/switch-off.sh" "$root/bin/switch-off"
	cp -r "$parts/linux-$series/modules" "$root"
	cp "$here/guest/init.sh" "$root/init"
	[ -z "$script" ] || cp "$script" "$root/script.sh"
	[ $# = 0 ] || cp -rL "$@" "$root/test"
	while read -r file; do
		add_libraries "$file" "$(dirname "$file")"
	done < <(find -L "$root/bin" "$@" -type f)
	chmod -R a+rX "$root"
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$work/initrd"
}

make_device_tree() {
	"${qemu[@]}" -M "dumpdtb=$work/virt.dtb" 2>/dev/null
	{
		dtc -q -I dtb -O dts "$work/virt.dtb"
		aarch64-linux-gnu-gcc -E -P -undef -x assembler-with-cpp "$here/coresight.dtsi"
	} | dtc -q -O dtb -o "$work/board.dtb"
}

make_initrd "$@"
make_device_tree
# KPTI, which a Cortex-A53 gets only for KASLR's sake, would make every system call slow in QEMU.
qemu+=(-kernel "$RIG_CACHE/linux-$series/Image" -initrd "$work/initrd" -dtb "$work/board.dtb"
	-append "console=ttyAMA0 mem=1008M quiet panic=-1 cryptomgr.notests nowatchdog kpti=0 ${KERNEL_ARGS:-}"
	-plugin "$parts/coresight.so,tally=$work/host/tally"
	-virtfs "local,path=$work/host,mount_tag=host,security_model=none")
if [ -n "$script" ]; then
	# There is no network device, and idle time is skipped.
	timeout --foreground "${RIG_TIMEOUT:-1200}" "${qemu[@]}" -icount shift=0,sleep=off \
		-serial stdio </dev/null | sed -u "/reboot: Power down/d" || true
else
	port=${PORT:-7878}
	cat <<-EOF
		Booting the tracing board. When its prompt comes, try:

		    coretap probe
		    coretap run -- lua -e 'for i = 1, 1e6 do local s = tostring(i) end'
		    coretap run -- mixed threads
		    while :; do mixed all; done >/dev/null & coretap run -a --listen default

		The last serves this machine, on loopback only. In another terminal:

		    $BUILD/coretap top 127.0.0.1:$port

		"exit" switches the board off, and so does Ctrl-A X.
	EOF
	"${qemu[@]}" -icount shift=0,sleep=on -serial mon:stdio -device virtio-net-pci,netdev=net,romfile= \
		-netdev "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:$port-:7879"
fi

if [ -n "$out" ]; then
	mkdir -p "$out"
	[ ! -d "$work/host/out" ] || cp -r "$work/host/out/." "$out"
fi
[ -z "${KEEP_ROOT:-}" ] || mv "$root" "$KEEP_ROOT"
[ -n "$script" ] || exit 0
if [ ! -s "$work/host/status" ]; then
	echo "board: the guest did not finish" >&2
	exit 1
fi
! grep -E -A20 'WARNING:|BUG:|Oops|timeout while waiting' "$work/host/dmesg" >&2 || exit 1
exit "$(cat "$work/host/status")"
