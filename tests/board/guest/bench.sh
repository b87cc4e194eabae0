#!/bin/sh
# shellcheck shell=dash
# What --lossless costs, and what the default budget covers. One CPU is online, so that the target
# and the agent are timed on a clock of their own; it counts instructions, whatever the host does.
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 0 >/sys/devices/system/cpu/cpu2/online
cat >job.lua <<'LUA'
for round = 1, tonumber(arg[1]) do
	local words = {}
	for i = 1, 500 do words[i] = string.format("%x", i * round * 2654435761 % 65521) end
	table.sort(words)
	assert(#table.concat(words, " "):gsub("%a", string.upper) > 0)
end
LUA

seconds() {
	read -r before _ </proc/uptime
	"$@" >/tmp/output 2>&1 || cat /tmp/output >&2
	read -r after _ </proc/uptime
	awk "BEGIN { print $after - $before }"
}

# measure NAME SHORT_COMMAND LONG_COMMAND
# shellcheck disable=SC2086 # the commands are words
measure() {
	alone=$(seconds $2)
	held=$(seconds coretap run --lossless -- $2)
	! grep Incomplete /tmp/output || exit 1
	tally >/dev/null
	coretap run --stdout -- $3 >/tmp/stream 2>/dev/null
	tally >/tmp/tally
	awk -v name="$1" -v alone="$alone" -v held="$held" '
		function field(key) { return substr($0, index($0, "\"" key "\":") + length(key) + 3, 20) }
		$1 == "thread" && $4 { traced += $4; all += $5 }
		/"type":"window"/ {
			cpu += field("agent_cpu_ns"); time += field("duration_ns")
			if (/"ran"/) { ran += field("ran"); covered += field("covered") }
		}
		END { printf "%-12s %17.1fx %15.2f%% %9.2f%% %9.1f%%\n", name, held / alone,
			100 * covered / ran, 100 * traced / all, 100 * cpu / time }' /tmp/tally /tmp/stream
}

echo 'Program      --lossless slowdown  Stated coverage  True share  Agent load'
measure 'tight loop' 'workload alpha=125000' 'workload alpha=1250000'
measure Lua 'lua job.lua 150' 'lua job.lua 1500'
