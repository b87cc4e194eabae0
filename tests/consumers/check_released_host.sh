#!/bin/sh
# The last release, built from the git history, as the host of today's agent and as its agent.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"
release=8a093ec
if ! git -C "$root" cat-file -e "$release^{commit}" 2>/dev/null; then
	skip "the released host" "the history is not here"
	finish
fi
released=$scratch/release/build/coretap
lists='[.instructions, .processes, .cpus, .functions, .blocks, .edges, .calls, .paths, .marks] |
	walk(if type == "object" then with_entries(select(.key | test("cycles|share") | not)) else . end)'

# reads_alike RECORDING
reads_alike() {
	"$released" report "$1" --format json --view all --top 0 >old.json 2>err &&
		equals "$(cat err)" "" && equals "$(jq '[.loss[]] | add' old.json)" 0 &&
		equals "$(jq -c "$lists" old.json | cksum)" "$(report_field "$lists" "$1" --view all | cksum)"
}

replay() {
	"$@" job/sort.data --sysroot job/host --duration 60 >/dev/null
}

the_release_builds() {
	mkdir release && git -C "$root" archive "$release" | tar -x -C release &&
		env -u MAKEFLAGS -u WERROR make -s -C release -j2 CFLAGS=-O0
}

it_reads_a_recording_with_threads_and_cycles_with_no_damaged_record() {
	build_job job && trace_job job sort --cpus 2 --processes 3 --slice 5000 --timestamps --cycle-counts &&
		replay "$CORETAP" replay -o new.ctap --label rack=7 && contains new.ctap call_extras &&
		equals "$(report_field '.cycles > 0' new.ctap)" true && reads_alike new.ctap
}

it_records_an_agent_that_it_dials_and_one_that_dials_it() {
	replay "$CORETAP" replay --listen unix:agent --wait &
	"$released" record unix:agent -o dialled.ctap && wait && reads_alike dialled.ctap || return
	"$released" record --listen unix:host -o called.ctap --duration 60 &
	eventually test -S host &&
		replay "$CORETAP" replay --connect unix:host --wait --label "long=$(seq -s , 150)" &&
		wait $! && reads_alike called.ctap && equals "$(report_field .complete called.ctap)" true
}

it_gets_json_lines_when_it_asks_for_the_compact_form() {
	replay "$CORETAP" replay --listen unix:asked --wait &
	"$released" record unix:asked --compact -o asked.ctap && wait && reads_alike asked.ctap
}

it_says_why_it_cannot_read_the_third_version() {
	replay "$CORETAP" replay -o third.ctap --compact &&
		fails_with 1 "protocol 3" "$released" report third.ctap
}

it_marks_tests_and_reads_those_that_have_ended() {
	trace_job job sort && trace_job job checksum && start_agent job -o marked.ctap &&
		"$released" mark unix:job/socket first && cat job/sort.piece >&3 &&
		"$CORETAP" mark --end unix:job/socket && cat job/checksum.piece >&3 && stop_agent &&
		reads_alike marked.ctap && equals "$(jq -c '[.marks[].label]' old.json)" '["first"]'
}

its_agent_is_recorded_by_a_new_host() {
	replay "$released" replay --listen unix:old --wait &
	"$CORETAP" record unix:old -o old.ctap && wait &&
		equals "$(report_field '[.instructions, .complete]' old.ctap)" "[$(jq .instructions job/sort.truth),true]"
}

its_compact_form_is_read_by_a_new_host() {
	replay "$released" replay --listen unix:small --wait &
	"$CORETAP" record unix:small --compact -o small.ctap && wait &&
		replay "$released" replay -o second.ctap --compact &&
		equals "$(report_field "$lists" small.ctap --view all)" "$(report_field "$lists" old.ctap --view all)" &&
		equals "$(report_field "$lists" second.ctap --view all)" "$(report_field "$lists" old.ctap --view all)"
}

check the_release_builds
check it_reads_a_recording_with_threads_and_cycles_with_no_damaged_record
check it_records_an_agent_that_it_dials_and_one_that_dials_it
check it_gets_json_lines_when_it_asks_for_the_compact_form
check it_says_why_it_cannot_read_the_third_version
check it_marks_tests_and_reads_those_that_have_ended
check its_agent_is_recorded_by_a_new_host
check its_compact_form_is_read_by_a_new_host
finish
