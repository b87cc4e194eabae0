#!/bin/sh
# From a capture to profiles that llvm-profgen, AutoFDO, clang and BOLT accept.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"
PATH=/usr/lib/llvm-19/bin:$PATH
JOB_CC="clang --target=aarch64-linux-gnu -fdebug-info-for-profiling"
export GLOG_log_dir="$scratch" # AutoFDO would leave its logs in /tmp

# AutoFDO reads no DWARF 5. Code in a segment of its own moves the base that offsets count from.
build_job usual -gdwarf-4 -Wl,--emit-relocs && trace_job usual sort
build_job apart -gdwarf-4 -Wl,-z,separate-code && trace_job apart sort

# export_as FOLDER FORMAT
export_as() {
	"$CORETAP" report "$1/sort.data" --sysroot "$1/board" --format "$2" -o "$2"
}

# is_hot PROFILE: clang takes it, and puts the job's hottest function, alone, with the hot code.
is_hot() {
	equals "$(sed -n '1s/:[0-9]*:/:/p' "$1")" insert:199 &&
		$JOB_CC -O2 -g -Werror -ffunction-sections -fprofile-sample-use="$1" -S -o job.s "$job_source" &&
		contains job.s .text.hot.insert && lacks job.s .text.hot.checksum
}

llvm_profgen_makes_a_profile_that_clang_uses() {
	for build in usual apart; do
		export_as "$build" llvm &&
			llvm-profgen --binary="$build"/host/usr/bin/job --unsymbolized-profile=llvm \
				--format=text --output=profile && is_hot profile || return
	done
}

autofdo_makes_a_profile_that_clang_uses() {
	for build in usual apart; do
		set -- --binary="$build"/host/usr/bin/job --profiler=text --profile=autofdo
		export_as "$build" autofdo && create_llvm_prof "$@" --format=text --out=profile &&
			is_hot profile || return
	done
}

the_ranges_and_addresses_add_up_to_the_total() {
	total=$(jq .instructions usual/sort.truth)
	export_as usual autofdo && equals "$(perl -ne '
		$ranges += ((hex($2) - hex($1)) / 4 + 1) * $3 if /^(\w+)-(\w+):(\d+)$/;
		$addresses += $1 if /^\w+:(\d+)$/;
		END { print "$ranges $addresses" }' autofdo)" "$total $total"
}

lines_and_inlining_are_read_from_clangs_dwarf_5() {
	build_job recent -gdwarf-5 && trace_job recent checksum &&
		"$CORETAP" report recent/checksum.data --sysroot recent/host --view lines >out &&
		contains out "job.c:$(line_of mixes) in mix" &&
		contains out "inlined at $job_source:$(line_of "calls mix") in checksum"
}

bolt_has_both_ways_out_of_each_branch() {
	export_as usual bolt && perf2bolt usual/host/usr/bin/job -pa -p bolt -o fdata >out 2>&1 &&
		grep -E 'traces mismatching disassembled function contents: [0-9]+( \(0.0%\))?$' out &&
		grep -E '^1 sort\S* \w+ 1 insert\S* 0 0 199$' fdata &&
		equals "$(awk '$2 ~ /^fill/ && $5 ~ /^fill/ && $3 != $6 { print $8 }' fdata | sort -n |
			sed -n '1p;$p' | xargs)" "1 199"
}

check llvm_profgen_makes_a_profile_that_clang_uses
check autofdo_makes_a_profile_that_clang_uses
check the_ranges_and_addresses_add_up_to_the_total
check lines_and_inlining_are_read_from_clangs_dwarf_5
check bolt_has_both_ways_out_of_each_branch
finish
