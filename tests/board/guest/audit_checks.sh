# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# The audit by the cores' counters, and runs that only seem whole. Each is tried on three CPUs and one.

# on_three_cpus_and_one FUNCTION
on_three_cpus_and_one() {
	$1
	one_cpu
	$1
}

# ends_with TEXT...
ends_with() {
	local text
	tail -n 1 stream.txt >end.txt
	for text; do contains end.txt "$text" || return; done
}

# exactly_audited OPTION... -- COMMAND...
exactly_audited() {
	trace --lossless "$@"
	equals "$status" 0
	lost_nothing
	ends_with '"complete":true' '"audited":true'
	equals "$(sum user retired)" "$(sum instructions)"
}

count_threads_and_children() {
	exactly_audited -- sh -c 'mixed threads 1; mixed children 1'
	exceeds "$(sum kernel retired)" 100000
	contains table.txt 'in the kernel'
}

the_cores_count_what_the_trace_does() {
	on_three_cpus_and_one count_threads_and_children
}

# noticed_the_loss: holds the last run's audit, and that of its saved trace, against the tally.
noticed_the_loss() {
	keep_only_the_command
	ends_with '"complete":false' '"uncounted_instructions":'
	between 0.99 1 'the stated loss over the true one' \
		"$(sum uncounted_instructions) / ($(tallied thread 5) - $(tallied thread 4))"
	replay tee.data
	ends_with '"complete":false' '"uncounted_instructions":'
}

trace_that_is_lost_with_no_record_is_noticed() {
	model 'lost-in-idle 2'
	trace --lossless --tee tee.data -- taskset 4 workload period=100 alpha=200
	noticed_the_loss

	one_cpu
	model 'lost-in-idle 0'
	trace --lossless --tee tee.data -- workload period=100 alpha=200
	noticed_the_loss
}

# The patch takes 64 instructions out of each of 10 calls, far fewer than a client runs in a test.
mark_two_tests() {
	serve --lossless "$@" -- sh -c "$coretap mark 127.0.0.1:7878 one -- workload alpha=10
		$coretap mark 127.0.0.1:7878 two -- unruly patch-quietly 10"
	finish
	ends_with '"complete":false' '"loss":{"surplus_instructions":640}' '"audited":true'
	equals "$(sum user retired)" "$(($(sum counted) - 640))"
	grep '"mark":"one"' stream.txt >one
	mv one stream.txt
	lost_nothing
	equals "$(sum user retired)" "$(sum counted)"
}

tests_are_audited_without_their_clients() {
	on_three_cpus_and_one mark_two_tests
}

clients_are_left_out_with_the_kernel_traced() {
	one_cpu
	mark_two_tests --all-user --all-kernel
}

a_filtered_run_is_not_audited() {
	trace --lossless --filter alpha@/bin/workload -- workload alpha=10
	contains table.txt 'Not audited'
	fails grep '"retired"' stream.txt
}

# The child and its busy parent take turns on the CPU, with holds in between.
a_filter_stays_with_the_child_that_it_matched() {
	one_cpu
	trace --lossless --window 10ms --filter alpha@/bin/workload -- \
		sh -c 'workload period=2000 alpha=40 touch=done & until [ -e done ]; do :; done; wait'
	counts alpha 160040
}

# Root's group differs from the file's, so the kernel drops the child's events at its exec.
run_a_set_id_child() {
	cp /bin/workload set-id
	chgrp 1 set-id
	chmod g+s set-id
	exactly_audited -- sh -c './set-id alpha=100 fork beta=100; workload exit=0'
	counts alpha 400100 beta 700100
	trace --lossless -- sh -c './set-id exit=0; unruly patch-quietly 1000'
	ends_with '"complete":false' '"surplus_instructions":64000'

	trace --lossless --filter alpha@/bin/workload -- sh -c 'workload alpha=1; ./set-id alpha=100; true'
	ends_with '"complete":false' '"set_id"'
}

a_set_id_child_is_counted_or_said_to_be_missing() {
	on_three_cpus_and_one run_a_set_id_child
}

# in_library FILE: the instructions of its gamma.
in_library() {
	sum instructions "/$1\",\"name\":\"gamma\""
}

load_libraries_in_turn() {
	cp /bin/libloops.so a.so
	cp /bin/libloops.so b.so
	exactly_audited -- unruly plugins ./a.so 100 ./b.so 10 ./a.so 1
	equals "$(in_library a.so) $(in_library b.so)" '505101 50010'
}

libraries_that_take_turns_at_one_address_are_told_apart() {
	on_three_cpus_and_one load_libraries_in_turn
}

patch_code() {
	trace --lossless -- unruly patch-quietly 1000
	ends_with '"complete":false' '"surplus_instructions":64000'
	trace --lossless -- unruly patch 1
	ends_with '"complete":false' '"patched_code":1'
	contains errors.txt 'the code of /bin/unruly was made writable'
	exactly_audited -- unruly unprotect 1000
}

patched_code_makes_a_run_incomplete() {
	on_three_cpus_and_one patch_code
}

end_in_every_way() {
	trace --lossless -- workload alpha=1 exit=3
	equals "$status" 3
	ends_with '"complete":true' '"command":{"status":3}'
	trace --lossless --duration 0.05 -- workload alpha=1 await=never
	ends_with '"cut_short"' '"command":{"status":null}'
	contains table.txt 'a longer duration'
	trace --lossless -- sh -c 'kill -KILL $$'
	ends_with '"killed"' '"command":{"status":137,"signal":9}'
	trace --lossless -- sh -c 'sleep 1 &'
	ends_with '"left_running"' '"command":{"status":0}'
	rm -f go
	sh -c 'await go; sleep 5 &' &
	serve --lossless -p $!
	touch go
	finish
	ends_with '"left_running"' '"complete":false'
}

how_the_command_ended_is_in_the_stream() {
	on_three_cpus_and_one end_in_every_way
}

change_user_and_lose_the_first_thread() {
	exactly_audited -- su nobody -c 'workload alpha=10'
	counts alpha 40010

	rm -f go
	unruly headless go 10 &
	worker=$!
	until grep -q '^State:.Z' /proc/$worker/status; do usleep 1000; done
	serve --lossless -p $worker
	touch go
	finish
	counts alpha 40010
	ends_with '"complete":true' '"audited":true'
}

su_and_a_process_without_its_first_thread_are_counted() {
	on_three_cpus_and_one change_user_and_lose_the_first_thread
}

read_more_from_the_kernel() {
	for run in base:64 repeat:64 more:4096; do
		trace --lossless -- unruly read "${run#*:}"
		mv stream.txt "${run%:*}"
	done
	diff_gives 0 base repeat
	diff_gives 3 base more
}

growth_in_the_kernel_fails_the_gate() {
	on_three_cpus_and_one read_more_from_the_kernel
}

# The first CPU has the process's instructions under its old name.
exec_on_the_last_cpu() {
	trace --lossless --all-user --all-kernel -- taskset "$(($(nproc) > 1 ? 4 : 1))" workload alpha=1
	grep -o '"comm":"[^"]*"' stream.txt | sort -u >names
	equals "$(cat names)" '"comm":"workload"'
}

a_process_has_the_name_of_its_last_program() {
	on_three_cpus_and_one exec_on_the_last_cpu
}

audit_checks() {
	check the_cores_count_what_the_trace_does
	check_once trace_that_is_lost_with_no_record_is_noticed
	check_once tests_are_audited_without_their_clients
	check_slow clients_are_left_out_with_the_kernel_traced
	check_once a_filtered_run_is_not_audited
	check_slow a_filter_stays_with_the_child_that_it_matched
	check_once a_set_id_child_is_counted_or_said_to_be_missing
	check_once libraries_that_take_turns_at_one_address_are_told_apart
	check_once patched_code_makes_a_run_incomplete
	check_slow how_the_command_ended_is_in_the_stream
	check_slow su_and_a_process_without_its_first_thread_are_counted
	check_slow growth_in_the_kernel_fails_the_gate
	check_slow a_process_has_the_name_of_its_last_program
}
