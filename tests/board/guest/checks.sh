#!/bin/sh
# shellcheck shell=dash disable=SC2317 # check calls the functions
# What coretap must do on the real drivers. A round of alpha is 4000 instructions, of beta 7000 and
# of gamma 5000. Workloads with several threads stay on one CPU, because the kernel itself can lose
# or repeat a buffer when two threads' events stop and start on one sink at the same moment.
# shellcheck source=tests/board/guest/lib.sh
. /test/lib.sh
W=/test/workload

probe_describes_the_board_and_changes_nothing() {
	settings >before
	"$coretap" probe >probe.txt
	contains probe.txt 'ETMv4.0, 4 address filters, into tmc_etr0'
	contains probe.txt 'ETF of 32 KiB, from CPU 0-1'
	contains probe.txt 'ETR, from CPU 0-2'
	contains probe.txt 'coretap run -a --duration 5'
	settings | diff before -
}

a_client_gets_exact_counts_while_the_agent_runs() {
	$W cpu=0 await=one alpha=3 beta=2 await=two cpu=1 alpha=5 await=three cpu=0 beta=1 await=end &
	worker=$!
	serve
	touch one
	eventually counts alpha 12000 beta 14000
	touch two
	eventually counts alpha 32000 beta 14000
	touch three
	eventually counts alpha 32000 beta 21000
	stop
	counts alpha 32000 beta 21000
	[ "$(grep -c '"functions":\[{' stream.txt)" -ge 3 ]
	equals "$(sum instructions "\"pid\":$worker,\"comm\":\"workload\"")" 53000
	ran_on 0 33000
	ran_on 1 20000
	got_every_byte
	lost_nothing
	contains table.txt alpha
}

a_command_is_followed_into_threads_children_and_libraries() {
	cp /test/libloops.so .
	trace -- taskset 2 sh -c "$W alpha=1 thread beta=2 fork alpha=3 gamma=4 vdso; $W beta=1 exit=7"
	equals "$status" 7
	counts alpha 16000 beta 21000 gamma 20000 __kernel_clock_getres 1
	got_every_byte
	lost_nothing
}

a_running_process_is_followed_though_its_files_are_gone() {
	mkdir jail
	cp $W /test/libloops.so jail
	cd jail
	./workload cpu=1 background chroot=. gamma=0 unlink=libloops.so touch=ready await=go \
		alpha=2 thread beta=1 gamma=3 vdso await=end &
	worker=$!
	cd ..
	eventually test -e jail/ready
	rm jail/workload
	cp /bin/busybox jail/workload
	serve -p $worker
	touch jail/go
	eventually counts alpha 8000 beta 7000 gamma 15000 __kernel_clock_getres 1
	touch jail/end
	finish
	equals "$status" 0
	lost_nothing
}

overflow_shows_as_loss_and_tracing_goes_on() {
	serve --buffer-size 16K -- $W cpu=0 flood=600 await=on alpha=5
	eventually contains stream.txt '"wraps":1'
	touch on
	finish
	counts alpha 20000
	[ "$(sum instructions '"name":"beta"')" -lt $((600 * 7000)) ]
	case $options in *sysfs*) ;; *) equals "$(sum truncated)" 1 ;; esac
}

cpus_may_go_offline_and_come_back() {
	set_online 1 0
	serve -- $W cpu=2 alpha=1 await=one cpu=1 beta=1 await=two cpu=0 alpha=2 \
		await=three cpu=2 beta=3
	eventually counts alpha 4000
	set_online 1 1
	touch one
	eventually counts beta 7000
	set_online 2 0
	touch two
	eventually counts alpha 12000
	set_online 2 1
	touch three
	finish
	counts alpha 12000 beta 28000
	ran_on 0 8000
	ran_on 1 7000
	ran_on 2 25000
	got_every_byte
}

sysfs_is_put_back_after_sigterm_and_after_sigkill() {
	settings >before
	serve --source sysfs -- $W alpha=1 await=never
	eventually counts alpha 4000
	stop
	settings | diff before -

	serve --source sysfs
	kill -KILL "$agent"
	finish
	contains $DEVICES/tmc_etr0/enable_sink 1
	trace -- $W alpha=1
	contains errors.txt 'put back the sysfs settings'
	counts alpha 4000
	equals "$(settings | grep 'enable_\|buffer_size')" "$(grep 'enable_\|buffer_size' before)"
	stock_perf_can_trace
}

a_restart_in_sysfs_mode_puts_back_every_setting() {
	echo 0x9 >$DEVICES/etm1/syncfreq
	settings >before
	serve --source sysfs --all-kernel
	kill -KILL "$agent"
	finish
	trace --source sysfs -- $W alpha=1
	counts alpha 4000
	settings | diff before -
}

a_sink_in_use_is_left_alone() {
	echo 1 >$DEVICES/tmc_etr0/enable_sink
	echo 1 >$DEVICES/etm2/enable_source
	settings >before
	(refused 'tmc_etr0 is in use by someone else' --source sysfs -C 0) &&
		settings | diff before - &&
		(refused 'did not start' -C 0) || result=1
	echo 0 >$DEVICES/etm2/enable_source
	cat /dev/tmc_etr0 >/dev/null
	echo 0 >$DEVICES/tmc_etr0/enable_sink
	return "${result:-0}"
}

a_wrong_sink_is_explained() {
	refused 'this board has tmc_etf0, tmc_etr0' --sink tmc_etr1
	refused 'CPU 2 cannot reach tmc_etf0; use -C 0-1' --sink tmc_etf0
}

a_user_learns_what_is_missing_and_gets_smaller_rings() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	as_nobody "$coretap run -a" || contains errors.txt 'no permission to trace whole CPUs'
	as_nobody "$coretap probe"
	contains stream.txt 'coretap run -- COMMAND'
	as_nobody "ulimit -l 0 && $coretap run --stdout -- $W alpha=2"
	contains errors.txt 'refused AUX rings of 4096 KiB, so they have 256 KiB'
	counts alpha 8000
}

a_filter_selects_a_function_or_a_file() {
	cp /test/libloops.so .
	trace --filter beta@$W --filter ./libloops.so -- $W alpha=1 beta=2 gamma=1
	counts alpha 0 beta 14000 gamma 5000
	# The filters stay in the driver, where sysfs mode must not inherit them.
	settings >before
	trace --source sysfs -- $W cpu=0 alpha=1 cpu=1 alpha=1 cpu=2 alpha=1
	counts alpha 12000
	settings | diff before -
}

the_kernel_and_its_modules_are_decoded() {
	steps="$W alpha=1 $(awk '$3 == "vfs_read" || $3 == "tmc_open" { print "kernel=" $1 }' /proc/kallsyms)"
	# shellcheck disable=SC2086 # the steps are words
	trace --all-kernel -- $steps
	counts alpha 0 vfs_read 1 tmc_open 1
	contains stream.txt '"image":"[coresight_tmc]"'
}

tee_writes_what_replay_and_stock_perf_read() {
	trace --tee tee.data -- $W cpu=0 alpha=2 cpu=2 beta=3
	"$coretap" replay tee.data --stdout >stream.txt 2>errors.txt
	counts alpha 8000 beta 21000
	ran_on 2 21000
	got_every_byte
	perf report -D -i tee.data >dump 2>errors.txt
	contains dump I_ATOM_F
}

under_a_budget_windows_state_their_coverage() {
	trace -a --cpu-budget 10 --window 1 -- $W alpha=5
	counts alpha 20000
	contains stream.txt '"agent_cpu_ns":'
	[ "$(sum traced_ns)" != 0 ]
	grep -q '"coverage":0' stream.txt
}

for build in arm64 armhf; do
	coretap=/test/coretap-$build
	check probe_describes_the_board_and_changes_nothing
	for source in perf sysfs; do
		check a_client_gets_exact_counts_while_the_agent_runs --source $source -a
		check a_client_gets_exact_counts_while_the_agent_runs --source $source -C 0,1 --sink tmc_etf0
		check overflow_shows_as_loss_and_tracing_goes_on --source $source -a
		check overflow_shows_as_loss_and_tracing_goes_on --source $source -C 0 --sink tmc_etf0
		check cpus_may_go_offline_and_come_back --source $source -a
	done
	check cpus_may_go_offline_and_come_back
	check a_command_is_followed_into_threads_children_and_libraries
	check a_running_process_is_followed_though_its_files_are_gone
	check sysfs_is_put_back_after_sigterm_and_after_sigkill
	check a_restart_in_sysfs_mode_puts_back_every_setting
	check a_sink_in_use_is_left_alone
	check a_wrong_sink_is_explained
	check a_user_learns_what_is_missing_and_gets_smaller_rings
	check a_filter_selects_a_function_or_a_file
	check the_kernel_and_its_modules_are_decoded
	check tee_writes_what_replay_and_stock_perf_read
	check under_a_budget_windows_state_their_coverage
done
echo "1..$count"
