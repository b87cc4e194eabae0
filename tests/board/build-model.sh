#!/bin/bash
# Builds the hardware model for a kernel that fetch.sh has unpacked.
#
#   build-model.sh KERNEL_FOLDER
set -euo pipefail
kernel=$1
cp "$(dirname "$0")"/model/* "$kernel/source"
# The project's own make variables mean other things to the kernel's build.
env -i PATH="$PATH" make -s -C "$kernel/headers" M="$kernel/source" ARCH=arm64 \
	CROSS_COMPILE=aarch64-linux-gnu- CONFIG_DEBUG_INFO_BTF_MODULES= modules
for module in "$kernel"/source/*.ko; do
	aarch64-linux-gnu-strip -g -o "$kernel/modules/${module##*/}" "$module"
done
