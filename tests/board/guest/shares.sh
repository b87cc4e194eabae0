#!/bin/sh
# shellcheck shell=dash
# The guest's half of tests/board/shares.py: profiles each program of /test/selection with each tool there.
# It leaves NAME.TOOL and the tally of that run, NAME.TOOL.tally.
set -e
{ read -r programs && read -r tools && read -r lacking_paths; } </test/selection
cd "$OUT"

QUERY="create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n where i < 920)
	insert into t select i, printf('%x', i * 2654435761 % 65521) from n; create index by_b on t(b);
	select count(*), max(b) from t group by substr(b, 1, 2); select sum(a) from t where b like '%a%'"

# with_target NAME TOOL...: gives the tool its target.
with_target() {
	local name=$1
	shift
	case $name in
	brief) "$@" -- /test/sqlite3 -cmd ".output /dev/null" :memory: "$QUERY" ;;
	idle) "$@" -- rhythm idle 3000 ;;
	phased) "$@" -- rhythm phases 1000 ;;
	busy | lone) "$@" -- lua /test/job.lua $((tool_is_slow ? 50 : 600)) ;;
	redis) "$@" -p "$server" -- /test/redis-benchmark -q -c 10 -t set,get,lpush,zadd -r 1000 \
		-n $((tool_is_slow ? 500 : 5000)) ;;
	esac
}

# total FIELD FILE
total() {
	awk -v field="\"$1\":" '/"type":"window"/ && (at = index($0, field)) {
		sum += substr($0, at + length(field), 20) } END { printf "%.0f", sum }' "$2"
}

# sample_every NANOSECONDS OUTPUT ARGUMENT...
sample_every() {
	local period=$1 output=$2
	shift 2
	perf record -q -B -N --no-bpf-event -m 1024 -g -e cpu-clock:u -c "$period" -o "$output" "$@"
}

# What a sample costs the target, in nanoseconds: a loop of 20 ms takes longer by that for each.
cost_of_sample() {
	for period in 20000 20000000; do
		sample_every $period /tmp/perf.data -- perf stat -x, -e task-clock -o /tmp/$period \
			workload alpha=5000
	done
	awk -F, '/task-clock/ { ms[++runs] = $1 } END { printf "%.0f", (ms[1] - ms[2]) * 20000 / ms[1] }' \
		/tmp/20000 /tmp/20000000
}

# The period at which perf's samples take as much CPU time as the agent did. Its own start is free.
equal_period() {
	awk -v cost="$sample_ns" -v ran="$(total ran "$1")" -v agent="$(total agent_cpu_ns "$1")" \
		'BEGIN { period = cost * (ran + agent) / agent; printf "%.0f", period < 10000 ? 10000 : period }'
}

profile() {
	local name=$1 tool=$2 tool_is_slow=0
	case $tool in
	coretap) with_target "$name" coretap run -o "$name.$tool" ;;
	lossless) tool_is_slow=1 && with_target "$name" coretap run --lossless -o "$name.$tool" ;;
	perf) equal_period "$name.coretap" >"$name.period" &&
		with_target "$name" sample_every "$(cat "$name.period")" "$name.$tool" ;;
	esac
}

case $tools in *perf*)
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
	sample_ns=$(cost_of_sample)
	echo "$sample_ns" >sample_ns
	;;
esac
echo runs on >/sys/module/csmodel/parameters/command
for name in $programs; do
	for cpu in 1 2; do
		[ "$name" = lone ] && online=0 || online=1
		echo "$online" >"/sys/devices/system/cpu/cpu$cpu/online"
	done
	if [ "$name" = redis ]; then
		/test/redis-server --save '' >/tmp/redis.log &
		server=$!
		await /tmp/redis.log 'Ready to accept'
		/test/redis-benchmark -q -n 300 -t set,get,lpush,zadd -r 1000 >/dev/null
	fi
	case " $lacking_paths " in *" $name "*) more=lossless ;; *) more='' ;; esac
	for tool in $tools $more; do
		tally >/dev/null
		profile "$name" "$tool" >"$name.$tool.txt" 2>&1 || { cat "$name.$tool.txt" && exit 1; }
		tally | grep -v '^code' >"$name.$tool.tally"
	done
	[ "$name" != redis ] || kill -KILL "$server"
done
