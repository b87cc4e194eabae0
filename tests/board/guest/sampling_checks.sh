# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# Bursts at the default budget.

sample() {
	trace --cpu-budget 10 --window 1 "$@"
}

a_mostly_idle_program_is_counted_whole() {
	sample -- rhythm idle 200
	is_complete
	equals "$(sum counted)" "$(sum user retired)"
	matches_tally
}

# The phases are about equally long, and most of what is counted is of the first.
the_start_of_a_run_is_not_favoured() {
	trace --lossless -- mixed phases 100
	truth=$(share_of hash_unit)
	sample --tee tee.data -- mixed phases 4000
	is_incomplete
	contains table.txt 'shares are estimates'
	between -6 6 "points of error in a phase's share" "$(share_of hash_unit) - $truth"
	coverage_is_true
	grep hash_unit table.txt | head -n 1 >live.txt
	"$coretap" report tee.data | grep hash_unit | head -n 1 | diff live.txt -
}

a_real_time_target_gets_a_true_coverage() {
	one_cpu
	sample -- workload fifo=50 alpha=20000
	coverage_is_true
}

a_real_time_target_is_sampled_from_another_cpu() {
	sample -- workload cpu=1 fifo=50 alpha=50000 beta=50000
	between 58 69 "beta's share, of a true 63.6%" "$(share_of beta)"
}

sysfs_mode_keeps_off_an_agent_that_is_between_bursts() {
	workload await=never &
	worker=$!
	serve --cpu-budget 10 -p $worker
	fails "$coretap" run --source sysfs --duration 10ms 2>second.txt
	contains second.txt 'has the trace hardware'
	stop
}

a_trigger_keeps_the_budget() {
	one_cpu
	sample --trigger crash -- rhythm phases 4500
	between 4.9 6 seconds "$(sum duration_ns) / 1e9"
	between 0 11 'percent of a core' "100 * $(sum agent_cpu_ns) / $(sum duration_ns)"
	coverage_is_true
}

two_phases_get_their_shares_within_the_budget() {
	one_cpu
	trace --lossless -- mixed phases 100
	truth=$(share_of hash_unit)
	sample -- mixed phases 54000
	between 4.9 6 seconds "$(sum duration_ns) / 1e9"
	between 0 11 'percent of a core' "100 * $(sum agent_cpu_ns) / $(sum duration_ns)"
	between 0.5 1.1 "the agent's user instructions over its stated nanoseconds" \
		"$(tallied thread 5 "\$2 == $(cat agent)") / $(sum agent_cpu_ns)"
	between -2 2 "points of error in a phase's share" "$(share_of hash_unit) - $truth"
	between 500 20000 bursts "$(sum bursts)"
	coverage_is_true
	equals "$(tallied sinks 3)" 0
	is_incomplete
}

# A stack sample takes longer at depth, and the time is the burst's.
deep_code_is_not_understated() {
	lossless_share hash_unit rhythm depths 10
	sample -- rhythm depths 1000
	error=$(stated_error hash_unit)
	between "-$error" "$error" "points of error in the deep share" "$(share_of hash_unit) - $truth"
	between 0 10 'points of stated error' "$error"
	between 80 100 'percent of whole stacks' "$(sed -n 's/% of the instructions have a whole.*//p' table.txt)"
}

coverage_is_true_for_threads_on_three_cpus() {
	sample -- mixed threads 6000
	coverage_is_true
	equals "$(tallied sinks 3)" 0
}

a_small_sink_does_not_wrap() {
	taskset 1 mixed sort 1000000 &
	worker=$!
	sample -C 0 --sink tmc_etf0 --duration 500ms
	saw compare_items
	equals "$(tallied sinks 3)" 0
	lost_nothing
}

no_cpu_is_favoured() {
	worker=''
	for cpu in 0 1 2; do
		workload cpu=$cpu alpha=10000000 &
		worker="$worker $!"
	done
	sample -a --duration 3
	for cpu in 0 1 2; do
		between 29 38 "CPU $cpu's share" "$(sed -n "s/%  *+-.*  $cpu\$//p" table.txt)"
	done
	equals "$(tallied sinks 3)" 0
}

under_a_budget_windows_state_their_coverage() {
	workload alpha=10000000 &
	worker=$!
	sample -a --duration 500ms
	saw alpha
	exceeds "$(sum agent_cpu_ns)" 0
	exceeds "$(sum traced_ns)" 0
	contains stream.txt '"coverage":0'
	is_incomplete
}

a_run_that_missed_nothing_says_so() {
	one_cpu
	trace -- mixed sort 30
	between 0.99 1 coverage "$(sum covered) / $(sum ran)"
	# The one CPU is never idle, so the agent has the time that the target has not.
	between 0.9 1.05 "the agent's and the target's time over the wall time" \
		"($(sum agent_cpu_ns) + $(sum ran)) / $(sum duration_ns)"
	is_complete
}

the_shortest_command_gets_a_profile_and_keeps_its_status() {
	sample -- true
	equals "$status" 0
	exceeds "$(sum instructions)" 1000
	sample -- false
	equals "$status" 1
	contains table.txt instructions
}

each_marked_test_gets_trace() {
	workload await=1 alpha=50 touch=1.done await=2 beta=50 touch=2.done await=3 alpha=50 touch=3.done \
		await=end &
	worker=$!
	serve --cpu-budget 10 -p $worker
	for test in 1 2 3; do
		"$coretap" mark 127.0.0.1:7878 $test
		touch $test
		await $test.done
	done
	stop
	for expected in 1:alpha 2:beta 3:alpha; do
		grep "\"mark\":\"${expected%:*}\"" stream.txt >test.txt
		contains test.txt "${expected#*:}"
	done
}

sampling_checks() {
	check the_shortest_command_gets_a_profile_and_keeps_its_status
	check each_marked_test_gets_trace
	check under_a_budget_windows_state_their_coverage
	check a_run_that_missed_nothing_says_so
	check a_mostly_idle_program_is_counted_whole
	check sysfs_mode_keeps_off_an_agent_that_is_between_bursts
	check_slow the_start_of_a_run_is_not_favoured
	check_slow a_real_time_target_gets_a_true_coverage
	check_slow a_real_time_target_is_sampled_from_another_cpu
	check_slow a_trigger_keeps_the_budget
	check_slow two_phases_get_their_shares_within_the_budget
	check_slow deep_code_is_not_understated
	check_slow coverage_is_true_for_threads_on_three_cpus
	check_slow a_small_sink_does_not_wrap
	check_slow a_small_sink_gives_a_fair_sample --sink tmc_etf0
	check_slow work_that_waits_for_a_turn_is_not_overstated --sink tmc_etf0
	check_slow a_small_sink_keeps_a_crashs_last_branches --sink tmc_etf0
	check_slow no_cpu_is_favoured
}
