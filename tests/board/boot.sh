#!/bin/bash
# Boots Debian's kernel on the tracing board, and runs SCRIPT there as root, in /test with the
# FILEs. With an empty SCRIPT it gives a shell. What the guest leaves in $OUT arrives in OUT, unless
# that is empty.
#
#   boot.sh SERIES OUT SCRIPT [FILE...]
#
# SERIES is the kernel's, as in 6.12. For a 32-bit board it ends in the core's name: 6.12-a7 or 6.12-a15.
# RIG_CACHE has what fetch.sh unpacked, and BUILD what make built. The status is the script's, or 1
# if the guest does not finish or its kernel complains. docs/tracing-board.md has the other variables.
#
# A script's run depends on nothing but SEED and the files: no device of the guest's has the host behind
# it, and its clocks count instructions.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
series=$1 out=$2 script=$3
shift 3
cpu=cortex-a53 machine=virt arch=arm64 tools=tools programs=programs
if [[ $series = *-a* ]]; then
	cpu=cortex-${series#*-} machine=virt,highmem=off arch=armhf tools=tools-armhf programs=armhf
	series=${series%-*}-armhf
fi
parts=${BUILD:?}/board
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
qemu=(qemu-system-aarch64 -M "$machine,memory-backend=ram" -object "memory-backend-ram,id=ram,size=1G"
	-cpu "$cpu" -smp 3 -nodefaults -display none -no-reboot -seed "${SEED:-1}"
	-rtc "base=2026-01-01,clock=vm")

# expect NAME PATTERN WHAT
expect() {
	[[ ${!1:-} =~ ^($2)?$ ]] && return
	echo "board: $1=${!1}: expected $3" >&2
	exit 2
}

expect SEED '0|[1-9][0-9]{0,17}' 'a number'
expect FIFO_RATE '[0-9]{1,6}' 'bytes a microsecond'
expect WAKE_US '[0-9]{1,6}' microseconds
expect ETR_FILL 'shown|hidden' 'shown or hidden'
expect TIMESTAMPS 'on|off' 'on or off'

# add_libraries FILE FOLDER: copies the loader and the libraries that a program needs.
add_libraries() {
	local headers triplet=arm-linux-gnueabihf loader=ld-linux-armhf.so.3 name file
	headers=$(aarch64-linux-gnu-readelf -hd "$1" 2>/dev/null) || return 0
	[[ $headers != *AArch64* ]] || triplet=aarch64-linux-gnu loader=ld-linux-aarch64.so.1
	mkdir -p "$root/lib/$triplet"
	[ -e "$root/lib/$loader" ] || cp -L "${RIG_CACHE:?}/sysroot/lib/$triplet/$loader" "$root/lib"
	while read -r name; do
		[ ! -e "$root/lib/$triplet/$name" ] || continue
		for file in {"$root/test","$2","$RIG_CACHE"/{sysroot,tools,tools-armhf,bench}/{,usr/}lib/"$triplet","/usr/$triplet/lib"}/"$name"; do
			[ -e "$file" ] || continue
			# The fifth byte says whether an ELF file is 32-bit or 64-bit.
			cmp -s -i 4 -n 1 "$1" "$file" || continue
			cp -L "$file" "$root/lib/$triplet"
			add_libraries "$file" "$2"
			continue 2
		done
		echo "board: ${1##*/} needs $name; add it to FILES" >&2
	done < <(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$headers")
}

make_initrd() {
	mkdir -p "$root"/{bin,sbin,usr/bin,usr/sbin,lib,dev,proc,sys,tmp,run,test,etc}
	cp "$RIG_CACHE/$tools/bin/busybox" "$parts/$programs"/* "$root/bin"
	if [ $arch = arm64 ]; then
		cp "$RIG_CACHE/tools/usr/bin/perf" "$root/bin"
		aarch64-linux-gnu-strip -g -o "$root/bin/coretap" "$BUILD/arm64/coretap"
	else
		arm-linux-gnueabihf-strip -g -o "$root/bin/coretap" "$BUILD/armhf/coretap"
	fi
	cp "$RIG_CACHE/$tools/usr/bin/lua5.4" "$root/bin/lua"
	cp "$here/guest/tally.sh" "$root/bin/tally"
	cp "$here/guest/switch-off.sh" "$root/bin/switch-off"
	cp -r "$parts/linux-$series/modules" "$root"
	cp "$here/guest/init.sh" "$root/init"
	[ -z "$script" ] || cp "$script" "$root/script.sh"
	[ $# = 0 ] || cp -rL "$@" "$root/test"
	while read -r file; do
		add_libraries "$file" "$(dirname "$file")"
	done < <(find -L "$root/bin" "$@" -type f)
	printf '%s\n' "fifo-rate ${FIFO_RATE:-0}" "wake-us ${WAKE_US:-0}" "etr-fill ${ETR_FILL:-shown}" \
		"timestamps ${TIMESTAMPS:-on}" >"$root/etc/model"
	chmod -R u+w,go=rX "$root"
	find "$root" -exec touch -hd @0 {} +
	(cd "$root" && find . | LC_ALL=C sort | cpio -o -H newc -R 0:0 --reproducible --quiet) >"$work/initrd"
}

make_device_tree() {
	"${qemu[@]}" -M "dumpdtb=$work/virt.dtb" 2>/dev/null
	{
		dtc -q -I dtb -O dts "$work/virt.dtb"
		aarch64-linux-gnu-gcc -E -P -undef -D"${cpu/-/_}" -x assembler-with-cpp "$here/coresight.dtsi"
	} | dtc -q -O dtb -o "$work/board.dtb"
}

make_initrd "$@"
make_device_tree
# KPTI, which a Cortex-A53 gets only for KASLR's sake, would make every system call slow in QEMU.
# Debian's newer kernels would not let a program patch itself through /proc/self/mem.
qemu+=(-kernel "$RIG_CACHE/linux-$series/Image" -initrd "$work/initrd" -dtb "$work/board.dtb"
	-append "console=ttyAMA0 mem=1008M quiet panic=-1 cryptomgr.notests nowatchdog kpti=0 proc_mem.force_override=always ${KERNEL_ARGS:-}"
	-plugin "$parts/coresight.so,results=$work/results.tar,cpu=$cpu")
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

mkdir "$work/results"
[ ! -s "$work/results.tar" ] || tar -xmf "$work/results.tar" -C "$work/results" --no-same-owner || true
if [ -n "$out" ]; then
	mkdir -p "$out"
	[ ! -d "$work/results/out" ] || cp -r "$work/results/out/." "$out"
fi
[ -z "${KEEP_ROOT:-}" ] || mv "$root" "$KEEP_ROOT"
[ -n "$script" ] || exit 0
if [ ! -s "$work/results/run/status" ]; then
	echo "board: the guest did not finish" >&2
	exit 1
fi
# Any stack copy can get this warning from a 32-bit kernel, wherever ASLR puts the stack: see docs/stacks.md.
[ $arch = arm64 ] || sed -i '/WARNING:.* perf_event_output_forward+/d' "$work/results/run/dmesg"
! grep -E -A20 'WARNING:|BUG:|Oops|timeout while waiting' "$work/results/run/dmesg" >&2 || exit 1
exit "$(cat "$work/results/run/status")"
