#!/bin/sh
# Every view of a sampled run weighs its windows, and keeps its counts. make_run.py has the notation.
# shellcheck source=tests/host/fixtures.sh disable=SC2317,SC2016
. "$(dirname "$0")/fixtures.sh"

# run FILE WINDOW...
run() {
	file=$1 && shift
	printf '%s\n' "$@" | python3 -S "$root/tests/host/make_run.py" >"$file"
}

# sampled COUNTED RETIRED BURSTS [FIELDS]
sampled() {
	echo "{\"ran\":$2,\"covered\":$1,\"counted\":$1,\"retired\":{\"user\":$2,\"kernel\":$2},\"bursts\":$3,${4:-}" \
		'"complete":false,"shortfalls":["sampled"]}'
}

whole='{"ran":9000,"covered":9000,"counted":9000,"retired":{"user":9000,"kernel":9000},"complete":true}'

# 9,000 instructions of the loader, all traced; then a hundredth of 91,000.
run mixed " :: load=9000 :: $whole" " :: main>sort=700 main>hash=210 :: $(sampled 910 91000 100)"

field() {
	"$CORETAP" report "$2" --format json --view calls 2>/dev/null | jq -c "$1"
}

shares_are_of_all_that_ran_and_counts_of_what_was_traced() {
	equals "$(field '[.functions[] | [.name, .instructions, .share]]' mixed)" \
		'[["sort",700,0.7],["hash",210,0.21],["load",9000,0.09]]' &&
		equals "$(field '[.instructions, (.calls[0] | .function, .inclusive, .share)]' mixed)" \
			'[9910,"main",910,0.91]'
}

# Wilson's interval for 0.7 of 99 draws reaches down by 0.096, and 0.9 of the run is in doubt.
one_window_gets_the_error_of_as_many_draws_as_bursts() {
	equals "$(field '.functions[0].share_error * 1000 | round' mixed)" 87 &&
		"$CORETAP" report mixed >out && grep -E '^ +70% +\+-9 +700 .* sort' out &&
		contains out "shares are estimates" && contains out "in the kernel (50.0% of all)" &&
		contains out "run with --all-user --all-kernel"
}

a_complete_run_has_no_error() {
	run exact " :: load=9000 :: $whole" &&
		equals "$(field '.functions[0] | [.share, .share_error]' exact)" '[1,0]' &&
		"$CORETAP" report exact >out && lacks out Error
}

windows_that_agree_narrow_an_interval() {
	even=" :: a=500 b=500 :: $(sampled 1000 100000 100)"
	odd=" :: a=450 b=550 :: $(sampled 1000 100000 100)" other=" :: a=550 b=450 :: $(sampled 1000 100000 100)"
	run steady "$even" "$even" "$even" "$even" "$even" "$even" &&
		run varied "$odd" "$other" "$odd" "$other" "$odd" "$other" &&
		equals "$(field '.functions[0].share_error * 1000 | round' varied)" 40 &&
		equals "$(field '.functions[0].share_error | . > 0 and . < 0.02' steady)" true
}

work_that_no_burst_stands_for_widens_every_interval() {
	run late " :: a=500 b=500 :: $(sampled 1000 100000 1000 '"blind":80000,')" &&
		run unseen " :: a=4500 b=4500 :: $whole" " ::  :: $(sampled 0 900000 0)" &&
		equals "$(field '.functions[0].share_error > 0.4' late)" true &&
		equals "$(field '.functions[0].share_error > 0.4' unseen)" true
}

blind_time_does_not_average_out_over_windows() {
	window=" :: a=500 b=500 :: $(sampled 1000 100000 100000 '"blind":20000,')"
	run brief "$window" && run long "$window" "$window" "$window" "$window" "$window" "$window" &&
		equals "$(field '.functions[0].share_error * 100 | round' long)" \
			"$(field '.functions[0].share_error * 100 | round' brief)"
}

flame_graphs_and_top_use_the_estimates() {
	"$CORETAP" report mixed --format folded 2>/dev/null >out &&
		equals "$(tr '\n' ' ' <out)" 'main;sort 70000 main;hash 21000 load 9000 ' &&
		"$CORETAP" report mixed --format pprof 2>/dev/null | gzip -d | grep -a "estimates: a share" &&
		"$CORETAP" report mixed --format html 2>/dev/null >out && contains out '"wholes":[0,100000,200000]' &&
		"$CORETAP" top mixed --plain >out && grep -E '70% +\+-9 +700 .* sort' out
}

# The same work, sampled at other rates, has other counts.
diff_compares_the_estimates() {
	run denser " :: load=9000 :: $whole" " :: main>sort=7000 main>hash=2100 :: $(sampled 9100 91000 1000)" &&
		run slower " :: load=9000 :: $whole" " :: main>sort=4000 main>hash=5100 :: $(sampled 9100 91000 1000)" &&
		fails_with 0 "" "$CORETAP" diff mixed denser --fail-over 1 && contains out "No function changed" &&
		fails_with 3 "that of hash" "$CORETAP" diff mixed slower --fail-over 1 &&
		grep -E '21% +51% +\+30 +\+-9 +hash' out
}

exited='"command":{"status":0},'

# by_time COVERED RAN BURSTS
by_time() {
	echo "{\"ran\":$2,\"covered\":$1,\"bursts\":$3,"'"complete":false,"shortfalls":["sampled"]}'
}

folded() {
	"$CORETAP" report "$1" --format folded 2>/dev/null | tr '\n' ' '
}

a_window_with_no_trace_stays_in_the_estimates() {
	seen=" :: a=750 b=250 :: $(sampled 1000 100000 100 "$exited")"
	empty=" ::  :: $(sampled 0 20000 0 "$exited")"
	run after "$seen" "$empty" "$empty" && equals "$(folded after)" 'a 105000 b 35000 ' &&
		run before "$empty" "$seen" && equals "$(folded before)" 'a 90000 b 30000 ' &&
		run timed " :: a=750 b=250 :: $(by_time 500 50000 100)" " ::  :: $(by_time 0 10000 0)" &&
		equals "$(folded timed)" 'a 90000 b 30000 ' &&
		run marked "one$seen" "one$empty" "two$empty" && equals "$(folded marked)" 'a 90000 b 30000 '
}

# With 3 draws, none of which was b, Wilson's interval for b reaches 0.56.
few_bursts_leave_a_share_near_0_or_1_in_doubt() {
	run few " :: a=8000 b=1000 :: $whole" " :: a=1000 :: $(sampled 1000 100000000 3)" &&
		equals "$(field '[.functions[].share_error * 100 | round]' few)" '[56,56]' &&
		"$CORETAP" report few --pid 1 --format json 2>/dev/null >out &&
		equals "$(jq -c '.processes[0] | [.share, .share_error]' out)" '[1,0]'
}

diff_compares_all_the_work_of_a_command() {
	run once " :: a=1000 :: $(sampled 1000 100000 100 "$exited")" &&
		run dense " :: a=2000 :: $(sampled 2000 100000 100 "$exited")" &&
		run twice " :: a=1000 :: $(sampled 1000 200000 100 "$exited")" &&
		fails_with 0 "" "$CORETAP" diff once dense --fail-over 2 && contains out "became 100,000 (+0.00%)" &&
		fails_with 3 "grew by 100.00%" "$CORETAP" diff once twice --fail-over 2 &&
		equals "$("$CORETAP" diff once twice --format json 2>/dev/null | jq -c '[.new, .retired.new]')" '[1000,200000]'
}

a_service_that_was_sampled_for_longer_passes() {
	run brief " :: a=1000 :: $(sampled 1000 100000 100)" &&
		run long " :: a=1000 :: $(sampled 1000 200000 100)" &&
		fails_with 0 "on shares alone" "$CORETAP" diff brief long --fail-over 2 &&
		run unaudited " :: a=1000 :: $(by_time 1000 200000 100)" &&
		fails_with 0 "" "$CORETAP" diff brief unaudited && contains out "became 200,000 (+100.00%), by estimate"
}

# The first window took 90,000 ns to decode, most of them while the second ran.
the_timeline_has_estimates_and_the_time_that_they_took() {
	run lagging " :: a=9000 :: $(sampled 9000 10000 1 "$exited"'"duration_ns":90000,"traced_ns":9000,"agent_cpu_ns":90000,')" \
		" ::  :: $(sampled 0 80000 0 "$exited"'"duration_ns":5000,"traced_ns":0,"agent_cpu_ns":1000,')" &&
		"$CORETAP" report lagging --format html 2>/dev/null >out &&
		contains out '"untraced":{"instructions":1000,"cycles":2000},"duration_ns":15000' &&
		contains out '"untraced":{"instructions":80000,"cycles":0},"duration_ns":80000'
}

a_process_has_its_own_coverage() {
	run both " :: load=9000 :: $whole" " :: a=910 :: $(sampled 910 91000 100)" &&
		sed -i 's/"owners":\[\[1,0,910,"app",1,/"owners":[[2,0,910,"app",2,/' both &&
		"$CORETAP" report both --pid 2 >out && contains out "estimated 1.0% of this scope, and the run's cover 9.9%" &&
		equals "$("$CORETAP" report both --pid 2 --format json 2>/dev/null | jq .coverage)" 0.01 &&
		"$CORETAP" report both --pid 1 >out && contains out "an unknown part of this scope" &&
		equals "$("$CORETAP" report both --pid 1 --format json 2>/dev/null | jq .coverage)" null
}

a_pause_that_missed_nothing_says_so() {
	run paused " :: a=100000 :: $(sampled 100000 100000 0 "$exited")" && "$CORETAP" report paused >out &&
		contains out "cover 100.0%" && lacks out "only part" &&
		run nearly " :: a=99999 :: $(sampled 99999 100000 0 "$exited")" && "$CORETAP" report nearly >out &&
		contains out "cover 99.9%" && contains out "only part"
}

check shares_are_of_all_that_ran_and_counts_of_what_was_traced
check one_window_gets_the_error_of_as_many_draws_as_bursts
check a_complete_run_has_no_error
check windows_that_agree_narrow_an_interval
check work_that_no_burst_stands_for_widens_every_interval
check blind_time_does_not_average_out_over_windows
check flame_graphs_and_top_use_the_estimates
check diff_compares_the_estimates
check a_window_with_no_trace_stays_in_the_estimates
check few_bursts_leave_a_share_near_0_or_1_in_doubt
check diff_compares_all_the_work_of_a_command
check a_service_that_was_sampled_for_longer_passes
check the_timeline_has_estimates_and_the_time_that_they_took
check a_process_has_its_own_coverage
check a_pause_that_missed_nothing_says_so
finish
