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

failed=0
for name; do
	if "./fuzz_$name" "${length[@]}" -timeout=20 -max_len=12000 "corpus/$name" >"$name.log" 2>&1; then
		echo "ok - $name: $(tail -n 1 "$name.log")"
	else
		grep -v "^#[0-9]" "$name.log" | tail -n 40
		echo "not ok - $name; the input is in $PWD"
		failed=$((failed + 1))
	fi
done
echo "$(($# - failed)) passed, $failed failed"
[ "$failed" = 0 ]
