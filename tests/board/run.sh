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

# boot SERIES FOLDER PATTERN: runs all checks that match, or without a pattern this kernel's share
# of them. It leaves their TAP in FOLDER/output.txt.
boot() {
	local out=$2 verdict=ok
	mkdir "$out"
	if [ -n "$3" ]; then echo "0 1 $3"; else echo "$turn $guests"; fi >"$out/selection"
	KEEP_ROOT=$out/root "$here/boot.sh" "$1" "$out" "$here/guest/checks.sh" "$here"/guest/{lib,*_checks}.sh \
		"$out/selection" "$logs/coretap-armhf" 2>&1 | add_times >"$out/output.txt" || verdict='not ok'
	grep -q '^1\.\.[1-9]' "$out/output.txt" || verdict='not ok'
	"$here/compare.py" "$out/root" "$out"/case-* >>"$out/output.txt" 2>&1 || verdict='not ok'
	"$here/stacks.py" "$BUILD/coretap" "$out"/stacks-* >>"$out/output.txt" 2>&1 || verdict='not ok'
	"$here/incidents.py" "$BUILD/coretap" "$out"/story-*.ctap >>"$out/output.txt" 2>&1 || verdict='not ok'
	run_diffs "$out"/diff-* >>"$out/output.txt"
	echo "$verdict - the checks ran to their end, and the kernel did not complain" >>"$out/output.txt"
}

# The checks of random bursts that missed their bound. A stack that never ran is no matter of chance.
missed_samples() {
	local name
	if [ ! -e "$1/samples" ] || grep -q '^# never ran' "$1/output.txt"; then return; fi
	while read -r name; do
		if grep -qF "not ok - $name" "$1/output.txt"; then echo "$name"; fi
	done <"$1/samples"
}

# A sample gets one more draw. The first result stays in the output, as a comment.
run_on() {
	local out=$logs/linux-$1 again
	boot "$1" "$out" "${CHECKS:-}"
	again=$(missed_samples "$out" | paste -sd '|')
	if [ -n "$again" ]; then
		boot "$1" "$out-again" "$again"
		sed -Ei "s/^(not )?ok - ($again)/# drawn again: &/" "$out/output.txt"
		cat "$out-again/output.txt" >>"$out/output.txt"
	fi
	sed "/^1\.\./d; s/^\(not \)\?ok - /&Linux $1: /" "$out/output.txt" >"$out/results.tap"
}

turn=0 guests=$#
for series; do
	run_on "$series" &
	turn=$((turn + 1))
done
wait
cat "$logs"/*/results.tap | tee "$logs/results.tap"
passed=$(grep -c '^ok' "$logs/results.tap") || true
failed=$(grep -c '^not ok' "$logs/results.tap") || true
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
