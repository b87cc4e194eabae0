#!/bin/bash
# Boots the guests of guests.txt, one on each core, compares what their checks leave with the model's
# tally, and adds up the results. The environment is as for boot.sh, and:
#
#   BOARD_SUITE  quick (the default), or full: also the slow checks, and more kernels and builds
#   GUESTS       an extended regular expression: only the guests whose name matches, such as
#                6.12-arm64-driver. With the same SEED, each runs just as it did among the others
#   CHECKS       likewise: only the checks whose name matches, on every kernel
#
#   run.sh SERIES...
set -euo pipefail
shopt -s nullglob
here=$(dirname "$0")
logs=${BUILD:?}/board-test
kernels=("$@")
suite=${BOARD_SUITE:-quick}
[ -z "${CHECKS:-}" ] || suite=full
export SEED=${SEED:-1}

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

# run_group FOLDER SERIES BUILD GROUP EXTENT: prints TAP.
run_group() {
	local out=$1 verdict=ok files=()
	[[ $4 != aarch32 || $2 = *-a* ]] || files=("$BUILD/board/armhf")
	[ "$4" != shipped ] || files=("$BUILD/board/shipped" "$here/guest/job.lua")
	echo "$4 $3 $5 $suite ${CHECKS:-}" >"$out/selection"
	KEEP_ROOT=$out/root "$here/boot.sh" "$2" "$out" "$here/guest/checks.sh" "$here"/guest/{lib,"$4"_checks}.sh \
		"$out/selection" "$logs/coretap-armhf" "${files[@]}" 2>&1 | add_times | tee "$out/console.txt" || verdict='not ok'
	grep -q '^1\.\.[1-9]' "$out/console.txt" || verdict='not ok'
	"$here/compare.py" "$out/root" "$out"/case-* || verdict='not ok'
	"$here/stacks.py" "$BUILD/coretap" "$out"/stacks-* || verdict='not ok'
	"$here/call_graph.py" "$BUILD/coretap" "$BUILD/board/symbols" "$out"/paths-* || verdict='not ok'
	"$here/incidents.py" "$BUILD/coretap" "$out"/story-*.ctap || verdict='not ok'
	run_diffs "$out"/diff-*
	echo "$verdict - $3: the $4 checks ran to their end, and the kernel did not complain"
}

# run_twice FOLDER SERIES: prints TAP.
run_twice() {
	local run verdict=ok
	for run in first:"$SEED" second:"$SEED" other:$((SEED + 1)); do
		SEED=${run#*:} "$here/boot.sh" "$2" "$1/${run%:*}" "$here/guest/repeat.sh" >"$1/console.txt" ||
			verdict='not ok'
	done
	grep -q '^code' "$1/first/tally" && diff -rq "$1/first" "$1/second" || verdict='not ok'
	echo "$verdict - two boots with one seed give the same tally and recordings"
	[ -s "$1/other/tally" ] && ! cmp -s "$1"/{first,other}/tally && verdict=ok || verdict='not ok'
	echo "$verdict - another seed gives another run"
}

# Prints a line for each: SERIES BUILD GROUP EXTENT.
list_guests() {
	local series build file group
	if [ -z "${CHECKS:-}" ]; then
		awk -v suite="$suite" '/^[0-9]/ && (suite == "full" || $5 == suite) { print $1, $2, $3, $4 }' \
			"$here/guests.txt"
		return
	fi
	for series in "${kernels[@]}"; do
		for file in "$here"/guest/*_checks.sh; do
			group=$(basename "$file" _checks.sh)
			for build in arm64:all armhf:some; do
				has_checks "$file" "${build%:*}" "${build#*:}" || continue
				echo "$series ${build%:*} $group ${build#*:}"
			done
		done
	done
	while read -r series build group _; do
		! has_checks "$here/guest/${group}_checks.sh" "$build" all || echo "$series $build $group all"
	done < <(grep '^[0-9.]*-a' "$here/guests.txt")
}

# has_checks FILE BUILD EXTENT: whether the guest would run any, by the names that lib.sh gives them.
has_checks() {
	# shellcheck disable=SC2016 # for the inner shell
	dash -c 'build=$2 extent=$3
		check() { name=$(echo "$1" | tr _ " "); shift; echo "$build: $name${1:+ ($*)}"; }
		check_once() { [ "$extent" != all ] || check "$@"; }
		check_slow() { check_once "$@"; }
		. "$1" && "$(basename "$1" .sh)"' - "$@" | grep -E -- "${CHECKS:-}" >/dev/null
}

# run_guest SERIES BUILD GROUP EXTENT
run_guest() {
	local name=$1-$2-$3
	local out=$logs/$name
	mkdir "$out"
	SECONDS=0
	if [ "$3" = repeat ]; then run_twice "$out" "$1"; else run_group "$out" "$@"; fi 2>&1 |
		sed "/^1\.\./d; s/^\(not \)\?ok - /&Linux $1: /" >"$out/results.tap" ||
		echo "not ok - $name broke off" >>"$out/results.tap"
	echo "# $name took $SECONDS s" >>"$out/results.tap"
	! grep -q '^not ok' "$out/results.tap" ||
		echo "# to repeat it: make board-test SEED=$SEED GUESTS=$name${BOARD_SUITE:+ BOARD_SUITE=$suite}" \
			"${CHECKS:+"CHECKS='$CHECKS'"}" >>"$out/results.tap"
	flock "$logs" cat "$out/results.tap"
}

[[ $suite =~ ^(quick|full)$ ]] || { echo "BOARD_SUITE=$suite: expected quick or full" >&2 && exit 2; }
rm -rf "$logs"
mkdir -p "$logs"
arm-linux-gnueabihf-strip -g -o "$logs/coretap-armhf" "$BUILD/armhf/coretap"
echo "# SEED=$SEED"
while read -r series build group extent; do
	[[ " ${kernels[*]} " == *" ${series%-a*} "* && $series-$build-$group =~ ${GUESTS:-.} ]] || continue
	while [ "$(jobs -rp | wc -l)" -ge "$(nproc)" ]; do wait -n || true; done
	run_guest "$series" "$build" "$group" "$extent" </dev/null &
done < <(list_guests)
wait
cat /dev/null "$logs"/*/results.tap >"$logs/results.tap"
passed=$(grep -c '^ok' "$logs/results.tap") || true
failed=$(grep -c '^not ok' "$logs/results.tap") || true
echo "$passed passed, $failed failed"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
