# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# Whole call stacks. stacks.py judges them on the host.

a_sampled_command_has_whole_stacks_and_so_has_its_saved_trace() {
	trace --cpu-budget 50 --window 1 --tee tee.data -- nested 2400
	has_stacks 95 nested
	replay tee.data
	has_stacks 90 nested
}

# Returns alone would never lead as far out as main. Too few bursts run here to judge the share.
stack_samples_give_callers_and_no_wrong_ones() {
	trace --cpu-budget 50 --window 1 -- nested 200 swap
	has_stacks 50 nested
}

a_running_program_has_whole_stacks() {
	nested 100000 &
	worker=$!
	usleep 10000
	trace --cpu-budget 10 --window 1 --duration 1400ms -p $worker
	has_stacks 95 nested
	trace --cpu-budget 10 --window 1 --duration 2500ms -a
	killall nested
	has_stacks 95 nested
}

without_loss_every_stack_is_whole() {
	trace --lossless -- nested 5
	has_stacks 100 nested
	trace --lossless -- exceptions
	has_stacks 99 exceptions
}

coroutines_and_exceptions_get_no_wrong_stack() {
	trace --lossless -- nested 5 swap
	has_stacks 100 nested
	trace --cpu-budget 10 --window 1 -- nested 2000 swap
	has_stacks 80 nested
	# A burst is often all whole or all not, so a few hundred would leave this figure to chance.
	trace --cpu-budget 40 --window 1 -- exceptions 12000
	has_stacks 90 exceptions
}

kernel_frames_have_whole_stacks() {
	nested 100000 &
	worker=$!
	usleep 10000
	trace --cpu-budget 10 --window 1 --duration 700ms --all-kernel --all-user -p $worker
	killall nested
	has_stacks 90 nested
	saw el0_svc
	# The kernel's names are read before the run, or they would take all its budget and more.
	between 0.7 2 seconds "$(sum duration_ns) / 1e9"
	between 2 1000 bursts "$(sum bursts)"
}

stack_checks() {
	check_once stack_samples_give_callers_and_no_wrong_ones
	check_slow a_sampled_command_has_whole_stacks_and_so_has_its_saved_trace
	check_slow a_running_program_has_whole_stacks
	check_slow kernel_frames_have_whole_stacks
	check_once without_loss_every_stack_is_whole
	check_slow coroutines_and_exceptions_get_no_wrong_stack
}
