#!/bin/sh
# Naming a stripped board's code on the host.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/fixtures.sh"

record_stripped() {
	build_job "$@" && trace_job "$1" checksum &&
		"$CORETAP" replay "$1/checksum.data" --sysroot "$1/board" -o "$1/run.ctap" >/dev/null
}

# names_match FOLDER FILTER OPTION...: the recording, as if the board had had the symbols.
names_match() {
	folder=$1 lists=$2 && shift 2
	equals "$(report_field "$lists" "$folder/run.ctap" --view all "$@")" \
		"$(report_field "$lists" "$folder/checksum.data" --view all --sysroot "$folder/host")"
}

record_stripped usual
id=$(report_field '.images[0].build_id' usual/run.ctap)

the_board_alone_has_no_names() {
	equals "$(instructions_in checksum usual/run.ctap)" null
}

a_sysroot_names_functions_and_paths() {
	names_match usual '[.functions, .paths[:20], .loops, .calls[:10]]' --sysroot usual/host
}

a_debug_file_is_found_by_build_id() {
	mkdir -p "debug/.build-id/${id%"${id#??}"}" &&
		aarch64-linux-gnu-objcopy --only-keep-debug --compress-debug-sections usual/host/usr/bin/job \
			"debug/.build-id/${id%"${id#??}"}/${id#??}.debug" &&
		names_match usual .functions --debug-dir debug &&
		"$CORETAP" report usual/run.ctap --debug-dir debug --view lines >out && contains out job.c
}

# The notes at the start of a debug file are data, and its code is not in it.
a_debug_file_gives_the_coverage_and_listing_of_an_unstripped_one() {
	mkdir -p split/usr/bin/.debug &&
		aarch64-linux-gnu-objcopy --only-keep-debug usual/host/usr/bin/job split/usr/bin/.debug/job &&
		aarch64-linux-gnu-objcopy --add-gnu-debuglink=split/usr/bin/.debug/job \
			usual/board/usr/bin/job split/usr/bin/job || return
	for sysroot in usual/host split; do
		"$CORETAP" report usual/run.ctap --sysroot "$sysroot" --format lcov >"$sysroot.txt" &&
			"$CORETAP" annotate usual/run.ctap --sysroot "$sysroot" --function checksum >listing &&
			cut -c 1-30 listing >>"$sysroot.txt" || return
	done
	grep -q '^BRDA:.*,-$' split.txt && diff usual/host.txt split.txt
}

a_debug_link_is_followed() {
	mkdir -p linked/usr/bin/.debug && cp usual/host/usr/bin/job linked/usr/bin/.debug/job &&
		aarch64-linux-gnu-objcopy --add-gnu-debuglink=linked/usr/bin/.debug/job \
			usual/board/usr/bin/job linked/usr/bin/job &&
		names_match usual .functions --sysroot linked
}

functions_without_unwind_tables_are_told_apart() {
	record_stripped bare -fno-asynchronous-unwind-tables -fno-unwind-tables &&
		names_match bare '[.functions, .calls[:10]]' --sysroot bare/host 2>err && equals "$(cat err)" ""
}

# The alignment makes the code without entries as long as a real program's.
a_board_finds_functions_in_code_without_unwind_tables() {
	for table in --eh-frame-hdr --no-eh-frame-hdr; do
		record_stripped swept -fno-asynchronous-unwind-tables -fno-unwind-tables -falign-functions=1024 "-Wl,$table" &&
			names_match swept '[.functions, .paths[:20], .calls[:10]]' --sysroot swept/host 2>err &&
			equals "$(cat err)" "" &&
			equals "$(report_field '.functions[0].instructions' swept/run.ctap)" \
				"$(instructions_in checksum swept/checksum.data --sysroot swept/host)" || return
	done
}

another_build_is_refused_with_a_warning() {
	equals "$(instructions_in checksum usual/run.ctap --sysroot bare/host 2>err)" null &&
		contains err "bare/host/usr/bin/job has another build ID" &&
		fails_with 1 "--sysroot absent" "$CORETAP" report usual/run.ctap --sysroot absent
}

lines_have_their_inlined_frames() {
	equals "$(report_field 'first(.lines[] | select(.frames[0].function == "mix")) |
			[.frames[] | .function, .file, .line]' usual/run.ctap --sysroot usual/host --view lines)" \
		"[\"mix\",\"$job_source\",$(line_of mixes),\"checksum\",\"$job_source\",$(line_of "calls mix")]" &&
		"$CORETAP" report usual/run.ctap --sysroot usual/host --view lines >out &&
		contains out "inlined at $job_source:$(line_of "calls mix") in checksum"
}

lines_add_up_to_their_function_and_the_total() {
	equals "$(report_field '[([.lines[] | select(.function == "checksum").instructions] | add),
			([.lines[].instructions] | add) + .without_lines]' \
		usual/run.ctap --sysroot usual/host --view lines)" \
		"[$(instructions_in checksum usual/run.ctap --sysroot usual/host),$(jq .instructions usual/checksum.truth)]"
}

check the_board_alone_has_no_names
check a_sysroot_names_functions_and_paths
check a_debug_file_is_found_by_build_id
check a_debug_file_gives_the_coverage_and_listing_of_an_unstripped_one
check a_debug_link_is_followed
check functions_without_unwind_tables_are_told_apart
check a_board_finds_functions_in_code_without_unwind_tables
check another_build_is_refused_with_a_warning
check lines_have_their_inlined_frames
check lines_add_up_to_their_function_and_the_total
finish
