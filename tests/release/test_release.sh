#!/bin/sh
# Files from each release, in the folder of its version, open unchanged.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"
old=$root/tests/release/0.1.0

a_recording_gives_every_field_that_the_release_gave() {
	"$CORETAP" report "$old/demo.ctap" --format json --view all --top 12 >new.json 2>err &&
		equals "$(cat err)" "" && jq -e --slurpfile old "$old/demo.json" '. as $new |
			$new.complete and ($old[0] | del(.opencsd) |
				[paths(type != "object" and type != "array") as $at |
					getpath($at) == ($new | getpath($at))] | length > 500 and all)' new.json
}

a_recording_gives_the_same_call_paths() {
	"$CORETAP" report "$old/demo.ctap" --format folded | cmp - "$old/demo.folded"
}

a_recording_compares_exactly_with_a_new_one() {
	"$CORETAP" replay "$demo_capture" --sysroot "$demo_sysroot" -o new.ctap &&
		"$CORETAP" diff "$old/demo.ctap" new.ctap --exact --fail-over 0 >out &&
		contains out "No function changed"
}

a_configuration_file_means_what_it_meant() {
	"$CORETAP" replay "$demo_capture" --sysroot "$demo_sysroot" --config "$old/replay.conf" >out &&
		contains out "fast engine 0.0%" && equals "$(grep -c /usr/bin/demo out)" 3 &&
		equals "$(report_field .instructions configured.ctap)" "$(jq .instructions "$old/demo.json")"
}

# With no CoreSight under the root, a run that has taken its options ends with 1, and not with 2.
the_service_configuration_is_taken() {
	mkdir empty && fails_with 1 CoreSight "$CORETAP" run --config "$old/service.conf" --root empty
}

a_build_configuration_is_taken() {
	env -u MAKEFLAGS make -s -C "$root" O="$scratch/built" KCONFIG_CONFIG="$old/board.config" \
		"$scratch/built/config.h" &&
		sed -n 's/=y$/ 1/; s/=/ /; s/^CONFIG_/#define &/p' "$old/board.config" >wanted &&
		equals "$(grep -cxFf wanted built/config.h)" "$(wc -l <wanted)"
}

check a_recording_gives_every_field_that_the_release_gave
check a_recording_gives_the_same_call_paths
check a_recording_compares_exactly_with_a_new_one
check a_configuration_file_means_what_it_meant
check the_service_configuration_is_taken
check a_build_configuration_is_taken
finish
