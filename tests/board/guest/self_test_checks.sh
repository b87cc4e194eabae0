# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# probe --self-test, against what the model is known to do.

# self_test [SETTING...]: runs it with those commands given to the model, and sets $status.
self_test() {
	model "$@"
	status=0
	"$coretap" probe --self-test >probe.txt 2>errors.txt || status=$?
}

# measured TEXT: the number that comes just before TEXT, in the block for a bug report.
measured() {
	sed -n "/^For a bug report/,\$ s/.*[^0-9.]\([0-9.][0-9.]*\) $1.*/\1/p" probe.txt
}

the_self_test_counts_a_loop_on_each_cpu() {
	self_test
	equals "$status" 0
	equals "$(grep -c 'ok: 503 of 503 calls' probe.txt)" 6
	contains probe.txt "Linux $(uname -r) aarch64"
	contains probe.txt 'ok: 200003 of 200003 calls'
	contains probe.txt 'Every count is right.'
	contains probe.txt ' KiB, flat'
	contains probe.txt 'its write pointer moves'
	equals "$(measured overflows)" 0
	between 49.5 50.5 'timestamps, MHz' "$(measured MHz)"
	# Both include the agent's own system calls, and stay well under a slow core's millisecond.
	between 1 500 'longest start, us' "$(measured 'us to start')"
	between 1 500 'longest stop, us' "$(measured 'us to stop')"
	# A lap of the loop has about 7 instructions. Its two branches take 2 bytes each, before framing.
	between 0.45 0.75 'bytes a nanosecond' "$(measured 'bytes a nanosecond')"
}

# The model stamps every 21 cycles at most, at the next branch, if the driver asks for as many.
the_self_test_measures_how_dense_timestamps_are() {
	self_test
	case $(cat /sys/bus/event_source/devices/cs_etm/format/timestamp) in
	*-*) between 900 1100 'instructions a timestamp' "$(measured instructions,)" ;;
	*) between 21 30 'instructions a timestamp' "$(measured instructions,)" ;;
	esac
}

the_self_test_says_what_is_wrong() {
	self_test 'locked 1' 'lost-in-idle 2'
	equals "$status" 1
	contains probe.txt "Cause: CPU 1's tracer is locked"
	contains probe.txt 'Cause: the tracer loses its settings while the CPU is idle'
	contains probe.txt 'Measured on CPU 0,2:'
	contains errors.txt 'failed on 2 of 3 CPUs'
}

# The two other CPUs take a millisecond each to wake, in turn or together.
the_self_test_finds_slow_cores() {
	self_test 'wake-us 1000'
	equals "$status" 0
	between 1000 2300 'longest start, us' "$(measured 'us to start')"
	contains probe.txt 'ok: 200003 of 200003 calls'
}

the_self_test_finds_a_hidden_pointer_and_no_timestamps() {
	self_test 'etr-fill hidden' 'timestamps off'
	equals "$status" 0
	contains probe.txt 'its write pointer does not move'
	contains probe.txt 'timestamps: the generator is off'
	contains probe.txt 'ok: 200003 of 200003 calls'
}

# Each of the three tracers can deliver 0.05 bytes a nanosecond, before framing.
the_self_test_finds_a_slow_trace_bus() {
	self_test 'fifo-rate 50'
	equals "$status" 1
	contains probe.txt 'Cause: the tracer overflowed'
	between 1 100000 overflows "$(measured overflows)"
	between 0.04 0.18 'bytes a nanosecond' "$(measured 'bytes a nanosecond')"
	contains probe.txt '--lossless: incomplete: '
}

self_test_checks() {
	check_once the_self_test_counts_a_loop_on_each_cpu
	check_once the_self_test_measures_how_dense_timestamps_are
	check_once the_self_test_says_what_is_wrong
	check_slow the_self_test_finds_slow_cores
	check_slow the_self_test_finds_a_hidden_pointer_and_no_timestamps
	check_once the_self_test_finds_a_slow_trace_bus
}
