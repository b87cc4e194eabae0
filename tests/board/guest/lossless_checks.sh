# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# run --lossless.

a_hundred_million_instructions_are_all_counted() {
	serve --lossless --window 1 -- mixed all 320
	finish
	equals "$status" 0
	exceeds "$(sum instructions)" 100000000
	equals "$(tallied sinks 3)" 0
	is_complete
	keep_only_the_command
	matches_tally
	# Nor did anything run untraced, except the agent's own code between its fork and the exec.
	between 0 3000 'instructions before the exec' "$(tallied thread 5) - $(tallied thread 4)"
	equals "$(sum ran)" "$(sum covered)"
}

on_one_cpu_a_hundred_million_instructions_are_all_counted() {
	one_cpu
	a_hundred_million_instructions_are_all_counted
}

# The kernel has no memory for 128 MiB, and takes 1 MiB without a word.
with_the_etr_that_the_kernel_gave_all_are_counted() {
	a_hundred_million_instructions_are_all_counted
	contains errors.txt 'the kernel gave tmc_etr0 1024 KiB'
}

a_small_sink_is_refused_for_the_kernel_before_the_command_runs() {
	refused 'KiB in tmc_etf0, which holds 32 KiB' --lossless --all-kernel -C 0 --sink tmc_etf0 -- touch ran
	[ ! -e ran ]
}

a_small_sink_loses_nothing() {
	exactly_in_turns mixed sort 100
}

a_running_process_is_counted_test_by_test() {
	workload background await=one thread alpha=500 touch=first await=two fork beta=300 \
		touch=second await=end &
	worker=$!
	serve --lossless -p $worker
	"$coretap" mark 127.0.0.1:7878 one
	touch one
	await first
	"$coretap" mark 127.0.0.1:7878 two
	touch two
	await second
	stop
	is_complete
	mv stream.txt both
	grep '"mark":"one"' both >stream.txt
	counts alpha 2000500 beta 0
	grep '"mark":"two"' both >stream.txt
	counts alpha 0 beta 2100300
	touch end
	wait $worker
}

job_control_still_works() {
	workload period=1000 alpha=200 &
	worker=$!
	kill -STOP $worker
	serve --lossless -p $worker
	sleep 1
	counts alpha 0
	kill -CONT $worker
	finish
	saw alpha
	is_complete
	wait $worker
}

# This shell runs only while whole CPUs are traced. The agent then sleeps, and a program fills the sink.
# The signal goes to the thread with the highest priority, which could otherwise end the slice first.
# With more CPUs, that program might get the untraced one on which the agent was decoding.
trace_that_is_lost_all_the_same_is_reported() {
	one_cpu
	serve --lossless --buffer-size 1M -- workload period=1000 alpha=100000
	kill -STOP "$(awk '$40 > top { top = $40; tid = $1 } END { print tid }' /proc/"$agent"/task/*/stat)"
	mixed sort 400
	kill -CONT "$agent"
	await stream.txt '"wraps":'
	stop
	is_incomplete
}

a_user_may_hold_their_own_command() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	as_nobody "$coretap run --lossless -o - -- taskset 2 workload thread alpha=5000 fork beta=5000"
	counts alpha 20005000 beta 35005000
	is_complete
}

a_saved_trace_replays_as_complete_and_without_strangers() {
	workload period=100 beta=1000000 &
	worker=$!
	trace --lossless --tee tee.data -- workload thread alpha=1000
	replay tee.data
	counts alpha 4001000 beta 0
	is_complete
}

runs_are_compared_exactly() {
	for run in base:20 repeat:20 more:21; do
		trace --lossless -- mixed all "${run#*:}"
		mv stream.txt "${run%:*}"
	done
	trace --cpu-budget 1 -- mixed all 20
	mv stream.txt sampled
	diff_gives 0 base repeat
	diff_gives 3 base more
	diff_gives 4 base sampled
}

a_program_that_is_removed_once_it_has_run_is_counted() {
	trace --lossless -- sh -c 'cp /bin/workload brief; ./brief alpha=2; rm brief; true'
	counts alpha 8002
	is_complete
}

a_command_is_kept_to_the_cpus_that_are_traced() {
	for cpu in 0 1 2; do
		trace --lossless -C $cpu -- sh -c 'workload alpha=2; workload alpha=2 | workload alpha=2'
		counts alpha 24006
	done
}

# shellcheck disable=SC2016 # for the inner shell
forked_children_keep_their_callers_in_turns() {
	trace --lossless -C 0,1 -- sh -c 'for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do : "$(echo)"; (exit 0); done'
	contains table.txt '100.0% of the instructions have a whole'
}

lossless_checks() {
	check a_small_sink_is_refused_for_the_kernel_before_the_command_runs
	check_slow a_small_sink_loses_nothing --sink tmc_etf0
	check a_running_process_is_counted_test_by_test
	check a_user_may_hold_their_own_command
	check_slow a_hundred_million_instructions_are_all_counted
	check_slow on_one_cpu_a_hundred_million_instructions_are_all_counted --buffer-size 1M
	check_slow with_the_etr_that_the_kernel_gave_all_are_counted --buffer-size 128M
	check_once a_program_that_is_removed_once_it_has_run_is_counted
	check_once a_command_is_kept_to_the_cpus_that_are_traced
	check_slow forked_children_keep_their_callers_in_turns --sink tmc_etf0
	check_slow job_control_still_works
	check_once trace_that_is_lost_all_the_same_is_reported
	check_once a_saved_trace_replays_as_complete_and_without_strangers
	check_slow runs_are_compared_exactly
}
