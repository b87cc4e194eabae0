#!/bin/sh
# Branch coverage against lcov, genhtml, objdump and, if it is new enough to read Cobertura, gcovr.
# shellcheck source=tests/host/branches.sh disable=SC2317
. "$(dirname "$0")/../host/branches.sh"
tiny_sources=$root/tests/host/tiny

lcov_merges_runs_as_coretap_does() {
	set -- --rc lcov_branch_coverage=1
	for run in short long; do
		"$CORETAP" report "$run.ctap" --sysroot host --format lcov --mark "$run test" -o "$run.info" || return
	done
	lcov -q "$@" -a short.info -a long.info -o merged 2>err && equals "$(cat err)" "" &&
		genhtml "$@" --show-details merged -o pages >out && contains out "(7 of 16 branches)" &&
		"$CORETAP" report short.ctap long.ctap --sysroot host --format lcov | grep -x BRH:7
}

# lcov 2 checks that functions, lines and branches agree. LCOV2 names the folder of its programs.
lcov_takes_and_merges_optimised_code() {
	aarch64-linux-gnu-gcc -O3 -g -w -static -nostdlib -o host/usr/bin/copies "$tiny_sources/copies.c" \
		"$tiny_sources/start.s" || return
	for argument in '' one; do
		qemu-aarch64 -d in_asm,exec,nochain -D log host/usr/bin/copies ${argument:+"$argument"} &&
			"$TEST_TOOLS/tracegen" --output copies.data host/usr/bin/copies log 2>/dev/null &&
			"$CORETAP" report copies.data --sysroot host --format lcov -o "copies$argument.info" || return
	done
	"$1lcov" -q "$2" -a copies.info -a copiesone.info -a short.info -o merged &&
		grep -E '^(FNDA:|FNA:[0-9]+,)19,cloned$' merged && "$1genhtml" -q "$2" merged -o pages
}

cobertura_is_well_formed_and_its_lines_add_up() {
	"$CORETAP" report short.ctap long.ctap --sysroot host --format cobertura --source-dir "$root" -o coverage.xml &&
		python3 -c '
import re, xml.etree.ElementTree as tree
ways = [re.findall(r"\d+", line.get("condition-coverage", "0 0 0")) for line in tree.parse("coverage.xml").iter("line")]
assert [sum(int(way[n]) for way in ways) for n in (1, 2)] == [7, 16]'
}

gcovr_reads_cobertura() {
	gcovr --root "$root" --cobertura-add-tracefile coverage.xml --print-summary >out &&
		contains out "branches: 43.8% (7 out of 16)"
}

# agrees_with_objdump TARGET FLAG...: on every conditional branch in a static program and its libc.
agrees_with_objdump() {
	target=$1 && shift
	conditions='(eq|ne|cs|cc|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)(\.[nw])?'
	"$target-gcc" -O2 -static -Wl,--build-id=none "$@" -o host/program "$job_source" &&
		jq -c 'if .images then .images[0][2:4] = ["/program", ""] else . end' short.ctap >other.ctap &&
		report_field '.functions[].branches[] | select(.state == "never_reached").address[2:]' other.ctap \
			--view coverage --sysroot host | sort >ours &&
		"$target-objdump" -d --no-show-raw-insn host/program | tr '\t' ' ' |
		grep -E ": +((b\.?|bl|bx|blx|tb[bh])$conditions |[ct]bn?z |(pop|ldm[a-z]*)$conditions .*pc\}|(ldr|add|mov|sub)$conditions pc,)" |
			sed 's/^ *//; s/:.*//' | sort >theirs && test "$(wc -l <theirs)" -gt 5000 && diff ours theirs
}

a64_branches_are_those_of_objdump() {
	agrees_with_objdump aarch64-linux-gnu
}

a32_and_thumb_branches_are_those_of_objdump() {
	agrees_with_objdump arm-linux-gnueabihf -marm
}

# The recording is written by hand, as the generator follows only A64 programs.
thumb_code_has_its_true_addresses_with_or_without_symbols() {
	printf '%s\n' ".syntax unified; .thumb; .globl _start; .type _start, %function; _start:" \
		"cmp r0, #1; add.w r1, r1, #256; it eq; bxeq lr; bx lr; .size _start, . - _start" >thumb.s &&
		arm-linux-gnueabihf-gcc -static -nostdlib -Wl,--build-id=none,-Ttext=0x20000 -o host/program thumb.s &&
		jq -c -n '{type: "hello", protocol: 1}, ({images: [[1, 0, "/program", ""]]},
			{functions: [[2, 1, 17, "0x20000", "0x2000c", "_start"]]}, {owners: [[1, 0, 17, "program"]]},
			{blocks: [[2, 0, 10, 4, 2, 6, 0, 4, 3], [2, 10, 2, 1, 2, 6, 0, 1, 1]]} |
			{type: "detail", window: 1} + .), {type: "window", number: 1, instructions: 17, detail_lines: 4},
			{type: "end", windows: 1, instructions: 17}' >thumb.ctap || return
	for _ in symbols stripped; do
		"$CORETAP" annotate thumb.ctap --sysroot host | tr -s ' ' >out && contains out " 4 20002 add.w" &&
			contains out " 4 75.0% 20008 bxeq" && contains out " 1 2000a bx lr" &&
			"$CORETAP" report thumb.ctap --sysroot host --format callgrind | awk '/^0x/ { print $1, $3 }' >out &&
			equals "$(xargs <out)" "0x20000 4 0x20002 4 0x20006 4 0x20008 4 0x2000a 1" &&
			arm-linux-gnueabihf-strip host/program || return
	done
}

labels_in_32_bit_code_are_functions_unless_they_are_run_into() {
	printf '%s\n' ".syntax unified; .thumb; .globl _start; _start: movs r0, #3; loop: subs r0, #1; bne loop" \
		"bl helper; ldr r0, =0x12345678; bx lr; .ltorg; helper: cbz r0, done; bx lr; done: bx lr" \
		".arm; .align 2; wide: mov r0, #1; again: subs r0, #1; bne again; bx lr" >labels.s &&
		arm-linux-gnueabihf-gcc -static -nostdlib -Wl,--build-id=none,-Ttext=0x20000 -o host/program labels.s &&
		equals "$(report_field '[.functions[].function] | sort | join(" ")' thumb.ctap --view coverage \
			--sysroot host)" "_start helper wide"
}

check lcov_merges_runs_as_coretap_does
check "lcov takes and merges optimised code" lcov_takes_and_merges_optimised_code '' --rc=lcov_branch_coverage=1
if [ -n "${LCOV2:-}" ]; then
	check "so does lcov 2" lcov_takes_and_merges_optimised_code "$LCOV2/" --branch-coverage
else
	skip "so does lcov 2" "Debian 12 has none; set LCOV2"
fi
check cobertura_is_well_formed_and_its_lines_add_up
if gcovr --help 2>/dev/null | grep -q cobertura-add-tracefile; then
	check gcovr_reads_cobertura
else
	skip "gcovr reads cobertura" "it needs a gcovr with --cobertura-add-tracefile"
fi
check a64_branches_are_those_of_objdump
check a32_and_thumb_branches_are_those_of_objdump
check thumb_code_has_its_true_addresses_with_or_without_symbols
check labels_in_32_bit_code_are_functions_unless_they_are_run_into
finish
