# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# How --lossless holds its target: by taking the CPUs, or with brakes for a user who may not.

# as_user COMMAND...: becomes the command, without privileges.
as_user() {
	exec su nobody -c "cd $PWD && exec $*"
}

# From here on, agents run without privileges.
give_up_priority() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	printf '#!/bin/sh\nexec su nobody -c "cd %s && exec %s $*"\n' "$PWD" "$coretap" >unprivileged
	chmod +x unprivileged
	coretap=$PWD/unprivileged
}

# prints_as_untraced COMMAND...: each window of 10 ms ends with a hold, even if the command sleeps.
prints_as_untraced() {
	"$@" >untraced.txt
	trace --lossless --window 10ms -- "$@"
	equals "$status" 0
	head -n "$(wc -l <untraced.txt)" table.txt | diff untraced.txt -
	is_complete
}

calls_and_signals_are_as_untraced() {
	prints_as_untraced idioms waits masks nudges
	equals "$(cat errors.txt)" ''
}

on_one_cpu_calls_and_signals_are_as_untraced() {
	one_cpu
	calls_and_signals_are_as_untraced
}

brakes_say_so_and_leave_sleepers_and_signals_alone() {
	one_cpu
	give_up_priority
	"$coretap" run --lossless -o stream.txt -- idioms masks >masks.txt 2>errors.txt
	contains errors.txt 'a thread that blocks SIGWINCH finds it pending'
	is_complete
	prints_as_untraced idioms waits nudges
}

a_debugger_may_attach() {
	trace --lossless -- grep TracerPid /proc/self/status
	equals "$(awk '$1 == "TracerPid:" { print $2 }' table.txt)" 0
}

# The work takes 8 ms untraced. bench.sh compares more threads with fewer.
many_threads_are_quick() {
	for kind in busy asleep; do
		trace --lossless -- crowd $kind 200 2000
		counts alpha 8002000
		is_complete
		between 8 80 "milliseconds with 200 threads $kind" "$(head -n 1 table.txt) / 1000"
	done
}

on_one_cpu_many_threads_are_quick() {
	one_cpu
	many_threads_are_quick
}

a_killed_agent_loses_no_signal() {
	trace --lossless -- idioms queue 400
	equals "$status" 137
	await table.txt queued
	equals "$(cat table.txt)" 'queued: 400 of 400'
}

on_one_cpu_a_killed_agent_loses_no_signal() {
	one_cpu
	a_killed_agent_loses_no_signal
}

a_killed_agent_with_brakes_loses_no_signal() {
	one_cpu
	give_up_priority
	a_killed_agent_loses_no_signal
}

# With the agent asleep, the kernel's timer is what holds the target.
brakes_lose_nothing_while_the_agent_is_stopped() {
	one_cpu
	give_up_priority
	as_user workload touch=ready await=go alpha=8000 &
	worker=$!
	await ready
	serve --lossless -p $worker
	kill -STOP "$agent"
	touch go
	sleep 1
	equals "$(awk '$1 == "State:" { print $2 }' /proc/$worker/status)" t
	kill -CONT "$agent"
	finish
	counts alpha 32008000
	is_complete
}

# While the decoding thread is frozen, a target that ran free would overflow the sink. The filter
# keeps the hold's own threads out of the trace, which would fill so small a ring.
a_late_decoding_thread_loses_nothing() {
	one_cpu
	mkdir freezer
	mount -t cgroup -o freezer none freezer
	mkdir freezer/late
	workload await=go touch=begun alpha=10000 &
	worker=$!
	serve --lossless --buffer-size 256K --filter /bin/workload -p $worker
	printf '%s\n' /proc/"$agent"/task/* | sed 's|.*/||' | sort -n | sed -n 2p >freezer/late/tasks
	workload fifo=99 say=FROZEN touch=go await=begun period=30000 alpha=1 say=THAWED \
		>freezer/late/freezer.state
	finish
	counts alpha 40010000
	is_complete
}

a_real_time_target_is_held() {
	trace --lossless --buffer-size 512K -- workload fifo=96 alpha=12000
	counts alpha 48012000
	is_complete
}

a_target_that_outranks_the_hold_is_reported() {
	trace --lossless --buffer-size 512K -- workload fifo=99 period=200 alpha=200 beta=200
	contains errors.txt 'a real-time priority above 96'
	is_incomplete
}

# The target wakes up within holds. Each window must be right by the cores' counts, or say that it is not.
an_untraced_spell_is_flagged_in_its_own_window() {
	one_cpu
	cp /bin/workload set-id
	chgrp 1 set-id
	chmod g+s set-id
	trace --lossless --window 10ms -- ./set-id fifo=99 period=3000 alpha=40
	contains errors.txt 'a real-time priority above 96'
	keep_only_the_command
	between 0 4000 'instructions before the exec' "$(tallied thread 5) - $(sum user retired)"
	equals "$(sum counted)" "$(tallied thread 4)"
	mv stream.txt all
	grep '"complete":true' all >stream.txt
	equals "$(sum user retired)" "$(sum counted)"
	exceeds "$(sum counted)" 0
	grep '"type":"window".*"complete":false' all >stream.txt
	exceeds "$(sum user retired)" "$(sum counted)"
}

# It never sleeps, so tracing stays on and the sink overflows.
a_busy_target_that_outranks_the_hold_is_reported() {
	one_cpu
	trace --lossless --buffer-size 128K -- workload fifo=99 alpha=8000
	contains errors.txt 'a real-time priority above 96'
	is_incomplete
}

# The decoding thread has a CPU to itself only while it decodes, and the target sees it there.
the_target_runs_while_its_trace_is_decoded() {
	cat >watch.lua <<-'LUA'
		local sightings = 0
		for _ = 1, 300 do
			local file = io.open(arg[1])
			local status = file:read("a")
			file:close()
			if status:find("State:\tR") and status:find("Cpus_allowed_list:\t%d\n") then
				sightings = sightings + 1
			end
		end
		print(sightings)
	LUA
	# shellcheck disable=SC2016 # for the inner shell
	trace --lossless --buffer-size 1M -- \
		sh -c 'lua watch.lua /proc/$PPID/task/$(ls /proc/$PPID/task | sort -n | sed -n 2p)/status'
	between 10 300 'looks of 300 that found the decoding under way' "$(head -n 1 table.txt)"
	is_complete
	keep_only_the_command
	matches_tally
}

# OpenCSD decodes so slowly that a window by the wall clock would hold a single slice.
windows_are_spans_of_the_targets_time() {
	one_cpu
	trace --lossless --engine opencsd --buffer-size 128K --window 10ms \
		--filter /bin/workload -- workload alpha=250
	lost_nothing
	counts alpha 1000250
	exceeds "$(sum duration_ns)" 100000000
	between 1 3 windows "$(grep -c '"type":"window"' stream.txt)"
}

# OpenCSD takes over a second for one slice. In a plain hold, the kernel would then let the
# target run for 50 ms, which is several times what the sink holds. The filter is as above.
holds_keep_within_the_limit_on_real_time_threads() {
	one_cpu
	trace --lossless --engine opencsd --buffer-size 128K --duration 0.1 \
		--filter /bin/workload -- workload alpha=100000
	lost_nothing
	exceeds "$(sum duration_ns)" 1000000000
	between 0 0.02 "the target's share of the time" "$(sum ran) / $(sum duration_ns)"
}

# counted_exactly COMMAND...: recursion is slow to decode, so its holds are long.
counted_exactly() {
	trace --lossless -- "$@"
	equals "$status" 0
	equals "$(cat errors.txt)" ''
	lost_nothing
	is_complete
	equals "$(sum user retired)" "$(sum instructions)"
}

# The next slice ends long before the decoding thread leaves its CPU.
slow_decoding_beside_the_target_is_no_failed_hold() {
	counted_exactly unruly recurse 50000
}

# A hold's own context switches go into the ring that must take the new program's mappings.
long_holds_leave_room_for_the_records_of_an_exec() {
	one_cpu
	counted_exactly unruly supplant 30 /bin/sh -c \
		'for _ in 1 2 3 4 5 6; do unruly recurse 5000; done; workload alpha=10'
	counts alpha 40010
}

hold_checks() {
	check_slow calls_and_signals_are_as_untraced
	check a_debugger_may_attach
	check a_killed_agent_loses_no_signal
	check_once on_one_cpu_calls_and_signals_are_as_untraced
	check_slow on_one_cpu_a_killed_agent_loses_no_signal
	check_once many_threads_are_quick
	check_slow on_one_cpu_many_threads_are_quick
	check_once a_late_decoding_thread_loses_nothing
	check_once a_real_time_target_is_held
	check_once a_target_that_outranks_the_hold_is_reported
	check_once the_target_runs_while_its_trace_is_decoded
	check_once an_untraced_spell_is_flagged_in_its_own_window
	check_slow a_busy_target_that_outranks_the_hold_is_reported
	check_slow windows_are_spans_of_the_targets_time
	check_slow holds_keep_within_the_limit_on_real_time_threads
	check_slow slow_decoding_beside_the_target_is_no_failed_hold
	check_slow long_holds_leave_room_for_the_records_of_an_exec
	check_once brakes_say_so_and_leave_sleepers_and_signals_alone
	check_once brakes_lose_nothing_while_the_agent_is_stopped
	check_slow a_killed_agent_with_brakes_loses_no_signal
}
