#!/bin/sh
# The demo works, and its capture belongs to its binary.
# shellcheck source=tests/support/tap.sh disable=SC2317
. "$(dirname "$0")/../support/tap.sh"

the_demo_shows_the_hot_list_through_a_socket() {
	"$root/tests/demo/run.sh" >out &&
		contains out "simulated trace" &&
		contains out checksum &&
		contains out partition
}

the_demo_capture_decodes_without_a_warning() {
	"$CORETAP" report "$root/tests/demo/demo.data" --sysroot "$root/tests/demo/sysroot" >out 2>err &&
		contains out fibonacci &&
		equals "$(cat err)" ""
}

check the_demo_shows_the_hot_list_through_a_socket
check the_demo_capture_decodes_without_a_warning
finish
