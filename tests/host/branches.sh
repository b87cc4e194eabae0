# shellcheck shell=sh
# Builds and traces branches.S, for the tests of coverage and annotate. It sources fixtures.sh.
# shellcheck source=tests/host/fixtures.sh
. "$(dirname "$0")/../host/fixtures.sh"
branches_source=$root/tests/host/branches.S

# trace_branches NAME [ARGUMENT]: makes NAME.data, and NAME.ctap as a test of that name.
trace_branches() {
	qemu-aarch64 -d in_asm,exec,nochain -D log host/usr/bin/branches ${2:+"$2"} &&
		"$TEST_TOOLS/tracegen" --output "$1.data" --truth truth --path /usr/bin/branches \
			host/usr/bin/branches log 2>/dev/null &&
		"$CORETAP" replay "$1.data" --sysroot host -o - 2>/dev/null |
		jq -c "if .type == \"window\" then .mark = \"$1 test\" else . end | del(.crc)" >"$1.ctap"
}

# branch_line TEXT: its number in branches.S.
branch_line() {
	grep -nF "// $1" "$branches_source" | cut -d: -f1
}

mkdir -p host/usr/bin &&
	aarch64-linux-gnu-gcc -g -static -nostdlib -Wl,--build-id -o host/usr/bin/branches "$branches_source" &&
	trace_branches short && trace_branches long argument
