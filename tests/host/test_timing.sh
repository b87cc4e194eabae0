#!/bin/sh
# Latency, time away and incidents: the options, the stream, and each view.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/fixtures.sh"
build_job job && trace_job job sort --timestamps --cycle-counts --processes 2 --slice 50000
set -- job/sort.data --sysroot job/host
"$CORETAP" replay "$@" --latency insert --trigger 'sort > 1us' -o run.ctap >final

capture() {
	command=$1 && shift
	"$CORETAP" "$command" job/sort.data --sysroot job/host "$@"
}

# is_nested FILE: each thread's B and E events pair up by name, and time never goes back.
is_nested() {
	jq -e '[.traceEvents[] | select(.ph != "M")] | length > 0 and (group_by(.tid) | all(
		(map(.ts) | . == sort) and [] == reduce .[] as $e ([];
			if $e.ph == "B" then . + [$e.name] elif last == $e.name then .[:-1] else ["odd"] end)))' "$1"
}

a_recording_has_the_timings_of_its_capture() {
	lists='[.latency, .incidents, .away]'
	equals "$(report_field "$lists" run.ctap --view calls)" \
		"$(report_field "$lists" job/sort.data --sysroot job/host --view calls \
			--latency insert --trigger 'sort > 1us')" &&
		equals "$(report_field '[.latency[] | [.name, .calls]] | sort' run.ctap)" '[["insert",398],["sort",2]]' &&
		"$CORETAP" record run.ctap -o copy.ctap && equals "$(report_field .complete copy.ctap)" true
}

windows_have_their_latency_and_incidents_are_announced() {
	equals "$(jq -s '[.[] | select(.type == "window").latency[]? | select(.name == "insert").calls] | add' run.ctap)" 398 &&
		equals "$(capture replay --trigger 'sort>1us' --stdout 2>/dev/null |
			jq -c -s '[.[] | select(.type == "incident") | [.tid, .stack[-1]]] | sort')" '[[700,"sort"],[701,"sort"]]'
}

the_tables_show_a_histogram_and_the_incidents() {
	"$CORETAP" report run.ctap >out && contains out "Latency of insert: 398 calls" &&
		equals "$(sed -n '/^Latency of insert/,/^$/p' out | awk '/#$/ { sum += $(NF - 1) } END { print sum }')" 398 &&
		equals "$(grep -c '^ *[12] .*sort > 1us' out)" 2 && contains final "The worst of 2 incidents" &&
		"$CORETAP" report run.ctap --incident 2 >out && grep '^Stack: .*main > sort$' out &&
		grep -E '^ *return  sort\+0x[0-9a-f]+ -> main\+0x' out &&
		fails_with 1 "no incident 3" "$CORETAP" report run.ctap --incident 3
}

a_run_that_lost_trace_does_not_claim_to_have_watched_every_call() {
	jq -c 'del(.crc) | if has("loss") then .loss = { overflows: 1 } | .complete = false else . end' run.ctap >lossy.ctap &&
		equals "$(report_field '[.latency[].watched == 1]' run.ctap)" '[true,true]' &&
		equals "$(report_field '[.latency[].watched]' lossy.ctap)" '[null,null]' &&
		"$CORETAP" report lossy.ctap >out && contains out '398 calls; more may have come'
}

# Each call of insert moves more values than the last, so the slowest do about twice the average.
a_slow_call_is_shown_beside_a_usual_one() {
	capture report --trigger 'insert>1ns' --max-incidents 3 --incident 1 --format json >out &&
		jq -e --argjson all "$(instructions_in insert run.ctap)" '.functions[0] |
			.name == "insert" and (.usual_instructions * 398 - $all | fabs) < 1 and
			.instructions > 1.5 * .usual_instructions' out
}

# Of 100 steps, each calls filter. One also calls reload, which leaves the work to parse.
the_call_that_a_usual_one_does_not_make_is_named() {
	cat >written.ctap <<-'END'
		{"type":"hello","protocol":1}
		{"type":"detail","window":1,"images":[[1,0,"/app",""]],"functions":[[2,1,1000,"0x10","0x20","step"],[3,1,5000,"0x20","0x30","filter"],[4,1,5,"0x30","0x40","reload"],[5,1,900,"0x40","0x50","parse"]],"calls":[[7,0,1000,100,0,2],[7,0,5000,100,1,3],[7,0,5,1,1,4],[7,0,900,1,2,5]],"owners":[[7,0,6905,"app"]]}
		{"type":"detail","window":1,"incident_functions":[["step","/app","","0x10",10,0,1],["filter","/app","","0x20",50,0,1],["reload","/app","","0x30",5,0,1],["parse","/app","","0x40",900,0,1]],"incident_spans":[[7,0,1000,0,0,0,0,0],[7,5,50,1,1,0,0,0],[7,60,920,2,1,0,0,0],[7,65,900,3,2,0,0,0]],"incidents":[["step>500ns","app",7,7,0,"0x3e8","0x1",0,0,10,1,0,1,1000,965,0,0,0,0,0,0,1,0]]}
		{"type":"window","number":1,"instructions":6905,"detail_lines":2}
		{"type":"end"}
	END
	"$CORETAP" report written.ctap >out && contains out "step>500ns: ran reload" &&
		equals "$(report_field '[.unusual_call, (.functions[] | select(.unusual or .name == "filter") |
			[.name, .usual_instructions])]' written.ctap --incident 1)" '["reload",["parse",9],["filter",50]]'
}

a_storm_is_limited_and_the_worst_are_kept() {
	capture replay --trigger 'insert>1ns' --max-incidents 5 -o storm.ctap >/dev/null &&
		slow=$(jq -s '[.[] | select(.type == "detail").latency[]? | select(.[2] == 0) | .[6:] as $pairs |
			range(0; $pairs | length; 2) | select($pairs[.] > 1) | $pairs[. + 1]] | add' storm.ctap) &&
		equals "$(report_field '[(.incidents | length), .loss.dropped_incidents, .complete,
			(.incidents | map(.duration_ns) | max) == .latency[0].max_ns]' storm.ctap)" "[5,$((slow - 5)),true,true]"
}

an_incident_is_a_timeline_of_its_calls() {
	"$CORETAP" report run.ctap --incident 1 --format perfetto >one.json && is_nested one.json &&
		equals "$(jq '[.traceEvents[] | select(.ph == "B" and .name == "insert")] | length' one.json)" 199 &&
		fails_with 2 "give --incident" "$CORETAP" report run.ctap --format perfetto
}

a_capture_or_a_part_of_it_is_a_timeline_too() {
	calls='[.traceEvents[] | select(.ph == "B" and .name == "insert")] | length'
	capture report --format perfetto >all.json && is_nested all.json && equals "$(jq "$calls" all.json)" 398 &&
		middle=$(jq '.otherData | (.time_ns + .duration_ns / 2) | floor' all.json) &&
		capture report --format perfetto --to "${middle}ns" >early.json && is_nested early.json &&
		capture report --format perfetto --from "${middle}ns" >late.json && is_nested late.json &&
		jq -e -s "map($calls) | min > 20 and add >= 398 and add <= 400" early.json late.json
}

the_host_names_a_stripped_boards_incidents() {
	trace_job job checksum && trace_job job sort && start_agent job --trigger request -o asked.ctap &&
		run_test job sort && "$CORETAP" trigger unix:job/socket && stop_agent &&
		equals "$(report_field '.incidents | map([.trigger, .functions[0].name])' asked.ctap \
			--sysroot job/host --mark sort)" '[["request","insert"]]' &&
		report_field '.incidents[0].functions[0].name' asked.ctap | grep '^job+0x'
}

an_agent_without_a_trigger_refuses_a_request() {
	start_agent job && fails_with 1 "--trigger request" "$CORETAP" trigger unix:job/socket &&
		run_test job sort && stop_agent
}

mistakes_are_named() {
	fails_with 2 "expected a time" capture report --trigger 'sort>1parsec' &&
		fails_with 2 "has a trigger already" capture report --trigger sort --trigger 'sort>1s' &&
		fails_with 2 "need a capture" "$CORETAP" report run.ctap --latency sort &&
		fails_with 0 "no call of vector<int> was seen" capture report --trigger 'vector<int>' &&
		fails_with 0 "have no time" capture report --latency insert
}

absurd_timings_crash_no_view() {
	for seed in 1 2 3 4 5 6; do
		jq -c 'del(.crc)' run.ctap | python3 -c '
import random, re, sys
random.seed(sys.argv[1])
odd = ["0", "1", "3", "655", "65535", str(2**31), str(2**63 - 1)]
for line in sys.stdin:
    rate = 0.1 if re.search("\"(latency|away|incidents)\":..[\"]", line) else 0.001
    print(re.sub(r"(?<=[,\[])\d+(?=[,\]])",
                 lambda n: random.choice(odd) if random.random() < rate else n[0], line), end="")
' "$seed" >odd.ctap || return
		for view in "" "--format json" "--format html" "--incident 1" "--incident 1 --format perfetto"; do
			# shellcheck disable=SC2086 # several words
			"$CORETAP" report odd.ctap $view >/dev/null 2>err
			[ $? -le 1 ] && lacks err Sanitizer && lacks err "runtime error" || return
		done
	done
}

check a_recording_has_the_timings_of_its_capture
check windows_have_their_latency_and_incidents_are_announced
check the_tables_show_a_histogram_and_the_incidents
check a_run_that_lost_trace_does_not_claim_to_have_watched_every_call
check a_slow_call_is_shown_beside_a_usual_one
check the_call_that_a_usual_one_does_not_make_is_named
check a_storm_is_limited_and_the_worst_are_kept
check an_incident_is_a_timeline_of_its_calls
check a_capture_or_a_part_of_it_is_a_timeline_too
check the_host_names_a_stripped_boards_incidents
check an_agent_without_a_trigger_refuses_a_request
check mistakes_are_named
check absurd_timings_crash_no_view
finish
