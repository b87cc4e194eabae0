# shellcheck shell=sh
# For shell tests, which print TAP. Source it, call `check` for each behaviour, and end with
# `finish`. The test runs in $scratch, a folder that is removed at exit; $root is the source tree.
#
#     . "$(dirname "$0")/../support/tap.sh"
#     names_the_hottest_function() { "$CORETAP" report ... >out && contains out fibonacci; }
#     check names_the_hottest_function
#     finish

: "${CORETAP:?set CORETAP to the absolute path of coretap, or use make test}"

# shellcheck disable=SC2034 # for the test
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
tap_count=0
tap_failures=0
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cd "$scratch" || exit 1

# check FUNCTION, or check NAME COMMAND...: passes if it succeeds. Output is shown if it fails.
check() {
	tap_name=$(printf '%s' "$1" | tr _ ' ')
	[ $# -eq 1 ] || { tap_name=$1 && shift; }
	tap_count=$((tap_count + 1))
	if ("$@") >"$scratch/.output" 2>&1; then
		echo "ok - $tap_name"
	else
		echo "not ok - $tap_name"
		sed 's/^/# /' "$scratch/.output"
		tap_failures=$((tap_failures + 1))
	fi
}

# skip NAME REASON
skip() {
	tap_count=$((tap_count + 1))
	echo "ok - $1 # SKIP $2"
}

# needs PROGRAM...: skips the whole test if one is not installed.
needs() {
	for tap_program; do
		command -v "$tap_program" >/dev/null && continue
		skip "$(basename "$0")" "$tap_program is not installed"
		finish
	done
}

# equals GOT WANT
equals() {
	[ "$1" = "$2" ] && return
	echo "got '$1', not '$2'"
	return 1
}

# contains FILE TEXT
contains() {
	grep -qF -- "$2" "$1" && return
	echo "'$2' is not in $1:"
	head -n 20 "$1"
	return 1
}

finish() {
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}
