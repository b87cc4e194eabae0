# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# The flight recorder, at the default budget. incidents.py judges each story on the host.

record() {
	trace --cpu-budget 10 --window 1 "$@"
}

# Attaches to a mishap, and then lets it begin.
record_daemon() {
	mishap "$1" go &
	worker=$!
	shift
	serve --cpu-budget 10 -p $worker "$@"
	touch go
	finish
}

each_crash_is_found_at_its_fault() {
	for kind in fault child thread handled aborted recovered; do
		record --trigger crash -- mishap $kind
		story "fault-$kind"
	done
	record --trigger crash -- sh -c 'mishap fault; true'
	story fault-shell
}

a_daemons_crash_is_found() {
	record_daemon fault --trigger crash
	story fault-daemon
}

a_daemons_crash_is_found_on_one_cpu() {
	one_cpu
	record_daemon handled --trigger crash
	story fault-lone
}

a_wild_call_after_fifty_million_instructions() {
	trace --cpu-budget 10 --trigger crash -- control crash
	equals "$status" 139
	exceeds "$(tallied thread 5 "\$7 == $(cat agent)")" 50000000
	story crash
}

a_clean_exit_is_no_crash() {
	record --trigger crash -- mishap clean
	equals "$status" 0
	story quiet-exit
}

the_shortest_command_keeps_its_status() {
	one_cpu
	for _ in 1 2 3; do
		record --trigger crash -- workload alpha=1
		equals "$status" 0
	done
}

a_death_is_told_without_a_trigger() {
	record -- mishap child
	contains errors.txt 'died of signal 11'
}

every_slow_request_is_caught() {
	record_daemon requests --trigger 'serve_request>300us'
	story requests
}

every_slow_request_of_a_command_is_caught() {
	one_cpu
	record --trigger 'serve_request>300us' -- mishap requests
	story requests-command
	story unpaused
}

# Probes time the first from the start. The second limit is too short for that, so a gap cuts the call.
the_call_that_uses_up_the_budget_is_caught() {
	for limit in 300us 30us; do
		record --trigger "serve_request>$limit" -- mishap surge
		story "surge-$limit"
	done
}

a_call_from_before_the_probes_is_caught() {
	echo 'exec mishap doze' >script
	record --trigger 'doze>1ms' -- sh script
	story doze
}

a_thread_that_wakes_behind_the_agent_is_not_late() {
	one_cpu
	record --latency nap -- mishap naps
	story naps
	record --trigger 'nap>900us' -- mishap naps
	story naps-late
}

a_stack_overflow_shows_where_it_began() {
	record --trigger crash -- sh -c 'ulimit -s 512; exec mishap overflow'
	story overflow
}

a_busy_commands_share_of_watched_calls_is_true() {
	record --latency serve_request -- mishap requests
	story watched
	echo 'mishap requests; true' >script
	record --latency serve_request -- sh script
	story watched-child
	record --latency usleep -- mishap requests
	story library
}

# These calls are in the first millisecond, which is traced whatever the probes do.
a_call_that_is_both_probed_and_traced_counts_once() {
	one_cpu
	record --latency alpha -- workload alpha=20
	contains table.txt 'Latency of alpha: 20 calls'
}

every_slow_request_is_caught_on_one_cpu() {
	one_cpu
	record_daemon requests --trigger 'serve_request>300us'
	story requests-lone
}

an_inversion_names_both_other_threads() {
	record --trigger 'control_step>200us' -- taskset 2 mishap inversion
	story inversion
}

# Its priority is above that of the thread which starts `video`, so `workload` is asleep by then.
a_late_wake_up_names_who_had_the_cpu() {
	record --trigger 'wake-up:workload>1ms' -- \
		taskset 2 sh -c 'workload fifo=15 period=500 alpha=300 & mishap inversion; wait'
	story woken
}

a_process_that_already_hangs_gives_its_stacks() {
	mishap deadlock &
	worker=$!
	usleep 20000
	serve --cpu-budget 10 --trigger request -p $worker
	"$coretap" trigger 127.0.0.1:7878
	stop
	story hang
}

a_hold_is_not_the_programs_time() {
	trace --lossless --buffer-size 512K --trigger 'alpha>500us' --tee tee.data -- workload alpha=500
	story quiet-hold
	replay tee.data --trigger 'alpha>500us'
	story quiet-replayed
}

a_hold_is_no_part_of_a_sleep_outside_the_watched_calls() {
	trace --lossless --trigger 'reindex>1ms' -- mishap naps
	story asleep
}

each_level_of_a_recursion_is_one_call() {
	trace --trigger 'descend>1us' -- mishap recursion
	story recursion
}

a_filter_is_refused_with_a_timed_function() {
	trace --filter work@/bin/mishap --latency work -- mishap recursion
	equals "$status" 2
	contains errors.txt --filter
}

an_unseen_function_gets_the_true_reason() {
	record --latency spoil --latency no_such_function -- mishap recursion
	contains errors.txt 'spoil was seen: it was not called'
	contains errors.txt 'no_such_function was seen: no code that was traced has that name'
}

# On one CPU, since the board's CPUs share a clock.
a_real_time_thread_is_delayed_by_under_100_us() {
	one_cpu
	mishap spin &
	worker=$!
	serve --cpu-budget 10 -a --trigger crash
	between 0 100 'the worst delay in us' "$(mishap periodic)"
	stop
}

the_kernels_interrupts_and_sleeps_are_timed() {
	trace --all-kernel -C 1 --latency el1h_64_irq -- taskset 2 workload period=2000 alpha=5
	story kernel
}

recorder_checks() {
	check_slow each_crash_is_found_at_its_fault
	check_slow a_daemons_crash_is_found
	check a_wild_call_after_fifty_million_instructions
	check_slow a_daemons_crash_is_found_on_one_cpu
	check_slow a_clean_exit_is_no_crash
	check_slow the_shortest_command_keeps_its_status
	check_slow a_death_is_told_without_a_trigger
	check_slow every_slow_request_is_caught
	check_slow every_slow_request_is_caught_on_one_cpu
	check_slow every_slow_request_of_a_command_is_caught
	check_slow the_call_that_uses_up_the_budget_is_caught
	check_slow a_call_from_before_the_probes_is_caught
	check_slow a_stack_overflow_shows_where_it_began
	check_slow a_busy_commands_share_of_watched_calls_is_true
	check an_inversion_names_both_other_threads
	check_slow a_late_wake_up_names_who_had_the_cpu
	check_slow a_process_that_already_hangs_gives_its_stacks
	check_slow a_thread_that_wakes_behind_the_agent_is_not_late
	check_slow a_call_that_is_both_probed_and_traced_counts_once
	check_slow a_hold_is_not_the_programs_time
	check_slow a_hold_is_no_part_of_a_sleep_outside_the_watched_calls
	check_slow each_level_of_a_recursion_is_one_call
	check_slow a_filter_is_refused_with_a_timed_function
	check_slow an_unseen_function_gets_the_true_reason
	check_slow a_real_time_thread_is_delayed_by_under_100_us
	check_slow the_kernels_interrupts_and_sleeps_are_timed
}
