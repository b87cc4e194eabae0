#!/bin/bash
# Runs guest/checks.sh on each kernel, side by side, compares what the checks leave with the model's
# tally, and adds up the results. The environment is as for boot.sh.
#
#   run.sh SERIES...
set -euo pipefail
shopt -s nullglob
here=$(dirname "$0")
logs=${BUILD:?}/board-test
rm -rf "$logs"
mkdir -p "$logs"
ln -sr "$BUILD/armhf/coretap" "$logs/coretap-armhf"
printf '%s' "${CHECKS:-}" >"$logs/pattern"

# Adds this machine's seconds to each check that passes. The guest's own clock counts instructions.
add_times() {
	local line
	SECONDS=0
	while IFS= read -r line; do
		[[ $line != ok* ]] || line+=", $SECONDS s"
		[[ $line == '#'* ]] || SECONDS=0
		printf '%s\n' "$line"
	done
}

run_diffs() {
	local folder expected name status
	for folder; do
		read -r expected name <"$folder/expected"
		status=0
		"$BUILD/coretap" diff --exact --fail-over 3% "$folder"/{base,new}.ctap >"$folder/output" 2>&1 || status=$?
		if [ "$status" = "$expected" ]; then
			echo "ok - $name"
		else
			echo "not ok - $name, and not $status"
			sed 's/^/# /' "$folder/output"
		fi
	done
}

run_on() {
	local out=$logs/linux-$1 verdict=ok
	mkdir "$out"
	KEEP_ROOT=$out/root "$here/boot.sh" "$1" "$out" "$here/guest/checks.sh" "$here"/guest/{lib,*_checks}.sh \
		"$logs"/{pattern,coretap-armhf} 2>&1 | add_times >"$out/output.txt" || verdict='not ok'
	grep -q '^1\.\.[1-9]' "$out/output.txt" || verdict='not ok'
	"$here/compare.py" "$out/root" "$out"/case-* >>"$out/output.txt" 2>&1 || verdict='not ok'
	"$here/stacks.py" "$BUILD/coretap" "$out"/stacks-* >>"$out/output.txt" 2>&1 || verdict='not ok'
	"$here/incidents.py" "$BUILD/coretap" "$out"/story-*.ctap >>"$out/output.txt" 2>&1 || verdict='not ok'
	run_diffs "$out"/diff-* >>"$out/output.txt"
	echo "$verdict - the checks ran to their end, and the kernel did not complain" >>"$out/output.txt"
	sed "/^1\.\./d; s/^\(not \)\?ok - /&Linux $1: /" "$out/output.txt" >"$out/results.tap"
}

for series; do run_on "$series" & done
wait
cat "$logs"/*/results.tap | tee "$logs/results.tap"
passed=$(grep -c '^ok' "$logs/results.tap") || true
failed=$(grep -c '^not ok' "$logs/results.tap") || true
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
