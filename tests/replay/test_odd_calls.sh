#!/bin/sh
# Call paths through calls that are none, stubs, and switches of stacks, with and without symbols.
# shellcheck source=tests/support/tap.sh disable=SC2317
. "$(dirname "$0")/../support/tap.sh"
needs aarch64-linux-gnu-gcc qemu-aarch64 jq

# Every call of `leaf`, and the calls of the functions that a false frame would add to.
cat >expected <<-EOF
	_start;run;arrays;leaf 3
	_start;run;borrow;leaf 1
	_start;run;fibres;leaf 5
	_start;run;leaf 1
	_start;run;nest 1
	_start;run;nest;leaf 1
	_start;run;nest;nest 1
	_start;run;nest;nest;leaf 1
	_start;run;nest;nest;nest 1
	_start;run;nest;nest;nest;leaf 1
	_start;run;pieces 1
	_start;run;pieces;leaf 2
	_start;run;tasks;leaf 7
	_start;run;through_stub;leaf 1
	left;leaf 5
	park;schedule 14
	right;leaf 10
	task;leaf 7
EOF

# Makes perf.data, and the sysroot board, from the program in the sysroot host.
trace_job() {
	aarch64-linux-gnu-strip -o board/usr/bin/job host/usr/bin/job &&
		qemu-aarch64 -d in_asm,exec,nochain -D log host/usr/bin/job &&
		"$TEST_TOOLS/tracegen" --return-stack host/usr/bin/job log
}

# trace FLAG...
trace() {
	mkdir -p host/usr/bin board/usr/bin &&
		aarch64-linux-gnu-gcc -static -nostdlib -Wl,--build-id,--eh-frame-hdr "$@" -o host/usr/bin/job \
			"$root/tests/replay/odd_calls.c" && trace_job
}

# has_the_calls ARGUMENT...
has_the_calls() {
	"$CORETAP" report --sysroot host --view calls --format json --top 0 "$@" >report.json &&
		jq -r '.calls[] | select(.function // "" | test("^(leaf|nest|pieces|schedule)$")) |
			"\(.stack | join(";")) \(.calls)"' report.json | LC_ALL=C sort | diff expected - &&
		equals "$(jq -c '[.complete, ([.calls[].stack[0]] | index("[unknown]"))]' report.json)" '[true,null]'
}

# paths_are_right FLAG...
paths_are_right() {
	trace "$@" && has_the_calls perf.data && has_the_calls perf.data --engine opencsd &&
		"$CORETAP" replay perf.data --sysroot board -o run.ctap >/dev/null && has_the_calls run.ctap
}

# Without symbols, what follows the BR looks like another function.
a_function_that_the_board_took_for_two_is_listed_whole() {
	echo '.globl _start; .type _start, %function
		_start: adr x1, 1f; br x1
		1: stp x29, x30, [sp, -16]!; .rept 1000; add x2, x2, 1; .endr; mov x0, 0; mov x8, 94; svc 0
		.size _start, . - _start' >two.s &&
		aarch64-linux-gnu-gcc -static -nostdlib -o host/usr/bin/job two.s && trace_job &&
		"$CORETAP" replay perf.data --sysroot board -o run.ctap >/dev/null &&
		"$CORETAP" report run.ctap --format json | jq -e '.functions | length == 2' &&
		"$CORETAP" annotate run.ctap --sysroot host --function _start --all >listing &&
		equals "$(grep -c '^ *1 .* [0-9a-f]\{6\}  ' listing)" 1006
}

# The constants share the code's segment, and would read as conditional branches.
the_last_function_ends_with_the_code() {
	echo '.globl _start; _start: mov x0, 0; cbnz x0, _start; mov x8, 94; svc 0
		.section .rodata; .rept 10; .word 0x54000000; .endr' >last.s &&
		aarch64-linux-gnu-gcc -static -nostdlib -o host/usr/bin/job last.s && trace_job &&
		"$CORETAP" replay perf.data --sysroot board -o run.ctap >/dev/null &&
		"$CORETAP" annotate run.ctap --sysroot host --function _start --all >listing &&
		equals "$(grep -c ' [0-9a-f]\{6\}  ' listing)" 4 &&
		"$CORETAP" report run.ctap --sysroot host --view coverage --format json >coverage.json &&
		equals "$(jq '[.functions[].branches[]] | length' coverage.json)" 1
}

# The C library reaches strlen through a stub of four instructions, which follows _init.
the_stubs_of_a_static_program_are_not_taken_for_its_init() {
	echo '#include <string.h>
		int main(int count, char **words) {
			for (count = 0; count < 1000; count++) if (!strlen(*words)) return 1;
		}' | aarch64-linux-gnu-gcc -static -fno-builtin -x c -o host/usr/bin/job - && trace_job &&
		"$CORETAP" report perf.data --sysroot host --format json --top 0 >report.json &&
		equals "$(jq -r '.functions[] | select(.instructions >= 4000) | .name' report.json |
			grep -Fx -e _init -e '[plt]')" '[plt]'
}

check "hardened calls have stubs in their functions" paths_are_right -O2 -mharden-sls=blr
check "hardened calls share their stubs" paths_are_right -Os -mharden-sls=all
check "no frame pointers or unwind tables" paths_are_right -O1 -mharden-sls=blr -fomit-frame-pointer \
	-fno-unwind-tables -fno-asynchronous-unwind-tables
check "a function that the board took for two is listed whole" a_function_that_the_board_took_for_two_is_listed_whole
check the_last_function_ends_with_the_code
check "the stubs of a static program are not taken for its _init" the_stubs_of_a_static_program_are_not_taken_for_its_init
finish
