#!/bin/bash
# Runs guest/checks.sh on each kernel, side by side, and adds up the results.
#
#   run.sh BUILD_FOLDER SERIES...
set -euo pipefail
here=$(dirname "$0")
build=$1
shift
logs=$build/board-test
rm -rf "$logs"
mkdir -p "$logs"
for architecture in arm64 armhf; do
	ln -sr "$build/$architecture/coretap" "$logs/coretap-$architecture"
done
printf '%s' "${CHECKS:-}" >"$logs/pattern"

run_on() {
	local out=$logs/linux-$1 verdict=ok
	mkdir "$out"
	"$here/boot.sh" "$1" "$out" "$here/guest/checks.sh" "$here/guest/lib.sh" "$logs/pattern" \
		"$logs"/coretap-* "$build"/guest/* >"$out/boot.txt" 2>&1 || verdict='not ok'
	grep -qs '^1\.\.[1-9]' "$out/output.txt" || verdict='not ok'
	{
		cat "$out/output.txt" || true
		echo "$verdict - the checks ran to their end, and the kernel did not complain"
		sed 's/^/# /' "$out/boot.txt"
	} | sed "/^1\.\./d; s/^\(not \)\?ok - /&Linux $1: /" >"$out/results.tap"
}

for series; do run_on "$series" & done
wait
cat "$logs"/*/results.tap | tee "$logs/results.tap"
passed=$(grep -c '^ok' "$logs/results.tap") || true
failed=$(grep -c '^not ok' "$logs/results.tap") || true
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
