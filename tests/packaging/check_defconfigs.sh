#!/bin/sh
# Each defconfig builds, holds what it should and no more, and works.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

demo="$root/tests/demo"
board_libraries="libelf libopencsd_c_api libuv libz"

# has_commands FOLDER NAMES
has_commands() {
	equals "$("$1/coretap" --help | sed -n '/not in this build/d; s/^  \([a-z]*\)  .*/\1/p' | xargs)" "$2"
}

# link_as FOLDER ARGUMENT...: builds among the objects that all configurations share, and leaves
# the program and the commands that made it in FOLDER.
link_as() {
	folder=$1
	shift
	mkdir "$folder" && build objects "$@" >"$folder/commands" && cp objects/coretap "$folder"
}

# link_defconfig NAME
link_defconfig() {
	build objects "$1_defconfig" && link_as "$1"
}

# has_object FOLDER SOURCE: the object is in the command that linked the program.
has_object() {
	grep -F -- "-o $scratch/objects/coretap " "$1/commands" | grep -qF "/objects/${2%.c}.o"
}

board_has_the_agent_and_reads_captures() {
	link_defconfig board &&
		has_commands board "probe run replay report samples mark trigger" &&
		equals "$(libraries board/coretap)" "$board_libraries" &&
		passes_ptest "$scratch/board" 6 &&
		refuses CONFIG_HOST_TOOLS board/coretap top default &&
		refuses CONFIG_HOST_TOOLS board/coretap report "$demo/demo.data" --format pprof
}

tiny_has_only_the_perf_source() {
	link_defconfig tiny &&
		has_commands tiny "probe run mark" &&
		equals "$(libraries tiny/coretap)" "$board_libraries" &&
		passes_ptest "$scratch/tiny" 2 &&
		has_object tiny ports/linux/perf/perf_mode.c && ! has_object tiny ports/linux/sysfs/sysfs_mode.c &&
		refuses CONFIG_CAPTURE_FILES tiny/coretap report "$demo/demo.data" &&
		refuses CONFIG_SAMPLES tiny/coretap samples "$demo/demo.data" &&
		refuses CONFIG_TIMING tiny/coretap trigger "unix:$scratch/socket" &&
		refuses CONFIG_TIMING tiny/coretap run --trigger crash -- true
}

# on_demo FOLDER COMMAND OPTION...
on_demo() {
	program=$1/coretap command=$2
	shift 2
	"$program" "$command" "$demo/demo.data" --sysroot "$demo/sysroot" "$@"
}

a_released_configuration_builds_without_timing_and_the_compact_form() {
	on_demo board report --format json --view all >with.json &&
		cp "$root/tests/release/0.1.0/board.config" objects/.config && link_as released &&
		on_demo released report --format json --view all >without.json &&
		equals "$(jq -c 'del(.away)' without.json)" "$(jq -c 'del(.away)' with.json)" &&
		refuses "--latency is not in this build; enable CONFIG_TIMING" on_demo released report --latency main &&
		refuses CONFIG_TIMING on_demo released report --incident 1 &&
		refuses CONFIG_TIMING on_demo released replay --max-incidents 3 &&
		refuses CONFIG_COMPACT on_demo released replay --compact -o refused.ctap && [ ! -e refused.ctap ] &&
		a_client_that_asks_for_the_compact_form_gets_the_plain_one
}

a_client_that_asks_for_the_compact_form_gets_the_plain_one() {
	timeout 60 released/coretap replay "$demo/demo.data" --sysroot "$demo/sysroot" \
		--listen "unix:$scratch/agent" --wait >/dev/null &
	timeout 30 sh -c 'until [ -S agent ]; do sleep 0.1; done' &&
		timeout 60 "$CORETAP" record "unix:$scratch/agent" --compact -o got.ctap && wait $! &&
		"$CORETAP" report got.ctap | grep fibonacci
}

host_has_everything_but_live_trace() {
	link_defconfig host &&
		has_commands host "replay report annotate samples mark trigger top record expand diff serve" &&
		passes_ptest "$scratch/host" 5 &&
		CORETAP=$scratch/host/coretap "$demo/run.sh" >out && contains out fibonacci &&
		refuses CONFIG_SOURCE_PERF host/coretap run
}

# Between them, this and the defconfigs turn every switch off.
options_on_the_command_line_select_code_and_defaults() {
	build objects defconfig &&
		link_as other CONFIG_SOURCE_PERF=n CONFIG_FAST_ENGINE=n CONFIG_SAMPLES=n CONFIG_ZSTD=n \
			CONFIG_PERF_DATA_ONLY=y CONFIG_ADDRESS="unix:$scratch/socket" &&
		refuses CONFIG_PERF_DATA_ONLY other/coretap report "$root/Kconfig" &&
		has_commands other "probe run replay report annotate mark trigger top record expand diff serve" &&
		passes_ptest "$scratch/other" 5 &&
		has_object other decode/fast/absent.c &&
		! has_object other decode/fast/fast.c && ! has_object other ports/linux/perf/perf_mode.c &&
		refuses "$scratch/socket" other/coretap mark default label
}

# CONFIG_SMALL changes every object, so the configurations that have it come first.
check board_has_the_agent_and_reads_captures
check a_released_configuration_builds_without_timing_and_the_compact_form
check tiny_has_only_the_perf_source
check host_has_everything_but_live_trace
check options_on_the_command_line_select_code_and_defaults
finish
