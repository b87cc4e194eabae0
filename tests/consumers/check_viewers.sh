#!/bin/sh
# flamegraph.pl, pprof, callgrind_annotate and lcov read their formats, and agree on the counts.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"
build_job job && trace_job job sort && record_hostile hostile.ctap
total=$(jq .instructions job/sort.truth)
hostile_total=$(report_field .instructions hostile.ctap)
inserting=$(instructions_in insert job/sort.data --sysroot job/host)
sorting=$((inserting + $(instructions_in sort job/sort.data --sysroot job/host)))

export_as() {
	"$CORETAP" report job/sort.data --sysroot job/host --format "$1" -o "$1" &&
		"$CORETAP" report hostile.ctap --sysroot "$demo_sysroot" --format "$1" -o "hostile.$1"
}

# quietly COMMAND...: it must not warn. Its output goes to out, with no commas.
quietly() {
	"$@" >raw 2>err && equals "$(cat err)" "" && tr -d , <raw >out
}

flamegraph_draws_the_folded_stacks() {
	set -- perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl
	export_as folded && quietly "$@" folded && contains out "all ($total samples" &&
		contains out "sort ($sorting samples" && contains out "insert ($inserting samples" &&
		quietly "$@" hostile.folded && contains out "all ($hostile_total samples"
}

pprof_has_the_instructions_and_calls_and_files() {
	set -- go tool pprof -symbolize=none -top
	export_as pprof && quietly "$@" pprof && contains out "of $total total" && contains out "File: job" &&
		equals "$(awk '$NF == "sort" { print $4 } $NF == "insert" { print $1 }' out | xargs)" \
			"$inserting $sorting" &&
		quietly "$@" -sample_index=calls pprof && grep -E '^ +199 .* insert$' out &&
		quietly "$@" -files pprof && contains out "$job_source" &&
		quietly "$@" hostile.pprof && contains out "of $hostile_total total"
}

pprof_and_callgrind_annotate_have_threads_and_cycles() {
	trace_job job checksum --processes 2 --slice 5000 --cycle-counts &&
		set -- job/checksum.data --sysroot job/host && cycles=$(report_field .cycles "$@") &&
		"$CORETAP" report "$@" --format pprof --by cycles -o timed.pprof &&
		quietly go tool pprof -symbolize=none -top timed.pprof && contains out "of $cycles total" &&
		go tool pprof -symbolize=none -top -sample_index=instructions -tagfocus=tid=701 timed.pprof >out &&
		grep -E "^ *$(instructions_in checksum "$@" --tid 701) .* checksum" out &&
		quietly go tool pprof -symbolize=none -tags timed.pprof && contains out "thread: Total" &&
		"$CORETAP" report "$@" --format callgrind -o timed.out && quietly callgrind_annotate timed.out &&
		grep -E " $cycles .*PROGRAM TOTALS" out
}

callgrind_annotate_has_the_costs_and_lines() {
	export_as callgrind && quietly callgrind_annotate --auto=yes callgrind &&
		grep -E "^ *$total .*PROGRAM TOTALS" out && grep -E "^ *$inserting .*job.c:insert" out &&
		grep -E '^ *[0-9]+ .*values\[count\] = values\[count - 1\]' out &&
		grep -E "^ *$inserting .*=> .*insert \(199x\)" out &&
		quietly callgrind_annotate --inclusive=yes callgrind && grep -E "^ *$sorting .*job.c:sort" out &&
		quietly callgrind_annotate --auto=no hostile.callgrind &&
		grep -E "^ *$hostile_total .*PROGRAM TOTALS" out && contains out ":(1) ?]0;pwned"
}

callgrind_annotate_counts_a_recursion_once() {
	quietly callgrind_annotate --auto=no --inclusive=yes hostile.callgrind &&
		grep -E "^ *$(instructions_in fibonacci hostile.ctap) .*:fibonacci" out
}

lcov_shows_what_ran_and_what_did_not() {
	export_as lcov && lcov -q --add-tracefile lcov --output-file merged &&
		contains merged "SF:$job_source" && contains merged "FNDA:199,insert" &&
		contains merged "FNDA:0,complain" && contains merged "DA:$(line_of "never runs"),0" &&
		contains merged "DA:$(line_of "values[count] = value;"),199" &&
		genhtml merged -o pages >out && contains out "(4 of 6 functions)"
}

check flamegraph_draws_the_folded_stacks
check pprof_has_the_instructions_and_calls_and_files
check pprof_and_callgrind_annotate_have_threads_and_cycles
check callgrind_annotate_has_the_costs_and_lines
check callgrind_annotate_counts_a_recursion_once
check lcov_shows_what_ran_and_what_did_not
finish
