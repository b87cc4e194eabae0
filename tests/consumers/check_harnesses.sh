#!/bin/sh
# Tests marked by each harness, and the gate's result in a JUnit reader.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"
build_job job && trace_job job sort && trace_job job checksum
harness=$root/ports/harness
PATH=$(dirname "$CORETAP"):$PATH
export CORETAP_ADDRESS="unix:$scratch/job/socket"

# Each test "runs" by feeding the agent its trace. The second then fails.
mkdir tests && for name in sort checksum; do
	printf '#!/bin/sh\ncat %s/job/%s.piece >%s/job/feed\n[ %s = sort ]\n' "$scratch" $name "$scratch" $name \
		>tests/$name && chmod +x tests/$name
done

# marks_are SORT CHECKSUM: stops the agent, after some work that belongs to no test.
marks_are() {
	cat job/sort.piece >&3 && stop_agent &&
		equals "$(report_field '[.marks[] | [.label, .instructions]]' run.ctap)" \
			"[[\"$1\",$(jq .instructions job/sort.truth)],[\"$2\",$(jq .instructions job/checksum.truth)]]"
}

# cases FILE: what junitparser finds, a line for each case.
cases() {
	/usr/bin/python3 -c '
import sys
from junitparser import JUnitXml
for suite in JUnitXml.fromfile(sys.argv[1]):
    for case in suite:
        print(case.name, *((type(result).__name__, result.text) for result in case.result))' "$1"
}

pytest_marks_the_body_of_each_test() {
	printf '%s\n' 'import pytest, subprocess' '@pytest.mark.parametrize("name", ["sort", "checksum"])' \
		'def test_job(name): subprocess.run("tests/" + name, check=True)' \
		'@pytest.mark.parametrize("text", ["x" * 300 + "a", "x" * 300 + "b"])' \
		'def test_long(text): pass' >test_job.py &&
		export PYTHONPATH="$harness" && set -- /usr/bin/python3 -m pytest -p pytest_coretap test_job.py &&
		start_agent job -o run.ctap && fails_with 1 "" "$@" -k "not long" && contains out "1 failed, 1 passed" &&
		marks_are "test_job.py::test_job[sort]" "test_job.py::test_job[checksum]" &&
		start_agent job -o run.ctap && "$@" -k "long or sort" && stop_agent &&
		equals "$(report_field '.marks | length' run.ctap)" 3 &&
		"$@" -k long >out && contains out "was not marked"
}

ctest_marks_each_test() {
	printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(job NONE)' 'enable_testing()' \
		"include($harness/coretap.cmake)" "coretap_add_test(sorting $scratch/tests/sort)" \
		"coretap_add_test(summing $scratch/tests/checksum)" >CMakeLists.txt &&
		cmake -B built -DCORETAP_ADDRESS="$CORETAP_ADDRESS" . && start_agent job -o run.ctap &&
		! ctest --test-dir built -j2 >out && contains out "1 tests failed out of 2" &&
		marks_are sorting summing
}

the_ptest_example_marks_each_test() {
	start_agent job -o run.ctap && fails_with 1 "" "$harness/run-ptest" &&
		equals "$(xargs <out)" "FAIL: checksum PASS: sort" && marks_are sort checksum
}

# LAVA joins the steps into one script. Its own lava-test-case comes from the dispatcher's package.
the_lava_example_marks_each_test() {
	apt-get -qq download lava-dispatcher && dpkg -x lava-dispatcher*.deb lava &&
		helpers=$(dirname "$(find "$scratch/lava" -name lava-test-case -type f)") && chmod +x "$helpers"/* &&
		/usr/bin/python3 -c 'import sys, yaml; print(*yaml.safe_load(sys.stdin)["run"]["steps"], sep="\n")' \
			<"$harness/lava.yaml" >steps && start_agent job -o run.ctap &&
		PATH=$helpers:$PATH TESTS=./tests sh steps >out &&
		contains out "TEST_CASE_ID=sort RESULT=pass" && contains out "TEST_CASE_ID=checksum RESULT=fail" &&
		marks_are sort checksum
}

junit_fails_the_slower_test_and_names_its_path() {
	record_story base && record_story new -DROUNDS=20 || return
	for build in base new; do
		id=$(report_field '.images[0].build_id' "$build"/run.ctap)
		install -D "$build"/host/usr/bin/job "symbols/.build-id/${id%"${id#??}"}/${id#??}.debug"
	done
	set -- "$CORETAP" diff base/run.ctap --debug-dir symbols --exact --format junit
	fails_with 3 checksum "$@" new/run.ctap --fail-over 40 && ! /usr/bin/python3 -m junitparser verify out &&
		cases out >seen && grep "^checksum ('Failure.*main > checksum" seen && grep -x sort seen &&
		"$@" new/run.ctap --fail-over 100 >out && /usr/bin/python3 -m junitparser verify out &&
		sed '$d' new/run.ctap >cut.ctap && fails_with 4 "cut off" "$@" cut.ctap &&
		cases out | grep "^whole run ('Error"
}

junit_shows_a_missing_test_and_survives_any_name() {
	record_hostile hostile.ctap && "$CORETAP" diff base/run.ctap hostile.ctap --format junit >out &&
		cases out >seen && grep "^sort ('Skipped" seen && contains out "missing from the new run" &&
		contains seen "<!--<script>?[31m"
}

check pytest_marks_the_body_of_each_test
check ctest_marks_each_test
check the_ptest_example_marks_each_test
check the_lava_example_marks_each_test
check junit_fails_the_slower_test_and_names_its_path
check junit_shows_a_missing_test_and_survives_any_name
finish
