# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# Real programs, each counted block by block at a socket.

# exactly COMMAND...
exactly() {
	serve --lossless -- "$@"
	finish
	equals "$status" 0
	lost_nothing
	is_complete
	keep_only_the_command
	matches_tally
}

a_shell_pipeline() {
	exactly sh -c 'seq 300 | sort -r | tr 0-9 a-j | md5sum >sum'
}

threads_that_migrate() {
	exactly mixed threads 12
	ran_on 0 1 2
}

fork_and_exec() {
	exactly mixed children 5
}

a_library_from_dlopen() {
	cp /bin/libloops.so .
	exactly workload gamma=100
	saw gamma
}

signals_and_faults() {
	exactly mixed signals 10
}

long_jumps() {
	exactly mixed longjmp 10
	matches_tally mixed longjmp 10
}

cxx_exceptions() {
	exactly exceptions
	matches_tally exceptions
}

a_stock_interpreter() {
	exactly lua -e 'local t = {} for i = 1, 1000 do t[i] = tostring(i * i) end table.sort(t)'
}

the_kernel_with_system_calls_and_interrupts() {
	exactly taskset 2 sh -c 'mixed signals 100; cat /proc/uptime >uptime'
	saw vfs_read gic_handle_irq do_page_fault etm4_enable_hw
	contains stream.txt '"[coresight_etm4x]"'
}

an_aarch32_program() {
	exactly /test/coretap-armhf --version
	exceeds "$(tallied thread 6)" 10000
}

program_checks() {
	check_slow the_kernel_with_system_calls_and_interrupts --all-kernel
	check_slow threads_that_migrate
	check_slow the_kernel_with_system_calls_and_interrupts --all-kernel --all-user
	check_slow a_shell_pipeline
	check_once fork_and_exec
	check_once a_library_from_dlopen
	check_once signals_and_faults
	check_slow signals_and_faults -T
	check long_jumps
	check_slow long_jumps --engine opencsd
	check_slow cxx_exceptions
	check_slow a_stock_interpreter
	check_once an_aarch32_program
}
