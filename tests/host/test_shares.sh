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

# 1.96 * 0.91 * sqrt(0.99 * 0.7 * 0.3 / 100) is 0.0813.
one_window_gets_the_error_of_as_many_draws_as_bursts() {
	equals "$(field '.functions[0].share_error * 1000 | round' mixed)" 81 &&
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
		equals "$(field '.functions[0].share_error > 0.5' late)" true &&
		equals "$(field '.functions[0].share_error > 0.5' unseen)" true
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

check shares_are_of_all_that_ran_and_counts_of_what_was_traced
check one_window_gets_the_error_of_as_many_draws_as_bursts
check a_complete_run_has_no_error
check windows_that_agree_narrow_an_interval
check work_that_no_burst_stands_for_widens_every_interval
check flame_graphs_and_top_use_the_estimates
check diff_compares_the_estimates
finish
