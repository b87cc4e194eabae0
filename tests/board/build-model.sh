#!/bin/bash
# Builds the guest's half of the hardware model for a kernel that fetch.sh has unpacked, and puts it
# in a folder with all the other modules that the guest loads.
#
#   build-model.sh KERNEL_FOLDER OUT
set -euo pipefail
kernel=$1
out=$(realpath -m "$2")
arch=arm64 tools=aarch64-linux-gnu-
[[ $kernel != *-armhf ]] || arch=arm tools=arm-linux-gnueabihf-
rm -rf "$out"
mkdir -p "$out"
cp -rp "$kernel"/{source,modules} "$out"
cp "$(dirname "$0")"/model/* "$out/source"
# The project's own make variables mean other things to the kernel's build. A newer kernel was built
# with a newer compiler, and the last setting leaves out the one flag that this one lacks.
env -i PATH="$PATH" make -s -C "$kernel/headers" M="$out/source" ARCH=$arch \
	CROSS_COMPILE=$tools CC=${tools}gcc KCFLAGS="-ffile-prefix-map=$out= -ffile-prefix-map=$kernel=" \
	CONFIG_DEBUG_INFO_BTF= CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT= modules
for module in "$out"/source/*.ko; do
	${tools}strip -g -o "$out/modules/${module##*/}" "$module"
done
