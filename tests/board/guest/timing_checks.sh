# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# Cycles, time and incidents. incidents.py judges each story on the host.

one_slow_step_in_ten_thousand() {
	trace --window 1 --trigger 'control_step>100us' -- taskset 2 control late
	equals "$status" 0
	story late
}

# The tracer is off for a moment around each burst, so the tally says how much of gamma it saw.
a_request_between_bursts() {
	cp /bin/libloops.so .
	workload gamma=1 touch=ready await=go alpha=5000 gamma=10 touch=finished await=end &
	worker=$!
	await ready
	IFS='- ' read -r start end _ <<-EOF
		$(grep 'r-xp.*libloops' /proc/$worker/maps)
	EOF
	serve --cpu-budget 1 --trigger request -p $worker
	touch go
	await finished
	"$coretap" trigger 127.0.0.1:7878
	stop
	story request
	tallied code "6 * \$7" "\$2 == $worker && \$5 \"\" >= \"$start\" && \$5 \"\" < \"$end\"" >"$OUT/story-request.tally"
}

cycles_are_counted() {
	trace --lossless --cycle-threshold 32 -- workload alpha=200
	story cycles
}

# The board's CPUs share a clock, so the agent must not decode on one while the loop runs on another.
timestamps_are_calibrated_and_saved() {
	taskset 1 "$coretap" run --lossless -T --tee tee.data -- workload alpha=200 >table.txt 2>errors.txt
	fails grep 'the kernel gave' errors.txt
	replay tee.data --latency alpha
	story saved
}

idle_time_is_not_in_an_interrupts_handler() {
	trace --all-kernel -C 1 --latency gic_handle_irq -- taskset 2 workload period=20000 alpha=5
	story idle
}

timing_checks() {
	check_slow idle_time_is_not_in_an_interrupts_handler
	check_slow one_slow_step_in_ten_thousand
	check_once a_request_between_bursts
	check_once cycles_are_counted
	check_once timestamps_are_calibrated_and_saved
}
