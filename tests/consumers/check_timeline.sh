#!/bin/sh
# The perfetto format in the trace engine of Chrome's DevTools.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"
build_job job && trace_job job sort --timestamps --cycle-counts --processes 2 --slice 50000
cp "$root/tests/consumers/read_timeline.mjs" . &&
	npm install --silent --ignore-scripts --prefix . @paulirish/trace_engine@0.0.71

# view ARGUMENT...: leaves in `seen` what the engine makes of that timeline.
view() {
	"$CORETAP" report --format perfetto -o timeline.json "$@" && node read_timeline.mjs timeline.json >seen
}

# calls TID ENDING: those on the paths that end so.
calls() {
	jq "[.\"$1\".paths | to_entries[] | select(.key | endswith(\"$2\")).value.calls] | add" seen
}

an_incident_has_its_calls_and_its_duration() {
	"$CORETAP" replay job/sort.data --sysroot job/host --trigger 'sort>1us' -o run.ctap >out &&
		view run.ctap --incident 1 && tid=$(report_field '.incidents[0].tid' run.ctap) &&
		equals "$(calls "$tid" /sort/insert)" 199 && equals "$(jq -r ".\"$tid\".name" seen)" job &&
		jq -e --argjson ns "$(report_field '.incidents[0].duration_ns' run.ctap)" \
			'[.[].paths | to_entries[] | select(.key | endswith("/sort")).value.ns - $ns | fabs < 400] == [true]' seen
}

a_capture_has_a_tree_for_each_thread() {
	view job/sort.data --sysroot job/host &&
		equals "$(calls 700 /main/sort/insert) $(calls 701 /main/sort/insert)" "199 199"
}

check an_incident_has_its_calls_and_its_duration
check a_capture_has_a_tree_for_each_thread
finish
