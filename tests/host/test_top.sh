#!/bin/sh
# coretap top, in a real terminal and in a pipe.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/fixtures.sh"
needs tmux
trap 'terminal kill-server 2>/dev/null; rm -rf "$scratch"' EXIT

terminal() {
	LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$scratch/tmux" "$@"
}

# open_top ARGUMENT...: in a new session, which the next calls act on.
open_top() {
	session=$(terminal new-session -d -P -x 110 -y 24 \
		sh -c '"$@"; echo "status $?"; exec sleep 60' sh "$CORETAP" top "$@" 3>&-)
}

press() {
	terminal send-keys -t "$session" "$@"
}

is_on_screen() {
	terminal capture-pane -p -t "$session" | tee screen | grep -qE -- "$1"
}

shows() {
	for pattern; do
		eventually is_on_screen "$pattern" || { cat screen && return 1; }
	done
}

grouped() {
	echo "$1" | sed -e :again -e 's/\([0-9]\)\([0-9]\{3\}\)\($\|,\)/\1,\2\3/' -e 't again'
}

build_job live && trace_job live sort && trace_job live checksum
sorting=$(jq .instructions live/sort.truth)
both=$((sorting + $(jq .instructions live/checksum.truth)))
record_hostile hostile.ctap
# Keeps the server up between the checks.
terminal new-session -d sleep 150

it_follows_an_agent_through_a_pause_and_a_restart() {
	open_top unix:live/socket --sysroot live/host && shows "cannot connect" &&
		start_agent live && shows " connected" && run_test live sort && run_test live checksum &&
		shows "^$(grouped "$sorting") instructions" "test now: sort" "199  insert +job" "loss: none" &&
		press Space && shows PAUSED && stop_agent && shows "agent has ended" &&
		contains screen "$(grouped "$sorting") instructions" &&
		press Space && shows "^$(grouped "$both") instructions" " checksum +job" &&
		press w && shows "^$(grouped $((both - sorting))) instructions in the last window" &&
		press w z && shows "^0 instructions" &&
		start_agent live && shows " connected" && run_test live sort && stop_agent &&
		shows "^$(grouped "$sorting") instructions" && press q && shows "status 0"
}

it_drills_into_callers_and_callees_and_paths() {
	open_top "$demo_capture" --sysroot "$demo_sysroot" && shows checksum && press Down Enter &&
		shows Callers "1,608  quicksort" "23,452  is_less" "Hot paths" "partition\+0x[0-9a-f]+\.\.0x" &&
		press Enter && shows "3,220  quicksort" "4  run_round" &&
		press Left Left s && shows "100.00% +[0-9]+  demo_start" && lacks screen Callers
}

it_shows_a_functions_code() {
	open_top "$demo_capture" --sysroot "$demo_sysroot" && shows checksum && press Down a &&
		shows "partition in /usr/bin/demo" "1,608 +C +[0-9a-f]+ +stp" && press NPage NPage &&
		shows "23,452 +50.2% +B .* cbz" && press Left Enter && shows Callers && press a &&
		shows "partition in" && open_top one.ctap && shows checksum && press a && shows "give --sysroot"
}

it_filters_by_process_and_cpu() {
	trace_job live sort --cpus 2 --processes 2 --slice 5000 &&
		set -- live/sort.data --sysroot live/host && open_top "$@" && shows "398  insert" &&
		press p && shows "701 job" && press End Enter &&
		shows "^$(grouped "$sorting") instructions +process 701" "199  insert" &&
		press p Enter c && shows "Instructions  CPU" && press Down Enter &&
		shows "^$(grouped "$(report_field '.cpus[0].instructions' "$@")") instructions +CPU"
}

it_searches_and_chooses_a_thread() {
	open_top live/sort.data --sysroot live/host && shows " fill " && press / i n s e q BSpace &&
		shows "Search: inse_" 'names with "inse"' && lacks screen " fill " && press Enter Enter &&
		shows Callers && press / Escape && shows " fill " &&
		press t && shows "Instructions  Thread" && press End Enter &&
		shows "^$(grouped "$sorting") instructions +thread 701"
}

it_keeps_coverage_and_loss_in_view_at_any_size() {
	jq -c 'if .type == "window" then . + {duration_ns: 1000, traced_ns: 250, agent_cpu_ns: 50,
		loss: {overflows: 2}} else . end' plain.ctap >lossy.ctap && open_top lossy.ctap &&
		shows "coverage 25.0% +agent load 5.0% +loss: overflows 6" fibonacci &&
		terminal resize-window -t "$session" -x 3 -y 2 && shows '^cor$' &&
		terminal resize-window -t "$session" -x 80 -y 24 && shows "q quit" "z zero" &&
		terminal resize-window -t "$session" -x 70 -y 7 && shows "coverage 25.0%" "q quit" checksum &&
		lacks screen fibonacci && press l && shows "6  overflows inside a tracer" "coverage 25.0%"
}

hostile_names_do_not_reach_the_terminal() {
	open_top hostile.ctap && shows '\(1\) \?\]0;pwned\?\?end_of_record' &&
		terminal display-message -p -t "$session" '#{pane_title}' >title && lacks title pwned
}

a_pipe_gets_plain_text_for_each_window() {
	sed '' plain.ctap | "$CORETAP" top - --top 2 >out &&
		equals "$(grep -c 'in the last window' out) $(grep -c checksum out) $(grep -c fibonacci out)" "3 4 0" &&
		contains out "$(grouped "$(report_field .instructions plain.ctap)") instructions in 3 windows" &&
		lacks out "$(printf '\033')"
}

plain_text_gives_up_on_an_absent_agent() {
	fails_with 1 "cannot connect to unix:absent" "$CORETAP" top unix:absent --retry 0.1
}

check it_follows_an_agent_through_a_pause_and_a_restart
check it_drills_into_callers_and_callees_and_paths
check it_shows_a_functions_code
check it_filters_by_process_and_cpu
check it_searches_and_chooses_a_thread
check it_keeps_coverage_and_loss_in_view_at_any_size
check hostile_names_do_not_reach_the_terminal
check a_pipe_gets_plain_text_for_each_window
check plain_text_gives_up_on_an_absent_agent
finish
