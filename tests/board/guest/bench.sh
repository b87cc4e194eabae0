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

seconds() {
	read -r before _ </proc/uptime
	"$@" >/tmp/output 2>&1 || cat /tmp/output >&2
	read -r after _ </proc/uptime
	awk "BEGIN { print $after - $before }"
}

# measure NAME COMMAND...
measure() {
	local name=$1
	shift
	alone=$(seconds "$@")
	held=$(seconds coretap run --lossless -- "$@")
	! grep Incomplete /tmp/output || exit 1
	awk "BEGIN { printf \"%-12s %17.1fx\\n\", \"$name\", $held / $alone }"
}

echo 'Program      --lossless slowdown'
measure 'tight loop' workload alpha=125000
measure Lua lua job.lua 150
