# shellcheck shell=sh
# Programs without a C library, which build and trace in a moment. It sources fixtures.sh.
# shellcheck source=tests/host/fixtures.sh
. "$(dirname "$0")/../host/fixtures.sh"
tiny_sources=$root/tests/host/tiny
export CCACHE_DISABLE=1 # a cached object may name the folder of an earlier build

# build_tiny SYSROOT ARGUMENT...: makes SYSROOT/bin/tiny from the compiler's arguments.
build_tiny() {
	mkdir -p "$1/bin" && program=$1/bin/tiny && shift &&
		${TINY_CC:-aarch64-linux-gnu-gcc} -static -nostdlib -o "$program" "$@" "$tiny_sources/start.s"
}

# trace_tiny SYSROOT [ARGUMENT]: makes the capture SYSROOT.data. The base lets code be at low addresses.
trace_tiny() {
	qemu-aarch64 -B 0x100000000 -d in_asm,exec,nochain -D log "$1/bin/tiny" ${2:+"$2"} &&
		"$TEST_TOOLS/tracegen" --output "$1.data" --path /bin/tiny "$1/bin/tiny" log 2>/dev/null
}

# strip_tiny SYSROOT COPY [OPTION...]: makes another sysroot, with the program stripped.
strip_tiny() {
	from=$1/bin/tiny to=$2/bin && shift 2
	mkdir -p "$to" && aarch64-linux-gnu-objcopy --strip-all "$@" "$from" "$to/tiny"
}

# record_tiny SYSROOT: makes SYSROOT.ctap, as a board with a stripped copy would.
record_tiny() {
	strip_tiny "$1" "$1.board" &&
		"$CORETAP" replay "$1.data" --sysroot "$1.board" -o "$1.ctap" >/dev/null
}

# names ARGUMENT...: of the functions that ran, in order of name.
names() {
	report_field '[.functions[].name] | sort | join(" ")' "$@"
}
