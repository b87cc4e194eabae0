#!/bin/sh
# Files from another build are refused, with or without build IDs, and the right ones are found.
# shellcheck source=tests/host/tiny.sh disable=SC2317
. "$(dirname "$0")/tiny.sh"

# The stale build differs in one bit of its code, and in a name.
sed 's/#3/#2/; s/after_sized/stale/' "$tiny_sources/names.s" >stale.s
build_tiny stale -g -Wl,--build-id=none stale.s
build_tiny right -g -Wl,--build-id=none "$tiny_sources/names.s" && trace_tiny right && record_tiny right
id=0123456789abcdef0123456789abcdef01234567
build_tiny id "-Wl,--build-id=0x$id" "$tiny_sources/names.s" && trace_tiny id && record_tiny id

# is_named ARGUMENT...: rightly, with no warning.
is_named() {
	equals "$(instructions_in after_sized "$@" 2>err)" 8 && equals "$(cat err)" ""
}

# is_refused TEXT ARGUMENT...
is_refused() {
	reason=$1 && shift
	fails_with 0 "$reason" "$CORETAP" report "$@" && lacks out after_sized && lacks out " stale "
}

the_fingerprint_is_that_of_the_manual() {
	aarch64-linux-gnu-objcopy -O binary -j .text right/bin/tiny text &&
		address=$(aarch64-linux-gnu-objdump -h right/bin/tiny | awk '$2 == ".text" { print $4 }') &&
		equals "$(jq -c '.images[0][3:] // empty' right.ctap)" "$(python3 -Sc "import zlib
code = open('text', 'rb').read()
print('[\"\",\"%#x\"]' % (len(code) << 32 | zlib.crc32(code, 0x$address)))")" &&
		equals "$(report_field '.images[0].build_id' right.ctap)" null
}

a_stale_file_is_refused_in_both_forms_of_recording() {
	"$CORETAP" replay right.data --sysroot right.board --compact -o compact.ctap >/dev/null || return
	for recording in right.ctap compact.ctap; do
		is_named "$recording" --sysroot right &&
			is_refused "stale/bin/tiny has other code than ran" "$recording" --sysroot stale || return
	done
	is_named right.ctap --sysroot stale --debug-dir right
}

so_is_one_that_differs_only_in_another_section_of_code() {
	for build in 1 2; do
		printf '.section fastcode, "ax"\nmov x0, #%s\n' "$build" >fast.s &&
			build_tiny "fast$build" -Wl,--build-id=none "$tiny_sources/names.s" fast.s || return
	done
	trace_tiny fast1 && record_tiny fast1 && is_named fast1.ctap --sysroot fast1 &&
		is_refused "has other code than ran" fast1.ctap --sysroot fast2
}

it_gives_no_lines_even_if_the_board_had_names() {
	"$CORETAP" replay right.data --sysroot right -o named.ctap >/dev/null &&
		fails_with 1 "has other code than ran" "$CORETAP" report named.ctap --sysroot stale --format lcov
}

an_older_recording_says_that_it_cannot_check() {
	jq -c 'del(.crc) | if .images then .images[0] |= .[:4] else . end' right.ctap >old.ctap &&
		fails_with 0 "right/bin/tiny is used unchecked" "$CORETAP" report old.ctap --sysroot right &&
		contains out after_sized
}

a_debug_link_is_checked_by_its_crc() {
	mkdir -p linked/bin/.debug && aarch64-linux-gnu-objcopy --only-keep-debug right/bin/tiny tiny.debug &&
		strip_tiny right linked --add-gnu-debuglink=tiny.debug &&
		aarch64-linux-gnu-objcopy --only-keep-debug stale/bin/tiny linked/bin/tiny.debug &&
		is_refused "linked/bin/tiny.debug: its checksum differs" right.data --sysroot linked &&
		is_refused "linked/bin/tiny.debug fails the debug link's CRC" right.ctap --sysroot linked &&
		mv tiny.debug linked/bin/.debug && is_named right.data --sysroot linked &&
		is_named right.ctap --sysroot linked
}

yoctos_debug_tree_is_enough_by_itself() {
	mkdir -p dbg/bin/.debug && cp id/bin/tiny dbg/bin/.debug && is_named id.ctap --sysroot dbg
}

a_deleted_file_is_found_only_if_it_can_be_checked() {
	for build in id right; do
		qemu-aarch64 -d in_asm,exec,nochain -D log "$build/bin/tiny" &&
			"$TEST_TOOLS/tracegen" --output "$build.gone" --path "/bin/tiny (deleted)" \
				"$build/bin/tiny" log 2>/dev/null || return
	done
	is_named id.gone --sysroot id && fails_with 1 "not found" "$CORETAP" report right.gone --sysroot right
}

debuginfod_is_asked_only_when_it_is_set_up() {
	mkdir -p "served/buildid/$id" && cp id/bin/tiny "served/buildid/$id/debuginfo" &&
		cp id.board/bin/tiny "served/buildid/$id/executable" || return
	python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server 2>requests &
	server=$!
	trap 'kill $server' EXIT
	eventually grep -q port server && is_refused "is stripped too" id.ctap --sysroot id.board &&
		equals "$(cat requests)" "" || return
	DEBUGINFOD_URLS=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\).*/\1/p' server)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH="$scratch/cache" no_proxy=127.0.0.1
	is_named id.ctap && is_named id.data && contains requests /executable
}

a_file_that_was_not_copied_to_its_end_is_called_so() {
	mkdir -p short/bin && head -c -100 id/bin/tiny >short/bin/tiny &&
		is_refused "short/bin/tiny is cut short" id.ctap --sysroot short
}

check the_fingerprint_is_that_of_the_manual
check a_stale_file_is_refused_in_both_forms_of_recording
check so_is_one_that_differs_only_in_another_section_of_code
check it_gives_no_lines_even_if_the_board_had_names
check an_older_recording_says_that_it_cannot_check
check a_file_that_was_not_copied_to_its_end_is_called_so
check a_debug_link_is_checked_by_its_crc
check yoctos_debug_tree_is_enough_by_itself
check a_deleted_file_is_found_only_if_it_can_be_checked
if PATH=$PATH:/sbin ldconfig -p | grep -q libdebuginfod.so.1; then
	check debuginfod_is_asked_only_when_it_is_set_up
else
	skip "debuginfod is asked only when it is set up" "libdebuginfod is not installed"
fi
finish
