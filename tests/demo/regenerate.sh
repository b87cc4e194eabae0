#!/bin/sh
# Rebuilds the demo's program, runs it under QEMU, and encodes what ran as demo.data.
set -eu
cd "$(dirname "$0")"

program=sysroot/usr/bin/demo
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cc -std=c11 -D_GNU_SOURCE -O1 -I../.. -o "$work/tracegen" ../generator/*.c ../generator/tools/tracegen.c
mkdir -p "$(dirname "$program")"
aarch64-linux-gnu-gcc -O1 -g -fdebug-prefix-map="$PWD"=tests/demo -ffreestanding -nostdlib -static \
	-Wl,--build-id,--entry=demo_start,-z,max-page-size=4096 -o "$program" demo.c
qemu-aarch64 -d in_asm,exec,nochain -D "$work/log" "$program"
"$work/tracegen" --cpus 2 --slice 100000 --output demo.data "$program" "$work/log"
