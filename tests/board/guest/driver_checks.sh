# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# Driving the hardware: both modes, both sinks, and what can be in the way. Outside --lossless,
# tracing is off for moments, so these workloads spread their rounds over time and the tally says
# how many were traced.

probe_describes_the_board_and_changes_nothing() {
	settings >before
	"$coretap" probe >probe.txt
	contains probe.txt 'ETMv4.0, 4 address filters, into tmc_etr0'
	contains probe.txt 'ETF of 32 KiB, from CPU 0-1'
	contains probe.txt 'ETR, from CPU 0-2'
	contains probe.txt 'coretap run -a --duration 5'
	settings | diff before -
}

# Its own processes would overflow an ETF, so the shell and coretap keep to CPU 2.
keep_off_the_etf() {
	read -r self _ </proc/self/stat
	case $options in *etf*) taskset -p 4 "$self" >/dev/null ;; esac
}

# sysfs mode first tries each tracer for a moment, and keeps none of that.
got_every_byte_in_perf_mode() {
	case $options in *sysfs*) ;; *) got_every_byte ;; esac
}

a_client_gets_exact_counts_while_the_agent_runs() {
	keep_off_the_etf
	# In a folder of their own, no other file wakes the workload during sysfs mode's trial.
	mkdir steps
	workload cpu=0 period=4000 touch=ready await=steps/one alpha=20 await=steps/two cpu=1 beta=20 \
		await=steps/end &
	worker=$!
	await ready
	serve
	: >steps/one
	await_function alpha
	counts beta 0
	: >steps/two
	await_function beta
	stop
	contains stream.txt "[$worker,1,"
	ran_on 0 1
	got_every_byte_in_perf_mode
	lost_nothing
	matches_tally
	contains table.txt instructions
}

a_command_is_followed_into_threads_children_and_libraries() {
	cp /bin/libloops.so .
	trace -- taskset 2 sh -c 'workload period=2000 thread beta=20 fork alpha=20 gamma=20 vdso=200
		workload beta=1 exit=7'
	equals "$status" 7
	saw alpha beta gamma
	saw __kernel_clock_getres
	got_every_byte
	lost_nothing
	matches_tally
}

a_running_process_is_followed_though_its_files_are_gone() {
	mkdir jail
	cp /bin/workload /bin/libloops.so jail
	cd jail || return
	./workload cpu=1 background chroot=. gamma=0 unlink=libloops.so touch=ready await=go \
		period=2000 alpha=20 thread beta=20 gamma=20 vdso=20 &
	worker=$!
	cd ..
	await jail/ready
	rm jail/workload
	cp /bin/busybox jail/workload
	serve -p $worker
	touch jail/go
	finish
	equals "$status" 0
	saw alpha beta gamma
	saw __kernel_clock_getres
	lost_nothing
	matches_tally
}

overflow_shows_as_loss_and_tracing_goes_on() {
	keep_off_the_etf
	serve --buffer-size 128K
	stop_agent_in_a_burst
	taskset 1 mixed sort
	kill -CONT "$agent"
	await stream.txt '"wraps":'
	taskset 1 workload period=4000 alpha=50
	stop
	saw alpha
	exceeds "$(tallied sinks 2)" "$(sum trace_bytes)"
	is_incomplete
	case $options in *sysfs*) ;; *) equals "$(sum truncated)" "$(sum wraps)" ;; esac
}

cpus_may_go_offline_and_come_back() {
	set_online 1 0
	cp /bin/libloops.so .
	set -- period=10000 cpu=2 alpha=20 await=one cpu=1 beta=50 await=two cpu=0 gamma=50 await=three cpu=2 vdso=50
	# With -a, the tally would have what coretap's own child runs before its exec.
	if [ -n "$options" ]; then
		workload await=go "$@" &
		worker=$!
		serve
		touch go
	else
		serve -- workload "$@"
	fi
	await_function alpha
	# What a CPU maps before the agent has seen it return is lost, so this shell stays off them.
	sh -c 'taskset -p 1 $PPID'
	set_online 1 1
	touch one
	await_function beta
	set_online 2 0
	touch two
	await_function gamma
	set_online 2 1
	touch three
	if [ -n "$options" ]; then wait "$worker" && stop; else finish; fi
	saw __kernel_clock_getres
	ran_on 0 1 2
	got_every_byte_in_perf_mode
	is_incomplete
	matches_tally
}

an_exec_on_a_cpu_that_has_just_come_online_is_seen() {
	set_online 2 0
	cat >job.sh <<-'EOF'
		echo 1 >/sys/devices/system/cpu/cpu2/online
		exec taskset 4 workload cpu=0 alpha=20
	EOF
	trace -- taskset 1 sh job.sh
	saw alpha
	equals "$(sum disagreements) $(sum unmapped)" '0 0'
}

work_on_a_cpu_that_is_not_traced_yet_is_not_taken_for_none() {
	set_online 2 0
	trace --lossless -- sh -c 'echo 1 >/sys/devices/system/cpu/cpu2/online; taskset 4 workload alpha=2000; true'
	fails contains table.txt 'cover 100.0%'
	fails contains table.txt 'audit finds nothing'
	between 0.5 1 'part of the time that is blind' "$(sum blind) / $(sum ran)"
}

sysfs_is_put_back_after_sigterm_and_after_sigkill() {
	settings >before
	serve --source sysfs -- workload period=4000 alpha=50 await=never
	await_function alpha
	stop
	settings | diff before -

	serve --source sysfs
	kill -KILL "$agent"
	finish
	contains "$DEVICES/tmc_etr0/enable_sink" 1
	trace -- workload period=2000 alpha=20
	contains errors.txt 'put back the sysfs settings'
	saw alpha
	equals "$(settings | grep 'enable_\|buffer_size')" "$(grep 'enable_\|buffer_size' before)"
	stock_perf_can_trace
}

a_restart_in_sysfs_mode_puts_back_every_setting() {
	echo 0x9 >"$DEVICES/etm1/syncfreq"
	settings >before
	serve --source sysfs -T
	kill -KILL "$agent"
	finish
	trace --source sysfs -- workload period=4000 alpha=50
	saw alpha
	settings | diff before -
}

a_sink_in_use_is_left_alone() {
	echo 1 >"$DEVICES/tmc_etr0/enable_sink"
	echo 1 >"$DEVICES/etm2/enable_source"
	settings >before
	(refused 'tmc_etr0 is in use by someone else' --source sysfs -C 0) &&
		settings | diff before - &&
		(refused 'did not start' -C 0) || result=1
	echo 0 >"$DEVICES/etm2/enable_source"
	cat /dev/tmc_etr0 >/dev/null
	echo 0 >"$DEVICES/tmc_etr0/enable_sink"
	return "${result:-0}"
}

sysfs_mode_names_the_perf_that_has_the_hardware() {
	perf record -q -B -N --no-bpf-event -e cs_etm/@tmc_etr0/u -a -o /dev/null -- \
		"$coretap" run --source sysfs -- touch ran 2>errors.txt || true
	contains errors.txt '(perf record -q'
	[ ! -e ran ]
}

# The two programs are linked at one address, and the trace has no time to tell them apart by.
an_exec_between_bursts_is_not_decoded_as_its_parent() {
	serve --cpu-budget 50 --tee tee.data
	for _ in $(seq 40); do await stream.txt '"type":"hello"'; done
	stop
	contains stream.txt /bin/await
	lost_nothing
	matches_tally
	counted=$(sum instructions)
	replay tee.data
	lost_nothing
	equals "$(sum instructions)" "$counted"
}

a_wrong_sink_is_explained() {
	refused 'this board has tmc_etf0, tmc_etr0' --sink tmc_etr1
	refused 'CPU 2 cannot reach tmc_etf0; use -C 0-1' --sink tmc_etf0
}

a_user_learns_what_is_missing_and_gets_smaller_rings() {
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	fails as_nobody "$coretap run -- true"
	contains errors.txt 'with CAP_SYS_ADMIN'
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	fails as_nobody "$coretap run -a"
	contains errors.txt 'no permission to trace whole CPUs'
	as_nobody "$coretap probe"
	contains stream.txt 'coretap run -- COMMAND'
	as_nobody "ulimit -l 0 && $coretap run -o - -- workload period=2000 alpha=200"
	contains errors.txt 'refused AUX rings of 4096 KiB, so they have 256 KiB'
	saw alpha
}

a_filter_selects_a_function_or_a_file() {
	cp /bin/libloops.so .
	trace --filter beta@/bin/workload --filter ./libloops.so -- \
		workload period=2000 alpha=20 beta=20 gamma=20
	saw beta gamma
	counts alpha 0 main 0
	matches_tally
	# The filters stay in the driver, where sysfs mode must not inherit them.
	settings >before
	trace --source sysfs -- workload period=4000 cpu=0 alpha=20 cpu=1 beta=20 cpu=2 gamma=20
	saw alpha beta gamma
	settings | diff before -
}

tee_writes_what_replay_and_stock_perf_read() {
	trace --tee tee.data --cpu-budget 50 -- workload period=100 cpu=0 alpha=300 vdso=300 cpu=2 beta=300
	verdict=$(tail -n 1 stream.txt | grep -o '"complete":[a-z]*')
	replay tee.data
	saw alpha beta
	got_every_byte
	tail -n 1 stream.txt >end.txt
	contains end.txt "$verdict"
	matches_tally
	perf report -D -i tee.data >dump 2>errors.txt
	contains dump I_ATOM_F
}

a_tee_that_is_cut_off_claims_no_coverage() {
	trace --lossless --tee tee.data -- workload alpha=200
	head -c $(($(wc -c <tee.data) / 2)) tee.data >half.data
	"$coretap" report half.data --format json >report.txt 2>errors.txt
	for field in '"cut_off"' '"retired":null' '"coverage":null'; do contains report.txt "$field"; done
}

# Each program is replaced after its run: the first has a build ID, and the second only its code.
tee_tells_a_replaced_program_from_the_one_that_ran() {
	for program in workload bare; do
		cp "$(command -v $program)" replaced
		trace --lossless --tee tee.data -- ./replaced
		replay tee.data
		contains stream.txt '/replaced","'
		equals "$(grep -c 'is not decoded' errors.txt)" 0
		cp "$(command -v nested)" replaced
		replay tee.data || true
		contains errors.txt "$([ $program = bare ] && echo its checksum differs || echo its build ID is)"
	done
}

# The agent is stopped meanwhile, as if it were busy. Dates go by the tick, so the first run lasts a few.
a_program_that_is_overwritten_before_it_is_read_is_not_mistaken() {
	cp "$(command -v workload)" program
	# shellcheck disable=SC2016 # the traced shell's parent is the agent
	trace --tee tee.data -- sh -c 'kill -STOP $PPID; ./program alpha=5; sleep 0.03; cp -p /bin/mixed program
		./program sort 1; kill -CONT $PPID'
	contains errors.txt 'rewritten since it ran'
	saw sort_unit
	is_incomplete
	replay tee.data
	contains errors.txt 'is not decoded'
	saw sort_unit
}

# From Linux 6.16, the kernel throttles a sampler's whole group.
a_throttled_stack_sampler_does_not_stop_the_tracer() {
	rate=$(cat /proc/sys/kernel/perf_event_max_sample_rate)
	# With -C 1, the tally must not get what coretap's own child runs before its exec.
	sh -c 'taskset -p 1 $PPID'
	echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
	# BusyBox's taskset has no frame pointers, and copies of stacks are too rare to be throttled.
	trace -- workload cpu=1 alpha=3000 beta=3000
	echo "$rate" >/proc/sys/kernel/perf_event_max_sample_rate
	exceeds "$(sum throttles)" 0
	saw alpha beta
	got_every_byte
	matches_tally
	case $options in *-C*) ;; *) coverage_is_true ;; esac
}

# The kernel leaves out the context IDs whenever a tracer starts under such a thread.
a_container_is_traced_from_outside_and_from_inside() {
	# The threads must be right, or said to be guesses.
	trace -T -- taskset 2 unshare -pf sh -c 'mixed sort 5; workload alpha=20'
	saw compare_items alpha
	if grep -q '"guessed_threads":' stream.txt; then touch has_guesses; else lost_nothing; fi
	matches_tally
	trace --lossless -T -- taskset 2 unshare -pf sh -c 'mixed sort 5; workload alpha=20'
	is_complete
	matches_tally
	# In there the events are the threads', and the kernel can lose their trace if two CPUs share the sink.
	unshare -pf --mount-proc "$coretap" run --lossless -o - -- taskset 2 workload thread alpha=20 >stream.txt 2>errors.txt
	counts alpha 80020
	fails unshare -pf --mount-proc "$coretap" run -a 2>errors.txt
	contains errors.txt 'PID namespace'
}

driver_checks() {
	check probe_describes_the_board_and_changes_nothing
	for source in perf sysfs; do
		check a_client_gets_exact_counts_while_the_agent_runs --source $source -a
		check a_client_gets_exact_counts_while_the_agent_runs --source $source -C 0,1 --sink tmc_etf0
		check_slow overflow_shows_as_loss_and_tracing_goes_on --source $source -a
		check_slow overflow_shows_as_loss_and_tracing_goes_on --source $source -C 0 --sink tmc_etf0
		check_slow cpus_may_go_offline_and_come_back --source $source -a
		check an_exec_between_bursts_is_not_decoded_as_its_parent --source $source -a
	done
	check cpus_may_go_offline_and_come_back
	check_slow an_exec_on_a_cpu_that_has_just_come_online_is_seen
	check_slow work_on_a_cpu_that_is_not_traced_yet_is_not_taken_for_none
	check a_command_is_followed_into_threads_children_and_libraries
	check a_running_process_is_followed_though_its_files_are_gone
	check_slow sysfs_is_put_back_after_sigterm_and_after_sigkill
	check_slow a_restart_in_sysfs_mode_puts_back_every_setting
	check a_sink_in_use_is_left_alone
	check_slow sysfs_mode_names_the_perf_that_has_the_hardware
	check a_wrong_sink_is_explained
	check a_user_learns_what_is_missing_and_gets_smaller_rings
	check a_filter_selects_a_function_or_a_file
	check tee_tells_a_replaced_program_from_the_one_that_ran
	check_slow a_program_that_is_overwritten_before_it_is_read_is_not_mistaken
	check_slow a_tee_that_is_cut_off_claims_no_coverage
	check_slow tee_writes_what_replay_and_stock_perf_read
	check_slow a_container_is_traced_from_outside_and_from_inside
	check a_throttled_stack_sampler_does_not_stop_the_tracer
	check a_throttled_stack_sampler_does_not_stop_the_tracer -C 1
}
