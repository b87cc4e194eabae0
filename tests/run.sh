#!/bin/bash
# Runs test programs and scripts, several at a time, and adds up their TAP output.
#
#   run.sh TEST...
set -u
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
unset DEBUGINFOD_URLS
export CMOCKA_MESSAGE_OUTPUT=TAP

run_one() {
	local log=$logs/${1//\//_}
	timeout "${TEST_TIMEOUT:-150}" "$1" >"$log" 2>&1 </dev/null
	local status=$?
	# A crash, a timeout or a run with no results is a failure of its own.
	if ! grep -q '^not ok' "$log" && { [ "$status" != 0 ] || ! grep -q '^ok' "$log"; }; then
		echo "not ok - $1 ended with status $status" >>"$log"
	fi
	if grep -q '^not ok' "$log"; then
		echo "FAIL $1"
		grep -v '^ok' "$log" | sed 's/^/    /'
	else
		echo "ok   $1 ($(grep -c '^ok' "$log"))"
		grep -i '^ok.*# SKIP' "$log" | sed 's/^/    /'
	fi
}

for test in "$@"; do
	while [ "$(jobs -rp | wc -l)" -ge "$(nproc)" ]; do wait -n; done
	run_one "$test" &
done
wait
passed=$(cat "$logs"/* | grep '^ok' | grep -civ '# SKIP')
failed=$(cat "$logs"/* | grep -c '^not ok')
echo "$passed passed, $failed failed"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
