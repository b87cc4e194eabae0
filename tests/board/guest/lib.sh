# shellcheck shell=dash
# For the checks. They wait for what they need, but no traced program waits for the tracer.

DEVICES=/sys/bus/coresight/devices
MODEL=/sys/module/csmodel/parameters/command
# shellcheck disable=SC2034 # checks.sh uses the group
read -r group build extent suite pattern </test/selection # from run.sh
count=0
coretap=/bin/coretap
[ "$build" = arm64 ] || coretap=/test/coretap-$build
{
	grep -m1 ' _stext$' /proc/kallsyms | awk '{ print "kernel.kallsyms", $1 }'
	awk '{ print $1, $6 }' /proc/modules
} >/tmp/kernel

# model COMMAND...
model() {
	local command
	for command; do echo "$command" >$MODEL; done
}

# Whatever a failed check has left running would make the next fail too.
clean_up() {
	local status=$? pid
	for pid in ${agent:-} ${worker:-}; do kill "$pid" 2>/dev/null && kill -CONT "$pid" && wait "$pid"; done
	[ "$status" = 0 ] || tail -n 40 ./*.txt | grep -v '"type":"detail"' | cut -c 1-400
	for cpu in 1 2; do set_online $cpu 1; done
	model 'sound 0' 'sound 1' 'sound 2'
	while read -r setting; do model "$setting"; done </etc/model
	exit "$status"
}

# check FUNCTION [OPTION...]: runs it with set -e in an empty folder. Its agents get the options.
check() {
	local status
	local function=$1
	shift
	options=$*
	name="$build: $(echo "$function" | tr _ " ")${options:+ ($options)}"
	echo "$name" | grep -Eq -- "$pattern" || return 0
	count=$((count + 1))
	mkdir -m 777 /tmp/$count
	(
		trap 'status=$?; set +e; (exit $status); clean_up' EXIT
		set -e
		cd /tmp/$count
		$function
	) >/tmp/log 2>&1
	status=$?
	if [ $status = 0 ]; then
		echo "ok - $name"
		[ ! -e /tmp/$count/figures ] || sed 's/^/# /' /tmp/$count/figures
	else
		echo "not ok - $name"
		sed 's/^/# /' /tmp/log
	fi
}

# The same, for one that only a guest with all of the group's checks runs.
check_once() {
	[ "$extent" != all ] || check "$@"
}

# The same, for one that the quick suite leaves out as well.
check_slow() {
	[ "$suite" = quick ] || check_once "$@"
}

equals() {
	[ "$1" = "$2" ] && return
	echo "got '$1', not '$2'"
	return 1
}

contains() {
	grep -qF -- "$2" "$1" && return
	echo "'$2' is not in $1"
	return 1
}

# fails COMMAND...
fails() {
	"$@" || return 0
	echo "this did not fail: $*"
	return 1
}

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# As if the agent overslept with every tracer on, until it gets SIGCONT.
stop_agent_in_a_burst() {
	local task
	for task in /proc/"$agent"/task/*; do
		[ "${task##*/}" = "$agent" ] || oversleep "${task##*/}"
	done
}

one_cpu() {
	set_online 1 0
	set_online 2 0
}

# shellcheck disable=SC2086 # the options are words
coretap_run() {
	exec "$coretap" run --cpu-budget 100 --window 100ms $options "$@" >table.txt 2>errors.txt
}

# Runs an agent to its end. Its full-detail stream goes to stream.txt.
trace() {
	tally >/dev/null
	(coretap_run -o stream.txt "$@") &
	agent=$!
	finish
}

# refused TEXT OPTION...
refused() {
	local text=$1
	shift
	trace "$@"
	equals "$status" 1
	contains errors.txt "$text"
}

# Starts an agent and a client on its socket, and returns once it is tracing.
serve() {
	rm -f stream.txt errors.txt
	tally >/dev/null
	(coretap_run --listen 127.0.0.1:7878 --wait "$@") &
	agent=$!
	await errors.txt listening
	# The FIFO keeps the client's own side of the connection open.
	[ -p requests ] || mkfifo requests
	exec 3<>requests
	echo detail >&3
	nc 127.0.0.1 7878 <&3 >stream.txt &
	client=$!
	await stream.txt '"type":"window"'
}

# replay FILE [OPTION...]: as trace does.
replay() {
	"$coretap" replay "$@" -o - >stream.txt 2>errors.txt
}

# Waits for the agent, sets $status, and takes the model's tally.
finish() {
	status=0
	wait "$agent" || status=$?
	[ -z "${client:-}" ] || wait "$client" || true
	echo "$agent" >agent
	/bin/tally >tally
	agent='' client=''
}

# Takes out of the tally all but the agent's descendants, for a run that traced others beside them.
keep_only_the_command() {
	awk -v agent="$(cat agent)" '
		function is_descendant(pid) { return pid in parent && (parent[pid] == agent || is_descendant(parent[pid])) }
		NR == FNR { if ($1 == "thread" && $2) parent[$2] = $7; next }
		$1 == "sinks" || is_descendant($2)' tally tally >kept
	mv kept tally
}

# Leaves the last run for compare.py, which holds every count in it against the tally.
# With a COMMAND, it runs that under user-mode QEMU too.
# shellcheck disable=SC2120 # some checks give one
matches_tally() {
	local folder
	folder=$(mktemp -d "$OUT/case-$(printf %03d $count)-XXXXXX")
	cp stream.txt tally agent /tmp/kernel "$folder"
	[ ! -e has_guesses ] || cp has_guesses "$folder"
	echo "$name${1:+, under user-mode QEMU too}" >"$folder/name"
	[ $# = 0 ] || echo "$*" >"$folder/command"
}

# story CHECK[-VARIANT]: leaves the last run for that function of incidents.py.
story() {
	cp stream.txt "$OUT/story-$1.ctap"
}

# has_stacks PERCENT PROGRAM: leaves the last run for stacks.py.
has_stacks() {
	local folder
	folder=$(mktemp -d "$OUT/stacks-$(printf %03d "$count")-XXXXXX")
	cp stream.txt "$folder"
	echo "$1 $2 $name" >"$folder/expected"
}

stop() {
	kill -TERM "$agent"
	finish
	equals "$status" 0
}

# sum FIELD [TEXT]: adds up, over all windows, the first such field (after TEXT).
sum() {
	awk -v field="\"$1\":" -v text="${2:-type}" '/"type":"window"/ && (at = index($0, text)) {
		rest = substr($0, at)
		if ((at = index(rest, field))) total += substr(rest, at + length(field), 20)
	} END { printf "%.0f\n", total }' stream.txt
}

# The estimate for a function, in percent: each window's count by its weight.
share_of() {
	awk -v name="\"name\":\"$1\"" '
		function after(text, field) { return substr(text, index(text, field) + length(field), 20) }
		/"type":"window"/ {
			weight = /"weight":/ ? after($0, "\"weight\":") : 1
			all += weight * after($0, "\"instructions\":")
			if ((at = index($0, name))) own += weight * after(substr($0, at), "\"instructions\":")
		} END { print 100 * own / all }' stream.txt
}

# lossless_share FUNCTION COMMAND...: sets $truth, on the default sink.
lossless_share() {
	local function=$1 options=''
	shift
	trace --lossless -- "$@"
	truth=$(share_of "$function")
}

# stated_error FUNCTION: in points.
stated_error() {
	sed -n "s/.*+-\([0-9.]*\) .* $1 .*/\1/p" table.txt | head -n 1
}

# These three are for a check whose options name the small sink of CPUs 0 and 1.
a_small_sink_gives_a_fair_sample() {
	set_online 2 0
	lossless_share hash_unit mixed phases 100
	trace --cpu-budget 10 --window 1 -- mixed phases 12000
	error=$(stated_error hash_unit)
	between "-$error" "$error" "points of error in a phase's share" "$(share_of hash_unit) - $truth"
	between 0 10 'percent of bursts that wrapped' "100 * $(sum wraps) / $(sum bursts)"
	coverage_is_true
	between 90 100 'percent of whole stacks' "$(sed -n 's/% of the instructions have a whole.*//p' table.txt)"
	trace --cpu-budget 10 --window 1 -- nested 1200
	has_stacks 50 nested
}

# Counted, the turns that begin with such work give it three times its share. The large budget
# gives turns enough, but the agent then disturbs such work by itself.
work_that_waits_for_a_turn_is_not_overstated() {
	one_cpu
	lossless_share filter_unit rhythm wakes 20
	trace --cpu-budget 50 --window 1 -- rhythm wakes 300
	between 0.4 1.8 "a wake-up's share over the truth" "$(share_of filter_unit) / $truth"
	lossless_share hash_unit rhythm ticks 10
	hashing=$((20 * $(sum instructions '"name":"hash_unit"')))
	trace --cpu-budget 50 --window 1 -- rhythm ticks 200
	between 0.4 1.8 "a handler's share over the truth" \
		"$(share_of filter_unit) / (100 - 100 * $hashing / $(sum user retired))"
}

a_small_sink_keeps_a_crashs_last_branches() {
	set_online 2 0
	trace --cpu-budget 10 --trigger crash -- control crash
	story crash
}

# counts FUNCTION INSTRUCTIONS...
counts() {
	while [ $# != 0 ]; do
		equals "$1 $(sum instructions "\"name\":\"$1\"")" "$1 $2" || return
		shift 2
	done
}

# exceeds NUMBER NUMBER
exceeds() {
	[ "$1" -gt "$2" ] && return
	echo "got $1, which is not above $2"
	return 1
}

# between LOW HIGH WHAT EXPRESSION: prints the value too, for the test's log.
between() {
	awk "BEGIN { value = $4; print \"$3:\", value; exit !(value >= $1 && value <= $2) }" >>figures && return
	tail -n 1 figures
	return 1
}

# saw FUNCTION...
saw() {
	for function; do contains stream.txt "\"$function\"]" || return; done
}

# await_function FUNCTION: returns once the stream has it.
await_function() {
	await stream.txt "\"$1\"]"
}

# ran_on CPU...
ran_on() {
	for cpu; do exceeds "$(sum instructions "{\"cpu\":$cpu,")" 0 || return; done
}

# tallied KIND COLUMN [CONDITION]: adds up a column of the tally's lines of that kind.
tallied() {
	awk "\$1 == \"$1\" && (${3:-1}) { total += \$$2 } END { printf \"%.0f\", total }" tally
}

lost_nothing() {
	equals "$(grep '"type":"window"' stream.txt | grep -Ecv '"loss":\{("cache_resets":[0-9]+)?}')" 0
}

is_complete() {
	tail -n 1 stream.txt >end.txt
	contains end.txt '"complete":true'
}

is_incomplete() {
	tail -n 1 stream.txt >end.txt
	contains end.txt '"complete":false'
}

# nanoseconds COMMAND...
nanoseconds() {
	local began
	began=$(awk '/^now at/ { print $3; exit }' /proc/timer_list)
	"$@" >/dev/null 2>&1
	awk -v began="$began" '/^now at/ { print $3 - began; exit }' /proc/timer_list
}

# exactly_in_turns COMMAND...: for a check whose options name the small sink of CPUs 0 and 1.
exactly_in_turns() {
	trace --lossless -C 0,1 -- "$@"
	equals "$status" 0
	exceeds "$(sum instructions)" 4000000
	equals "$(tallied sinks 3)" 0
	lost_nothing
	is_complete
	keep_only_the_command
	matches_tally
	one_cpu
	# shellcheck disable=SC2086 # the options are words
	between 1 100 'times slower' "$(nanoseconds "$coretap" run --lossless $options -C 0 -- "$@") / $(nanoseconds "$@")"
}

# diff_gives STATUS BASE NEW: leaves two recordings for the host's `coretap diff --exact`.
diff_gives() {
	local folder
	folder=$(mktemp -d "$OUT/diff-XXXXXX")
	cp "$2" "$folder/base.ctap"
	cp "$3" "$folder/new.ctap"
	echo "$1 $name: $3 gives $1" >"$folder/expected"
}

# The target's threads are those that were traced at all, and that are not the agent's.
coverage_is_true() {
	between 0.9 1.1 'stated coverage over the true share' \
		"$(sum counted) / $(sum user retired) / ($(sum instructions) / $(tallied thread 5 "\$4 && \$2 != $(cat agent)"))"
}

got_every_byte() {
	equals "$(sum trace_bytes)" "$(tallied sinks 2)"
}

# Every setting that can be read back.
settings() {
	find $DEVICES/*/ -maxdepth 1 -type f -perm -600 ! -name uevent -exec grep -Hs '' {} +
}

stock_perf_can_trace() {
	perf record -q -B -N --no-bpf-event -e cs_etm/@tmc_etr0/u -o perf.data -- workload alpha=2
	"$coretap" replay perf.data --stdout >stream.txt 2>errors.txt
	counts alpha 8002
}

# Runs a shell command without privileges.
as_nobody() {
	su nobody -c "cd $PWD && $1" >stream.txt 2>errors.txt
}
