#!/bin/sh
# Lines and functions of optimised code, from each form of DWARF. tiny/copies.c states the counts.
# shellcheck source=tests/host/tiny.sh disable=SC2317
. "$(dirname "$0")/tiny.sh"

# The code is at a low address, as a position-independent program's is, so dropped lines reach it.
low='-Wl,--gc-sections,--build-id,-Ttext=0x1000'
flags='-O3 -g -fno-ipa-icf -ffunction-sections -w'
# shellcheck disable=SC2086 # several flags
aarch64-linux-gnu-gcc $flags -c "$tiny_sources/copies.c" && build_tiny usual $low copies.o && trace_tiny usual

# cover SYSROOT [CAPTURE]: writes out and err.
cover() {
	"$CORETAP" report "${2:-usual.data}" --sysroot "$1" --format lcov >out 2>err
}

calls() {
	sed -n '/_start$/d; s/^FNDA:\(.*\),\(.*\)/\2=\1/p' out | LC_ALL=C sort | xargs
}

# runs FILE TEXT: the count of the line that has the text.
runs() {
	sed -n "\,^SF:$tiny_sources/$1\$,,/^end/s/^DA:$(grep -nF "$2" "$tiny_sources/$1" | cut -d: -f1),//p" out
}

is_right() {
	equals "$(calls)" "cloned=9 main=1 never_called=0 only_inlined=1 partly_inlined=8 starts_with_a_loop=1 \
twin_that_does_not=0 twin_that_runs=1" && equals "$(cat err)" "" &&
		equals "$(runs copies.c "in each clone") $(runs copies.c "in each copy") $(runs shared.h stirs)" "9 8 7" &&
		equals "$(runs copies.c "sink = 1")$(runs copies.c "sink = 2")$(runs copies.c "sink = 3")" ""
}

copies_add_up_and_dropped_code_is_absent() {
	aarch64-linux-gnu-nm usual/bin/tiny >symbols && contains symbols cloned.constprop &&
		lacks symbols dropped && cover usual && is_right &&
		equals "$(report_field '[.lines[].frames[] | select(.line < 17 and (.file | endswith(".c")))]' \
			usual.data --sysroot usual --view lines)" "[]"
}

compressed_sections_are_read() {
	for kind in zstd zlib-gnu; do
		mkdir -p "$kind/bin" &&
			aarch64-linux-gnu-objcopy "--compress-debug-sections=$kind" usual/bin/tiny "$kind/bin/tiny" &&
			cover "$kind" && is_right || return
	done
}

the_file_that_dwz_made_is_found_or_named() {
	mkdir -p dwz/bin dwz/usr/lib/debug/.dwz && cp usual/bin/tiny dwz/bin && cp usual/bin/tiny other &&
		dwz -m dwz/usr/lib/debug/.dwz/tiny -M /usr/lib/debug/.dwz/tiny dwz/bin/tiny other &&
		cover dwz && is_right && rm -r dwz/usr && cover dwz && contains out FNDA:0,never_called &&
		contains err "needs /usr/lib/debug/.dwz/tiny, which dwz made"
}

split_dwarf_is_read_and_without_its_file_the_symbols_stand_in() {
	# shellcheck disable=SC2086 # several flags
	aarch64-linux-gnu-gcc $flags -gsplit-dwarf -c -o split.o "$tiny_sources/copies.c" &&
		build_tiny split $low split.o && trace_tiny split && cover split split.data && is_right &&
		rm split.dwo && cover split split.data && contains err "cannot find or read split.dwo" &&
		contains out FNDA:1,starts_with_a_loop && contains out FNDA:0,never_called
}

folded_functions_are_left_out_and_named() {
	build_tiny folded -fuse-ld=gold -Wl,--icf=all,--gc-sections copies.o && trace_tiny folded &&
		cover folded folded.data && contains err "2 functions of /bin/tiny are left out, as identical code" &&
		lacks out twin && contains out FNDA:9,cloned 
}

an_inline_function_of_two_files_counts_once_under_one_path() {
	mkdir a b && cp "$tiny_sources/shared.h" . &&
		echo '#include "../shared.h"
			volatile int sink; void b(); int main() { shared_tally(); b(); return 0; }' >a/a.cc &&
		echo '#include "./../b/../shared.h"
			void b() { shared_tally(); shared_tally(); }' >b/b.cc &&
		TINY_CC=aarch64-linux-gnu-g++ build_tiny two -O1 -g a/a.cc b/b.cc && trace_tiny two &&
		cover two two.data && equals "$(calls)" "_Z12shared_tallyv=3 _Z1bv=1 main=1" &&
		equals "$(grep 'SF:.*shared' out)" "SF:$(pwd -P)/shared.h"
}

a_function_gets_no_credit_for_an_implicit_one_on_its_line() {
	echo 'volatile int sink; int next() { return ++sink; }
		struct One { int value = next(); int never() { return value; } };
		int (One::*kept)() = &One::never;
		int main() { One one; return one.value - 1; }' >one.cc &&
		TINY_CC=aarch64-linux-gnu-g++ build_tiny one -O0 -g one.cc && trace_tiny one && cover one one.data &&
		equals "$(calls)" "_Z4nextv=1 _ZN3One5neverEv=0 _ZN3OneC2Ev=1 main=1"
}

one_source_that_is_built_twice_gets_no_record_beyond_its_functions() {
	printf '%s\n' '.global NAME; .type NAME, %function; NAME: nop' nop 'ret; .size NAME, . - NAME' >twice.S &&
		echo 'void second(void); int main(void) { second(); second(); return 0; }' >caller.c || return
	for name in first second; do aarch64-linux-gnu-gcc -g -DNAME="$name" -c twice.S -o "$name.o" || return; done
	build_tiny twice -g caller.c first.o second.o && trace_tiny twice && cover twice twice.data &&
		equals "$(calls)" "first=0 main=1 second=2"
}

check copies_add_up_and_dropped_code_is_absent
check compressed_sections_are_read
check the_file_that_dwz_made_is_found_or_named
check split_dwarf_is_read_and_without_its_file_the_symbols_stand_in
check folded_functions_are_left_out_and_named
check an_inline_function_of_two_files_counts_once_under_one_path
check a_function_gets_no_credit_for_an_implicit_one_on_its_line
check one_source_that_is_built_twice_gets_no_record_beyond_its_functions
finish
