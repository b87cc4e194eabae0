#!/bin/sh
# shellcheck shell=dash
# What --lossless costs. For programs one CPU is online, so that the target
# and the agent are timed on a clock of their own; it counts instructions, whatever the host does.

# crowd_us KIND THREADS: how long the same work takes under --lossless.
crowd_us() {
	coretap run --lossless -- crowd "$1" "$2" 50000 >/tmp/output 2>&1
	! grep Incomplete /tmp/output >&2 && head -n 1 /tmp/output
}

# compare_crowds CPUS
compare_crowds() {
	for kind in busy asleep; do
		few=$(crowd_us $kind 10) && many=$(crowd_us $kind 500) || exit 1
		awk "BEGIN { printf \"%-4s %-7s %7d ms %8d ms %5.2fx\\n\", $1, \"$kind\", $few / 1000,
			$many / 1000, $many / $few; exit $many > 2 * $few }" || exit 1
	done
}

echo 'CPUs Threads 10 threads 500 threads  Ratio'
compare_crowds 3
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 0 >/sys/devices/system/cpu/cpu2/online
compare_crowds 1

# Twelve tests of 18 processes each. The arguments, if any, are how to mark a test.
cat >suite.sh <<'SUITE'
for test in $(seq 12); do
	"$@" ${1:+test$test --} sh -c 'seq 50 | sort -r | md5sum | cut -c 1-4
		lua -e "print(6 * 7)" | wc -c
		ls / | grep -c b
		for i in 1 2 3; do workload alpha=1; echo $i | tr 1 2; done'
done
SUITE

# seconds COMMAND...: fails if the command does, or if it leaves a run incomplete.
seconds() {
	read -r before _ </proc/uptime
	"$@" >/tmp/output 2>&1 || ! cat /tmp/output >&2 || return
	read -r after _ </proc/uptime
	! grep Incomplete /tmp/output >&2 && awk "BEGIN { print $after - $before }"
}

# measure NAME MOST_SLOWDOWN COMMAND...
measure() {
	local name=$1 most=$2
	shift 2
	alone=$(seconds "$@") && held=$(seconds coretap run --lossless -- "$@") || exit 1
	awk "BEGIN { printf \"%-12s %17.1fx\\n\", \"$name\", $held / $alone; exit $held > $most * $alone }" || status=1
}

echo 'Program      --lossless slowdown'
status=0
measure 'tight loop' 2 workload alpha=125000
measure Lua 3.5 lua job.lua 150
measure processes 5 sh suite.sh
held=$(seconds coretap run --lossless --listen unix:marks -- sh suite.sh coretap mark unix:marks) || exit 1
awk "BEGIN { printf \"%-12s %17.1fx\\n\", \"  with marks\", $held / $alone }"
exit $status
