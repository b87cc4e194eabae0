#!/bin/sh
# `diff --fail-over` neither passes by accident nor fails falsely. make_run.py has the notation.
# shellcheck source=tests/host/fixtures.sh disable=SC2317,SC2016
. "$(dirname "$0")/fixtures.sh"

libc=/lib/aarch64-linux-gnu/libc.so.6

# A version manager's wrapper would take longer to start than all the rest.
python=$(python3 -c 'import sys; print(sys.executable)')

make_run() {
	"$python" -S "$root/tests/host/make_run.py"
}

# run FILE WINDOW...
run() {
	file=$1 && shift
	printf '%s\n' "$@" | make_run >"$file"
}

# gives STATUS TEXT BASE NEW [OPTION...]: at a limit of 5%.
gives() {
	wanted=$1 message=$2 && shift 2
	fails_with "$wanted" "$message" "$CORETAP" diff "$@" --fail-over 5%
}

# field FILTER BASE NEW [OPTION...]
field() {
	filter=$1 && shift
	"$CORETAP" diff "$@" --fail-over 5% --format json 2>/dev/null | jq -c -r "$filter"
}

# with_fields IN OUT JSON: adds to the fields of the test "a".
with_fields() {
	jq -c --argjson more "$3" 'if .mark == "a" then . + $more else . end' "$1" >"$2"
}

run abc 'a :: main>one=1000' 'b :: main>two=2000' 'c :: main>three=7000'
run ab 'a :: main>one=1000' 'b :: main>two=2000'
run plain ' :: main>one=1000 main>two=2000 main>three=7000'

a_missing_test_is_refused_and_named_in_every_format() {
	gives 4 '1 test is missing from the new run: "c"' abc ab --exact &&
		contains out "c (missing from the new run)" &&
		equals "$(field '[.result, .regression, [.tests[] | select(.missing).label]]' abc ab)" \
			'["missing_tests",null,["c"]]' &&
		gives 4 "" abc ab --format junit && contains out 'failures="0" errors="2"' &&
		gives 4 "" abc ab --format markdown && contains out "coretap: tests are missing" &&
		gives 4 "" abc ab --format html && contains out "missing from the new run" &&
		gives 0 "" abc ab --allow-missing && "$CORETAP" diff abc ab --exact
}

a_test_that_ran_nothing_is_missing_and_one_that_begins_to_run_fails() {
	run idle 'a :: main>one=1000' 'b :: main>two=2000' 'c :: '
	gives 4 '"c"' abc idle && gives 0 "" idle idle &&
		gives 3 'test "c": instructions grew from 0 to 7,000' idle abc &&
		gives 3 "from 0 to 14,000" idle abc --mark c --by cycles
}

a_renamed_test_is_refused() {
	run renamed 'a :: main>one=1000' 'b :: main>two=2000' 'd :: main>three=14000'
	gives 4 '"c"' abc renamed && gives 0 "" abc renamed --allow-missing
}

a_missing_test_does_not_hide_growth() {
	run slower 'a :: main>one=1100' 'b :: main>two=2000'
	gives 4 'test "a": instructions grew by 10.00%' abc slower --format junit &&
		contains out 'failures="1" errors="2"' && gives 3 "" abc slower --allow-missing &&
		run setup ' :: main=1000' 'a :: main>one=1000' 'c :: main>three=7000' &&
		run more_setup ' :: main=1500' 'a :: main>one=1000' &&
		gives 3 "what both runs have: instructions grew by 25.00%" setup more_setup --allow-missing
}

runs_of_which_one_has_no_marks_are_compared_whole() {
	run twice 'a :: main>one=2000' 'b :: main>two=4000' 'c :: main>three=14000'
	gives 4 "3 tests are missing" abc plain && gives 0 "" abc plain --allow-missing &&
		gives 0 "none was compared" plain abc && gives 3 "grew by 100.00%" plain twice &&
		run and_test ' :: main>one=1000 main>two=2000 main>three=7000' 'd :: main>four=5000' &&
		gives 0 "" plain and_test
}

an_added_test_passes_and_is_not_blamed() {
	gives 0 "" ab abc --exact && contains out "In what both runs have, 3,000 instructions became 3,000" &&
		equals "$(field '[.base, .new, .common.base, .common.new]' ab abc)" '[3000,10000,3000,3000]' &&
		run before ' :: main>setup=1000' 'a :: main>one=1000' &&
		run after ' :: main>setup=1200' 'a :: main>one=1000' 'b :: main>two=9000' &&
		gives 3 "grew by 10.00%, which is over the limit of 5%; most in setup" before after &&
		with_fields ab lossy '{"loss": {"overflows": 1}}' && gives 0 "shares alone" lossy abc
}

an_added_test_may_bring_the_usual_work_between_tests_and_no_more() {
	a='a :: main>one=1000' b='b :: main>two=1000' c='c :: main>three=1000' gap=' :: main>fork=500'
	run two "$a" "$gap" "$b" && run three "$c" "$gap" "$a" "$gap" "$b" &&
		run costly "$a" "$gap" "$b" ' :: main>fork=1000' "$c" &&
		equals "$(field '[.result, .common.base, .common.new]' two three)" '["passed",2500,2500]' &&
		gives 3 "grew by 20.00%" two costly
}

added_tests_do_not_excuse_a_long_step_between_tests() {
	a='a :: main>one=1000' b='b :: main>two=1000' gap=' :: main>fork=10'
	run step "$a" ' :: main>spin=2000' "$b" &&
		run longer_step "$a" ' :: main>spin=6000' "$b" "$gap" 'c :: main=1' "$gap" 'd :: main=1' &&
		gives 3 "grew by 100.00%, which is over the limit of 5%; most in spin" step longer_step
}

a_test_whose_program_cannot_start_is_missing() {
	run gone 'a :: main>one=1000' 'b :: main>two=2000' 'c :: /bin/sh!wait=1'
	gives 4 'missing from the new run: "c"' abc gone
}

a_base_that_was_recorded_twice_is_refused() {
	mkdir doubled && cp ab doubled/1.ctap && cp ab doubled/2.ctap &&
		run slower_b 'a :: main>one=1000' 'b :: main>two=3000' &&
		gives 4 "the base run sums 2 sessions of an agent, and the new run 1" doubled slower_b &&
		gives 0 "" doubled doubled && gives 0 "" doubled slower_b --allow-missing
}

overflows_do_not_pass_for_a_shift_of_shares() {
	run even 'a :: main>one=1000 main>two=1000' && run uneven 'a :: main>one=1000 main>two=200' &&
		with_fields uneven overflowed '{"loss": {"overflows": 9}}' &&
		gives 4 "tracers overflowed" even overflowed
}

the_verdict_passes_over_a_rename_and_over_a_caller_with_little_of_the_growth() {
	loader=/lib/ld-linux-aarch64.so.1
	run old 'a :: main>old_name=6000 main>rows=100' && run new 'a :: main>new_name=6000 main>rows=2000' &&
		gives 3 "most in rows" old new &&
		run few "a :: $loader!bind=1000 main>$loader!bind=100" &&
		run many "a :: $loader!bind=2000 main>$loader!bind=200" &&
		gives 3 "most in bind" few many && lacks err "under main"
}

one_chosen_test_follows_the_same_rules() {
	gives 4 '"c"' abc ab --mark c && gives 0 "" abc ab --mark c --allow-missing &&
		gives 0 "none was compared" ab abc --mark c && gives 0 "" abc ab --mark a &&
		gives 1 'no test is marked "x"' abc ab --mark x &&
		fails_with 1 'no test is marked "c"' "$CORETAP" diff abc ab --mark c
}

unrelated_programs_are_refused_though_they_share_the_c_library() {
	run one " :: /bin/one!main=10 /bin/one!main>/bin/one!parse=990 $libc!memcpy=9000"
	run other " :: /bin/other!main=10 /bin/other!main>/bin/other!draw=500 $libc!memcpy=9000"
	gives 4 "unrelated" one other --allow-missing && "$CORETAP" diff one other &&
		run first " :: $(seq -f 'f%g=100' -s ' ' 9)" && run second " :: $(seq -f 'g%g=90' -s ' ' 9)" &&
		gives 4 "unrelated" first second
}

a_renamed_or_stripped_program_is_still_related() {
	sed s,/usr/bin/app,/opt/app-2, plain >moved && gives 0 "" plain moved &&
		run stripped ' :: /usr/bin/app!=10000' && gives 0 "" plain stripped &&
		run rewritten ' :: main>all=10000' && gives 0 "" plain rewritten
}

every_loss_of_instructions_makes_a_run_partial() {
	for cause in overflows truncated collisions partial wraps failed_starts stale_buffers \
		missing_bytes sideband_records unflagged_gaps damaged_records unclaimed_bytes \
		unknown_id_bytes unsynced_bytes bad_packets no_image unmapped disagreements \
		pathless_instructions missed_windows; do
		sed "s/\"mark\":null/&,\"loss\":{\"$cause\":200}/" plain >lossy &&
			"$CORETAP" diff lossy plain >out && contains out "The base run is partial" &&
			"$CORETAP" diff plain lossy >out && contains out "The new run is partial" || return
	done
	sed 's/"mark":null/&,"loss":{"unsynced_bytes":99,"cache_resets":9}/' plain >usual &&
		equals "$(field .partial plain usual)" "{}" && gives 4 "sync packet: 99" plain usual --exact &&
		sed 's/"cache_resets":9/"unknown_id_bytes":9/' usual >summed &&
		equals "$(field .compares plain summed)" shares
}

every_format_says_that_a_run_is_partial() {
	with_fields abc lossy '{"loss": {"no_image": 1}}'
	for format in table json junit markdown html; do
		gives 0 "" lossy abc --format "$format" && contains out partial &&
			contains out "no usable image: 1" || return
	done
}

loss_in_one_test_neither_fails_it_nor_excuses_the_others() {
	run short 'a :: main>one=500 :: {"loss": {"unsynced_bytes": 50}}' 'c :: main>three=70000'
	run whole 'a :: main>one=1000' 'c :: main>three=70000'
	run slower 'a :: main>one=1000' 'c :: main>three=77000'
	gives 0 "" short whole && contains out "partial (in one test" &&
		gives 3 'test "c": instructions grew by 10.00%' short slower
}

cycles_that_were_not_counted_make_a_run_partial() {
	run counted 'a :: main>one=50000' 'b :: main>two=50000' &&
		with_fields counted uncounted '{"cycles": 0}' &&
		gives 4 "without cycle counts: 50000" uncounted counted --by cycles --exact &&
		gives 0 "" uncounted counted --exact
}

a_run_that_lacks_windows_cannot_pass() {
	run thrice ' :: main>one=1000' ' :: main>two=1000' ' :: main>three=1000'
	for lost in 1 2 3; do
		grep -Ev "\"(window|number)\":$lost," thrice >part &&
			gives 4 "the new run is incomplete" thrice part &&
			gives 4 "the base run is incomplete" part thrice || return
	done
}

# blames PATH VERDICT [NEW_PATH]: that path doubles, beside heavier ones that stay as they were.
blames() {
	steady="main>steady>$libc!strlen=5000 main>steady=9000"
	run before "t :: $steady $1=1000" && run after "t :: $steady ${3:-$1}=2000" &&
		gives 3 "" before after && equals "$(sed 's/.*; most in //' err)" "$2"
}

the_verdict_names_the_nearest_own_function() {
	blames "main>parse_line>strlen@plt>$libc!strlen" "strlen, under parse_line" &&
		blames "main>say>$libc!printf>$libc!" "[unnamed in libc.so.6], under say" &&
		blames "main>now>[vdso]!tick>[kernel.kallsyms]!el0_svc" "el0_svc, under now" &&
		blames "main>store>malloc>_int_malloc" "_int_malloc, under store" &&
		blames "main>sort>$libc!qsort>compare" "compare" &&
		blames "main>pack>/usr/lib/libz.so.1!deflate" "deflate, under pack" &&
		blames "main>/usr/lib/libmine.so#01!work" work "main>/usr/lib/libmine.so#02!work" &&
		blames "/lib/ld-linux-aarch64.so.1!do_lookup" "do_lookup"
}

sums_are_exact_with_many_tests_in_little_memory() {
	for test in $(seq 400); do
		echo "t$test :: PATHS"
	done | sed "s/PATHS/$(seq -f 'main>f%g=7' -s ' ' 120)/" >windows &&
		make_run <windows >many &&
		sed '200s/>f120=7/>f120=8/' windows | make_run >one_more &&
		equals "$(field '[.base, [.tests[] | .functions[], .call | values | [.base, .new]], .call.base]' \
			many one_more --memory 8M --top 0)" '[336000,[[7,8],[7,8]],2800]' &&
		gives 0 "" many many --memory 8M --exact && lacks out "grew most" && equals "$(grep -v 'not audited' err)" ""
}

labels_stay_text_in_markdown() {
	jq -c 'if .mark == "c" then .mark = "`x`` http://a.b @me <b>|\\|*y*\n# z" else . end' abc >odd &&
		gives 4 "" odd ab --format markdown &&
		contains out '| ``` `x`` http://a.b @me <b> ```&#124;`\`&#124;`*y*?# z` | 7,000 | 0 |' &&
		contains out '**Refused:** ```1 test is missing from the new run: "`x`` http://a.b'
}

the_output_may_go_to_a_file() {
	gives 4 "" abc ab --format junit && mv out wanted &&
		gives 4 missing abc ab --format junit -o got && cmp wanted got && ! test -s out &&
		gives 1 absent abc absent -o got && cmp wanted got &&
		gives 1 "cannot write /dev/full" abc abc -o /dev/full &&
		gives 2 "would replace an input" abc ab -o ab
}

# with_kernel OUT INSTRUCTIONS SYSTEM_CALLS: the run "ab", with those for the test "a".
with_kernel() {
	with_fields ab "$1" "{\"retired\": {\"user\": 1000, \"kernel\": $2}, \"system_calls\": $3}"
}

the_kernels_part_fails_a_test_only_beyond_its_noise() {
	with_kernel quiet 1000000 100 && with_kernel noisy 1400000 140 &&
		with_kernel busy 7000000 100 && with_kernel chatty 1000000 900 &&
		gives 0 "" quiet noisy && contains out "+40.00%    (system calls)" &&
		gives 0 "" ab busy && lacks out "in the kernel" &&
		gives 3 'test "a": instructions in the kernel grew from 1,000,000 to 7,000,000' quiet busy &&
		gives 3 'system calls grew from 100 to 900' quiet chatty --format junit &&
		contains out "100 system calls became 900" &&
		equals "$(field '.tests[] | select(.label == "a") | [.kernel.change, .system_calls.change]' quiet busy)" \
			'[6000000,0]'
}

a_failed_command_is_shown_and_an_unfinished_one_refused() {
	with_fields ab failed '{"command": {"status": 2}}' &&
		with_fields ab killed '{"command": {"status": 137, "signal": 9}, "shortfalls": ["killed"]}' &&
		gives 4 "command failed with status 2" ab failed && gives 0 "" failed failed &&
		gives 0 "" ab failed --allow-missing &&
		contains out "The new run's command failed, with status 2." &&
		gives 4 "a signal killed the command" ab killed &&
		equals "$(field .command ab killed)" '{"new":{"status":137,"signal":9}}'
}

a_failed_command_is_refused_when_shares_are_compared() {
	with_fields ab failed '{"command": {"status": 2}, "shortfalls": ["sampled"]}' &&
		with_fields ab stopped '{"command": {"status": 143, "signal": 15}, "shortfalls": ["sampled", "killed"]}' &&
		gives 4 "command failed with status 2" ab failed && gives 0 "shares alone" ab stopped
}

a_test_that_crashes_is_refused_though_its_suite_passes() {
	run early 'a :: main>one=100' 'b :: main>two=2000' && run b 'b :: main>two=2000' &&
		with_fields early crashed '{"test_command": {"status": 139}}' &&
		gives 4 "test \"a\": the new run's command failed with status 139" ab crashed &&
		gives 4 "status 139" ab crashed --mark a && gives 0 "" ab crashed --mark b &&
		gives 0 "" crashed crashed && gives 0 "" b crashed && gives 0 "" ab crashed --allow-missing &&
		equals "$(field '.tests[] | select(.label == "a").command' ab crashed)" '{"new":{"status":139}}'
}

# in_kernel OUT UNMARKED TEST...: each test has a million instructions in the kernel.
in_kernel() {
	out=$1 unmarked=$2 && shift 2
	{ echo ' :: main=1000' && printf '%s :: main>one=1000\n' "$@"; } | make_run |
		jq -c --argjson unmarked "$unmarked" 'if .type == "window" then
			.retired = {user: 1000, kernel: (if .mark then 1000000 else $unmarked end)} else . end' >"$out"
}

the_kernels_part_is_gated_in_what_both_runs_have() {
	in_kernel two 8000000 a b && in_kernel three 12000000 a b c && in_kernel slow_three 18000000 a b c &&
		in_kernel slow_one 12000000 a &&
		gives 0 "" two three && gives 0 "" three two --allow-missing &&
		gives 3 "what both runs have: instructions in the kernel grew from 10,000,000 to 16,000,000" two slow_three &&
		gives 3 "in the kernel grew from 9,000,000 to 13,000,000" two slow_one --allow-missing
}

an_exact_comparison_says_which_run_was_not_audited() {
	jq -c 'if .type == "window" then .counted = .instructions else . end' ab >audited &&
		gives 0 "the new run was not audited" audited ab --exact && lacks err "the base run" &&
		contains out "The new run was not audited." && equals "$(field .audited audited ab)" false &&
		gives 0 "" audited audited --exact && lacks err audited && equals "$(field .audited audited audited)" true
}

# as_thread TEST NAME: the run's only thread has that name in that test.
as_thread() {
	jq -c -s --arg test "$1" --arg name "$2" '(.[] | select(.mark == $test).number) as $number |
		.[] | if .window == $number and .owners then .owners[] |= .[:4] + [.[0], $name] else . end'
}

a_thread_goes_by_its_last_name_as_in_a_report() {
	as_thread a sh <ab | as_thread b app >late && run ab2 'a :: main>one=1000' 'b :: main>two=2001' &&
		as_thread a app <ab2 | as_thread b app >early &&
		equals "$(field '[.threads[] | [.name, .base, .new]]' late early)" '[["app",3000,3001]]' &&
		equals "$("$CORETAP" report late --format json | jq -c '[.threads[] | [.comm, .instructions]]')" '[["app",3000]]'
}

a_report_says_what_it_cannot_know() {
	head -n 1 ab >part && fails_with 1 "cut off before a window" "$CORETAP" report part &&
		with_fields ab overflowed '{"ran": 9, "covered": 9, "loss": {"overflows": 1}, "duration_ns": 20000000, "traced_ns": 1}' &&
		"$CORETAP" report overflowed >out 2>err && contains out "lack an unknown part" &&
		lacks out "cover 100" && contains out "of 0.020 s"
}

check a_failed_command_is_refused_when_shares_are_compared
check a_test_that_crashes_is_refused_though_its_suite_passes
check the_kernels_part_is_gated_in_what_both_runs_have
check an_exact_comparison_says_which_run_was_not_audited
check a_thread_goes_by_its_last_name_as_in_a_report
check a_report_says_what_it_cannot_know
check the_kernels_part_fails_a_test_only_beyond_its_noise
check a_failed_command_is_shown_and_an_unfinished_one_refused
check a_missing_test_is_refused_and_named_in_every_format
check a_test_that_ran_nothing_is_missing_and_one_that_begins_to_run_fails
check a_renamed_test_is_refused
check a_missing_test_does_not_hide_growth
check runs_of_which_one_has_no_marks_are_compared_whole
check an_added_test_passes_and_is_not_blamed
check an_added_test_may_bring_the_usual_work_between_tests_and_no_more
check added_tests_do_not_excuse_a_long_step_between_tests
check a_test_whose_program_cannot_start_is_missing
check a_base_that_was_recorded_twice_is_refused
check overflows_do_not_pass_for_a_shift_of_shares
check the_verdict_passes_over_a_rename_and_over_a_caller_with_little_of_the_growth
check one_chosen_test_follows_the_same_rules
check unrelated_programs_are_refused_though_they_share_the_c_library
check a_renamed_or_stripped_program_is_still_related
check every_loss_of_instructions_makes_a_run_partial
check every_format_says_that_a_run_is_partial
check loss_in_one_test_neither_fails_it_nor_excuses_the_others
check cycles_that_were_not_counted_make_a_run_partial
check a_run_that_lacks_windows_cannot_pass
check the_verdict_names_the_nearest_own_function
check sums_are_exact_with_many_tests_in_little_memory
check labels_stay_text_in_markdown
check the_output_may_go_to_a_file
finish
