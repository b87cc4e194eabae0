#!/bin/sh
# Where names come from when a file has no ordinary symbols, and which of several is shown.
# shellcheck source=tests/host/tiny.sh disable=SC2317
. "$(dirname "$0")/tiny.sh"

build_tiny plain "$tiny_sources/names.s" && trace_tiny plain && record_tiny plain
expected='_start after_sized called find main put release untyped'

aliases_and_labels_give_a_programmers_names() {
	equals "$(names plain.data --sysroot plain)" "$expected" &&
		equals "$(names plain.ctap --sysroot plain)" "$expected" &&
		equals "$(instructions_in after_sized plain.data --sysroot plain)" 8
}

mini_debug_info_names_a_capture_and_a_recording() {
	aarch64-linux-gnu-objcopy --only-keep-debug plain/bin/tiny inner && xz -0 inner &&
		strip_tiny plain mini --add-section .gnu_debugdata=inner.xz &&
		equals "$(names plain.data --sysroot mini)" "$expected" &&
		equals "$(instructions_in after_sized plain.ctap --sysroot mini)" 8 &&
		truncate -s 99 inner.xz && strip_tiny plain cut --add-section .gnu_debugdata=inner.xz &&
		fails_with 0 "gnu_debugdata: it is damaged" "$CORETAP" report plain.data --sysroot cut
}

# Another linker than Go's puts the table among the other constants.
each_form_of_gos_table_names_a_stripped_program() {
	for form in '2 0 .gopclntab' '16 0xfffffffa .data.rel.ro.gopclntab' '20 0xfffffff1 .data.rel.ro'; do
		# shellcheck disable=SC2086 # three words
		set -- $form
		build_tiny go "-DGO=$1" "-DMAGIC=$2" "-DSECTION=$3" "$tiny_sources/go_table.S" && trace_tiny go &&
			strip_tiny go go.board && "$CORETAP" report go.data --sysroot go.board --format folded >out &&
			contains out ";main.main 3" && contains out ";main.main;main.(*T).second 2" || return
	done
}

the_user_is_told_where_names_would_come_from() {
	fails_with 0 "give --sysroot DIR" "$CORETAP" report plain.ctap &&
		fails_with 0 "plain.board/bin/tiny is stripped too" "$CORETAP" report plain.ctap --sysroot plain.board &&
		fails_with 0 "not found at plain/bin/bin/tiny" "$CORETAP" report plain.ctap --sysroot plain/bin
}

a_recording_has_its_agents_version_of_opencsd() {
	jq -c 'del(.crc) | if .type == "hello" then .opencsd = "9.8.7" else . end' plain.ctap >newer.ctap &&
		equals "$(report_field .opencsd newer.ctap)" 9.8.7
}

a_symbols_version_is_no_part_of_its_name() {
	echo '__attribute__((symver("_Z4workv@@V2"))) void _Z9work_two_v(void) {}
		int main(void) { _Z9work_two_v(); return 0; }' >versioned.c &&
		build_tiny versioned versioned.c && trace_tiny versioned && record_tiny versioned &&
		aarch64-linux-gnu-nm versioned/bin/tiny >symbols && contains symbols @@V2 || return
	for run in versioned.data versioned.ctap; do
		equals "$(names "$run" --sysroot versioned)" '_start main work()' || return
	done
}

# As glibc's llseek is beside lseek. Stripped, only .gnu.version tells them apart.
# Only a library exports old versions, and only a program stays where it was linked.
a_name_that_is_kept_for_old_programs_is_not_chosen() {
	echo '__attribute__((symver("llseek@V1"))) void body(void) {}
		void lseek(void) __attribute__((weak, alias("body")));
		int main(void) { lseek(); return 0; }' >old.c &&
		echo 'V1 { global: llseek; }; V2 { global: lseek; main; local: *; };' >versions &&
		build_tiny old old.c -shared -Wl,-e,_start,-Ttext-segment=0x400000,-Bsymbolic,--version-script=versions &&
		aarch64-linux-gnu-elfedit --output-type exec old/bin/tiny && trace_tiny old &&
		strip_tiny old old.board && names old.data --sysroot old.board >out &&
		contains out ' lseek'
}

check aliases_and_labels_give_a_programmers_names
check mini_debug_info_names_a_capture_and_a_recording
check each_form_of_gos_table_names_a_stripped_program
check the_user_is_told_where_names_would_come_from
check a_recording_has_its_agents_version_of_opencsd
check a_symbols_version_is_no_part_of_its_name
check a_name_that_is_kept_for_old_programs_is_not_chosen
finish
