#!/bin/bash
# Unpacks Debian's packages for other architectures into $RIG_CACHE/PART. It uses this machine's apt
# sources with a state of its own, so it installs nothing and needs no root.
#
#   fetch.sh sysroot      the libraries that coretap links, for arm64 and armhf
#   fetch.sh tools        BusyBox, perf and Lua, for the guest
#   fetch.sh tools-armhf  BusyBox and Lua, for 32-bit guests and checks
#   fetch.sh bench        Redis and SQLite, for the benchmark
#   fetch.sh sources      the source of Lua and BusyBox, and musl, to build them as small systems do
#   fetch.sh systemd      systemd, for the test of the service
#   fetch.sh linux-6.12   a kernel, its CoreSight modules and its headers. From 7.0 on, it is from
#                         the backports to Debian 13. linux-6.12-armhf is the 32-bit one
set -euo pipefail
part=$1
state=${RIG_CACHE:?}/apt
target=$RIG_CACHE/$part
host=$(dpkg --print-architecture)
sources=()
PATH=$PATH:/usr/sbin:/sbin

mkdir -p "$state/lists/partial"
work=$(mktemp -d "$RIG_CACHE/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/partial"

die() {
	echo "fetch.sh: $*" >&2
	exit 1
}

foreign() {
	local tool=$1
	shift
	"$tool" -qq -o Dir::State="$state" -o Dir::State::status="$state/status" \
		-o Dir::Cache="$state" -o Dir::Cache::pkgcache="$state/pkgcache.bin" \
		-o Dir::Cache::archives="$work" -o Debug::NoLocking=true -o Acquire::Retries=3 \
		-o APT::Sandbox::User="$(id -un)" -o APT::Architecture=arm64 \
		-o APT::Architectures::=arm64 -o APT::Architectures::=armhf \
		-o APT::Architectures::="$host" "${sources[@]}" "$@"
}

# Several parts may be fetched at once; the first brings the lists up to date for all.
update_lists() (
	flock 9
	[ -z "$(find "$state" -maxdepth 1 -name updated -mmin -60)" ] || return 0
	: >"$state/status"
	foreign apt-get update || echo "Some package lists could not be updated; trying those at hand." >&2
	foreign apt-cache gencaches
	touch "$state/updated"
) 9>"$state/update.lock"

# use_suites TYPE SUITE...: from here on, packages are theirs, from the mirror that this machine uses.
use_suites() {
	local type=$1 mirror suite
	shift
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(foreign apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	state=$RIG_CACHE/apt-$1
	mkdir -p "$state/lists/partial" "$state/parts"
	for suite; do
		echo "$type [arch=arm64,$host signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$state/sources.list"
	sources=(-o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/parts")
	update_lists
}

unpack_with_dependencies() {
	foreign apt-get install -y --download-only --no-install-recommends "$@" >/dev/null ||
		die "cannot get $*; the apt sources must be Debian's, with arm64 and armhf"
	for package in "$work"/*.deb; do
		dpkg --fsys-tarfile "$package" |
			tar -xC "$target" --exclude=./usr/share --exclude=./etc --exclude='python3*/*'
	done
	# Absolute links would point into this machine.
	find "$target" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$target$(readlink "$link")" "$link"
	done
}

fetch_sysroot() {
	unpack_with_dependencies {libopencsd-dev,libelf-dev,libuv1-dev,libstdc++6}:{arm64,armhf}
	for library in "$target"/usr/lib/*/libstdc++.so.6; do
		ln -sf libstdc++.so.6 "${library%.6}"
	done
}

# As one archive, which keeps its links on the way to the guest.
fetch_systemd() {
	unpack_with_dependencies systemd
	tar -cf "$work/root.tar" -C "$target" .
	rm -r "${target:?}"/*
	mv "$work/root.tar" "$target"
}

download() {
	(cd "$work" && foreign apt-get download "$@")
}

fetch_sources() {
	local name
	download musl-dev:arm64
	dpkg -x "$work"/musl-dev_*.deb "$target/musl"
	use_suites deb-src bookworm
	(cd "$work" && foreign apt-get source --download-only lua5.4 busybox)
	for name in lua busybox; do
		mkdir "$target/$name"
		tar -xf "$work/$name"*.orig.tar.*[z2] -C "$target/$name" --strip-components=1
	done
}

# dependency PACKAGE PATTERN
dependency() {
	foreign apt-cache depends "$1" | sed -n "s/^ *Depends: <\?\($2[^:]*\).*/\1/p" | sed -n 1p
}

# keep_module NAME LIST: keeps a module and, before it, those that it needs. One that is built in has
# no file.
keep_module() {
	local file needed
	[ ! -e "$target/modules/$1.ko" ] || return 0
	file=$(find "$work/image" -name "$1.ko" -o -name "$1.ko.xz")
	[ -n "$file" ] || return 0
	xz -dcf "$file" >"$target/modules/$1.ko"
	for needed in $(modinfo -F depends "$target/modules/$1.ko" | tr , ' '); do
		keep_module "$needed" "$2"
	done
	echo "$1" >>"$target/modules/$2"
}

# Debian builds 6.1 without the TMC driver, so that is built with the model, from Debian's source.
fetch_tmc_source() {
	download "linux-source-$1"
	dpkg --fsys-tarfile "$work"/linux-source-*.deb | tar -xO "./usr/src/linux-source-$1.tar.xz" |
		xz -dT0 | tar -xC "$target/source" --strip-components=4 --wildcards \
		'*/drivers/hwtracing/coresight/coresight-tmc*.c' '*/drivers/hwtracing/coresight/*.h'
	echo coresight-tmc >>"$target/modules/order"
}

# The kernel's build tools are then linked with a newer C library than this machine has.
run_modpost_with_its_own_libc() {
	local tool loader
	download "libc6:$host"
	dpkg -x "$work"/libc6_*.deb "$target/libc"
	loader=$(find "$target/libc" -type f -name 'ld-linux*')
	for tool in "$target"/usr/lib/linux-kbuild-*/scripts/mod/modpost.real-*; do
		mv "$tool" "$tool.elf"
		printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' "$loader" "${loader%/*}" "$tool.elf" >"$tool"
		chmod +x "$tool"
	done
}

fetch_kernel() {
	local series=${1%-armhf} flavour=arm64 arch=arm64 drivers=(funnel etm4x tmc) headers release module packages
	[ "$series" = "$1" ] || flavour=armmp arch=armhf drivers=(funnel replicator etm3x tmc etb10)
	[ "${series%%.*}" -lt 7 ] || use_suites deb trixie trixie-backports
	headers=$(foreign apt-cache pkgnames "linux-headers-$series." | grep -E "[0-9]-$flavour\$" | sort -V | tail -n 1) ||
		die "Debian has no Linux $series for $arch"
	release=${headers#linux-headers-}
	packages=("linux-image-$release")
	[ "${series%%.*}" -lt 7 ] || packages=(linux-{binary,modules}-"$release")
	download "${packages[@]/%/:$arch}" "$headers:$arch" \
		"$(dependency "$headers:$arch" 'linux-headers-[^:]*-common')" \
		"$(dependency "$headers:$arch" linux-kbuild-):$host"
	mkdir "$target"/{modules,source} "$work/image"
	for package in "$work"/linux-{headers,kbuild}*.deb; do dpkg -x "$package" "$target"; done
	[ "${series%%.*}" -lt 7 ] || run_modpost_with_its_own_libc
	sed -i "s|/usr/src/|$target/usr/src/|" "$target/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$target/headers"
	for package in "${packages[@]}"; do dpkg -x "$work/$package"_*.deb "$work/image"; done
	mv "$(find "$work/image" -type f -name 'vmlinuz*')" "$target/Image"
	echo csmodel >"$target/modules/order"
	for module in "${drivers[@]/#/coresight-}"; do keep_module "$module" order; done
	for module in virtio_pci virtio_net; do keep_module "$module" network; done
	[ -e "$target/modules/coresight-tmc.ko" ] || fetch_tmc_source "$series"
}

echo "Fetching $part from Debian's packages" >&2
update_lists
rm -rf "$target"
mkdir "$target"
case $part in
sysroot) fetch_sysroot ;;
tools) unpack_with_dependencies busybox-static linux-perf lua5.4 ;;
tools-armhf) unpack_with_dependencies {busybox-static,lua5.4}:armhf ;;
bench) unpack_with_dependencies redis-tools sqlite3 ;;
sources) fetch_sources ;;
systemd) fetch_systemd ;;
linux-*) fetch_kernel "${part#linux-}" ;;
*) die "there is no part named $part" ;;
esac
touch "$target/.done"
