# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# Programs as small systems ship them: stripped, and without frame pointers or unwind tables.
# call_graph.py and stacks.py judge their call paths on the host.

PATH=/test/shipped:$PATH

# has_paths PERCENT PROGRAM: leaves the last run for call_graph.py.
has_paths() {
	local folder
	folder=$(mktemp -d "$OUT/paths-$(printf %03d "$count")-XXXXXX")
	cp stream.txt "$folder"
	echo "$1 $2 $name" >"$folder/expected"
}

# sampled PROGRAM ROUNDS: with no flags but the one for the recording. `time` gives four times the KiB.
sampled() {
	time -f %M -o peak "$coretap" run -o stream.txt -- "/test/shipped/$1" /test/job.lua "$2" >table.txt 2>errors.txt
	between 1 16384 'KiB at the peak' "$(cat peak) / 4"
	between 20 10000 bursts "$(sum bursts)"
	equals "$(grep -Ec 'sideband_records|damaged_records' stream.txt)" 0
	has_paths 90 "$1"
}

a64_without_frame_pointers_has_whole_stacks() {
	sampled lua-frameless 400
}

thumb_has_whole_stacks() {
	sampled lua-thumb 400
}

a_board_without_libdw_says_so() {
	mv /lib/aarch64-linux-gnu/libdw.so.1 .
	trace --cpu-budget 10 -- lua-frameless /test/job.lua 60
	mv libdw.so.1 /lib/aarch64-linux-gnu
	equals "$status" 0
	contains errors.txt 'install elfutils'
}

a_program_with_frame_pointers_needs_no_libdw() {
	lua /test/job.lua 100000 &
	worker=$!
	serve --cpu-budget 10 -p $worker
	usleep 300000
	fails grep libdw "/proc/$agent/maps"
	stop
}

static_musl_lua_has_named_paths() {
	trace --lossless -- lua-musl /test/job.lua 3
	is_complete
	has_paths 100 lua-musl
}

busybox_has_named_paths() {
	seq 2000 >numbers
	for command in 'gzip -k numbers' 'sort numbers' 'sed s/1.*2/x/ numbers' 'awk {seen[NR%7]+=length} numbers'; do
		# shellcheck disable=SC2086 # the command is words
		(set -f && trace --lossless -- /test/shipped/busybox $command)
		is_complete
		has_paths 100 busybox
	done
}

goroutines_keep_their_stacks_through_signals() {
	trace --lossless -- taskset 1 goroutines 200
	saw runtime.asyncPreempt2
	has_stacks 99 goroutines
	# One that moves to another CPU within a buffer may be decoded out of order, and lose its callers.
	trace --lossless -- goroutines 200
	has_stacks 90 goroutines
	trace --cpu-budget 10 --window 1 -- goroutines 8000
	has_stacks 50 goroutines
}

shipped_checks() {
	check_slow thumb_has_whole_stacks
	[ "$build" = arm64 ] || return 0
	check_slow a64_without_frame_pointers_has_whole_stacks
	check_slow a_board_without_libdw_says_so
	check_slow a_program_with_frame_pointers_needs_no_libdw
	check_slow static_musl_lua_has_named_paths
	check_slow busybox_has_named_paths
	check_slow goroutines_keep_their_stacks_through_signals
}
