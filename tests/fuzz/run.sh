#!/bin/bash
# Runs each fuzzer from its seeds, and prints TAP. FUZZ_SECONDS makes it a long run that keeps its
# corpus; otherwise it is a fixed number of inputs from a fixed seed.
#
#   run.sh FOLDER [NAME...]
set -u
here=$(cd "$(dirname "$0")" && pwd)
cd "$1" || exit 1
shift
[ $# != 0 ] || set -- capture commands config engines frames recording snapshot
length=(-max_total_time="${FUZZ_SECONDS:-}")
[ -n "${FUZZ_SECONDS:-}" ] || { length=(-runs=3000 -seed=1) && rm -rf corpus; }
./make_seeds corpus
mkdir -p corpus/recording
cp "$here"/../stream/*.ctap corpus/recording

fuzz() {
	if "./fuzz_$1" "${length[@]}" -timeout=20 -max_len=12000 "corpus/$1" >"$1.log" 2>&1; then
		echo "ok - $1: $(tail -n 1 "$1.log")"
	else
		grep -v "^#[0-9]" "$1.log" | tail -n 40
		echo "not ok - $1; the input is in $PWD"
	fi
}

# One at a time for each core.
for name; do
	[ "$(jobs -r | wc -l)" -lt "$(nproc)" ] || wait -n
	fuzz "$name" >"$name.tap" &
done
wait
cat "${@/%/.tap}"
passed=$(cat "${@/%/.tap}" | grep -c '^ok - ')
echo "$passed passed, $(($# - passed)) failed"
[ "$passed" = $# ]
