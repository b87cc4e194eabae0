# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# A32 and Thumb: under ETMv4 on the default board, and under ETMv3 and PTM on the 32-bit ones.

[ ! -d /test/armhf ] || PATH=/test/armhf:$PATH

LUA_JOB='local t = {} for i = 1, 12000 do t[i] = tostring(i * i) end table.sort(t)'

small_sink() {
	if [ -e "${DEVICES:-}/etb0" ]; then echo etb0; else echo tmc_etf0; fi
}

# exactly COMMAND...
exactly() {
	trace --lossless -- "$@"
	equals "$status" 0
	lost_nothing
	is_complete
	keep_only_the_command
	matches_tally
}

lua_is_exact_and_at_most_twelve_times_slower() {
	one_cpu
	exactly lua -e "$LUA_JOB"
	exceeds "$(sum instructions)" 30000000
	between 1 12 'times slower' "$(nanoseconds "$coretap" run --lossless -- lua -e "$LUA_JOB") /\
		$(nanoseconds lua -e "$LUA_JOB")"
}

threads_children_signals_and_long_jumps_are_exact() {
	one_cpu
	exactly mixed all 4
}

# Nothing is traced while the first burst is decoded, so the threads must outlast that.
# The threads go on until they are seen, as no burst comes while the agent first reads their code.
threads_are_followed_from_cpu_to_cpu() {
	serve -- mixed threads 1000000
	for cpu in 0 1 2; do await stream.txt "{\"cpu\":$cpu,"; done
	await_function migrate
	await_function sort_unit
	kill -TERM "$agent"
	finish
	ran_on 0 1 2
}

# On several CPUs they share the sink, and a 32-bit board's trace does not say which is running.
the_programs_of_a_pipeline_are_told_apart() {
	pipeline='seq 300 | lua -e "for line in io.lines() do print(line) end" | wc -l'
	exactly sh -c "$pipeline"
	trace --lossless -- taskset 7 sh -c "$pipeline"
	between 0 101 'percent of what ran' "100 * $(sum instructions) / $(sum user retired)"
	between 0 100 'jumps that fit no code' "$(sum unmapped) + $(sum disagreements)"
}

# A 32-bit kernel's exception vectors are in a page that no record tells of, so the run is incomplete.
the_kernel_is_exact() {
	one_cpu
	trace --lossless -- sh -c 'mixed signals 10; cat /proc/uptime >uptime'
	equals "$(grep '"type":"end"' stream.txt | grep -Ec '"loss":\{("unmapped":[0-9]+)?}')" 1
	saw vfs_read do_page_fault
	keep_only_the_command
	matches_tally
}

the_vdso_is_exact() {
	one_cpu
	exactly lua -e 'for i = 1, 100 do os.time() os.clock() end'
	contains stream.txt '"[vdso]"'
}

# On a 64-bit board the first program has one vdso, and Lua the other.
the_saved_trace_holds_each_vdso() {
	one_cpu
	trace --lossless --tee tee.data -- sh -c '/bin/workload vdso=20; lua -e "for i = 1, 100 do os.clock() end"'
	counted=$(sum instructions)
	replay tee.data
	contains stream.txt '"[vdso]"'
	lost_nothing
	is_complete
	equals "$(sum instructions)" "$counted"
}

# The agent is stopped meanwhile, as if it were busy, so no process is left to give Lua's vdso.
a_vdso_of_the_other_width_does_not_stand_in() {
	# shellcheck disable=SC2016 # the traced shell's parent is the agent
	trace --tee tee.data -- taskset 1 sh -c 'kill -STOP $PPID; lua -e "os.clock()"; kill -CONT $PPID'
	contains errors.txt '[vdso] (build ID unknown) is not decoded'
	replay tee.data
	contains errors.txt '[vdso] (build ID unknown) is not decoded'
}

without_loss_every_stack_is_whole() {
	one_cpu
	trace --lossless -- nested 5
	has_stacks 100 nested
	trace --lossless -- lua -e 'for i = 1, 50 do pcall(error) end for i = 1, 50000 do end'
	contains table.txt '100.0% of the instructions have a whole call stack'
}

a_small_sink_loses_nothing() {
	exactly_in_turns lua -e 'local t = {} for i = 1, 1500 do t[i] = tostring(i * i) end table.sort(t)'
}

# One burst may have to stand for the 0.2 s in which the agent first reads the code, so the run is ten times that.
a_sample_has_whole_stacks() {
	trace --cpu-budget 50 --window 1 -- taskset 1 nested 2400
	has_stacks 80 nested
}

# Without ASLR, the stack is at the very end of user space.
a_kernel_that_would_panic_is_not_made_to_warn() {
	echo 1 >/proc/sys/kernel/panic_on_warn
	echo 0 >/proc/sys/kernel/randomize_va_space
	trace --cpu-budget 50 -- lua -e "$LUA_JOB"
	echo 2 >/proc/sys/kernel/randomize_va_space
	echo 0 >/proc/sys/kernel/panic_on_warn
	exceeds "$(sum instructions)" 0
}

a_whole_cpu_that_the_agent_shares_is_sampled() {
	one_cpu
	trace --cpu-budget 50 -C 0 -- mixed sort 6000
	saw compare_items
}

a_slow_call_is_timed() {
	one_cpu
	trace --lossless --trigger 'doze>1ms' -- mishap doze
	fails grep 'could not be measured' errors.txt
	between 140 200 milliseconds "$(sed -n 's/^[0-9,]* instructions in \([0-9]*\) ms.*/\1/p' table.txt) + 0"
}

# The kernel would move it out of the way of every turn.
a_real_time_thread_on_a_small_sink_is_seen() {
	set_online 2 0
	trace --cpu-budget 10 --window 1 -- workload fifo=50 alpha=50000
	exceeds "$(sum instructions '"name":"alpha"')" 0
	between 0.15 1.5 'part of the time that is blind' "$(sum blind) / $(sum ran)"
}

sysfs_mode_works_and_leaves_perf_mode_working() {
	trace --source sysfs -- mixed sort 3000
	equals "$status" 0
	saw compare_items
	exactly mixed sort 3
}

aarch32_checks() {
	check_slow a_kernel_that_would_panic_is_not_made_to_warn
	check_slow a_slow_call_is_timed
	check_slow lua_is_exact_and_at_most_twelve_times_slower
	check_slow threads_children_signals_and_long_jumps_are_exact
	check_slow threads_children_signals_and_long_jumps_are_exact -T
	check_slow threads_are_followed_from_cpu_to_cpu
	check_slow the_programs_of_a_pipeline_are_told_apart
	check_slow the_kernel_is_exact --all-kernel --all-user
	check_slow the_vdso_is_exact
	check_slow the_saved_trace_holds_each_vdso
	[ ! -d /test/armhf ] || check_slow a_vdso_of_the_other_width_does_not_stand_in
	check_slow sysfs_mode_works_and_leaves_perf_mode_working
	check_slow without_loss_every_stack_is_whole
	check_slow a_sample_has_whole_stacks
	check_slow a_whole_cpu_that_the_agent_shares_is_sampled
	check_slow a_small_sink_loses_nothing --sink "$(small_sink)"
	[ -d /test/armhf ] || check_slow a_small_sink_gives_a_fair_sample --sink "$(small_sink)"
	[ -d /test/armhf ] || check_slow work_that_waits_for_a_turn_is_not_overstated --sink "$(small_sink)"
	check_slow a_real_time_thread_on_a_small_sink_is_seen --sink "$(small_sink)"
	check_slow a_small_sink_keeps_a_crashs_last_branches --sink "$(small_sink)"
}
