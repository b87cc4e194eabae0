# shellcheck shell=sh
# What the tests of the host tools and of the exports' consumers share. It sources tap.sh.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
needs aarch64-linux-gnu-gcc qemu-aarch64 jq python3

job_source=$root/tests/host/job.c
demo_capture=$root/tests/demo/demo.data
demo_sysroot=$root/tests/demo/sysroot

# build_job FOLDER [FLAG...]: makes the sysroots FOLDER/host, with symbols, and FOLDER/board.
build_job() {
	folder=$1 && shift
	mkdir -p "$folder/host/usr/bin" "$folder/board/usr/bin" &&
		${JOB_CC:-aarch64-linux-gnu-gcc} -O1 -g -static -Wl,--build-id,--eh-frame-hdr "$@" \
			-o "$folder/host/usr/bin/job" "$job_source" &&
		aarch64-linux-gnu-strip -o "$folder/board/usr/bin/job" "$folder/host/usr/bin/job"
}

# trace_job FOLDER TEST [TRACEGEN_OPTION...]: makes FOLDER/TEST.data, and TEST.truth of what ran.
trace_job() {
	folder=$1 name=$2 && shift 2
	(cd "$folder/host" && env -i "$(command -v qemu-aarch64)" -seed 1 \
		-d in_asm,exec,nochain -D ../log usr/bin/job "$name") &&
		"$TEST_TOOLS/tracegen" --output "$folder/$name.data" --truth "$folder/$name.truth" "$@" \
			"$folder/host/usr/bin/job" "$folder/log" 2>/dev/null
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
	for _ in $(seq 300); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.05
	done
	echo "never true: $*"
	"$@"
}

# start_agent FOLDER [OPTION...]: an agent at unix:FOLDER/socket, fed through descriptor 3.
start_agent() {
	folder=$1 && shift
	rm -f "$folder/feed" && mkfifo "$folder/feed" &&
		(cd "$folder" && python3 "$root/tests/host/pipe_mode.py" sort.data checksum.data) || return
	"$CORETAP" replay "$folder/feed" --sysroot "$folder/board" --listen "unix:$folder/socket" \
		--duration 100 "$@" >/dev/null &
	agent=$!
	exec 3>"$folder/feed"
	cat "$folder/head" >&3 && eventually test -S "$folder/socket"
}

# run_test FOLDER TEST [LABEL]: marks it, then feeds its trace to the agent.
run_test() {
	"$CORETAP" mark "unix:$1/socket" "${3:-$2}" && cat "$1/$2.piece" >&3
}

stop_agent() {
	exec 3>&-
	wait "$agent"
}

has_hello() {
	cat "$1"* | grep -q hello
}

# record_story FOLDER [FLAG...]: builds the job, and records its two tests as FOLDER/run.ctap.
record_story() {
	build_job "$@" && trace_job "$1" sort && trace_job "$1" checksum && start_agent "$1" || return
	"$CORETAP" record "unix:$1/socket" -o "$1/run.ctap" 3>&- &
	recorder=$!
	eventually has_hello "$1/run.ctap" && run_test "$1" sort && run_test "$1" checksum &&
		stop_agent && wait "$recorder"
}

# record_demo FILE: a recording with several windows. It has no checksums, so it can be edited.
record_demo() {
	"$CORETAP" replay "$demo_capture" --sysroot "$demo_sysroot" -o one.ctap >/dev/null &&
		jq -c -s '.[0], (range(1; 4) as $n | .[1:-1][] |
			if .type == "window" then .number = $n else .window = $n end), .[-1] |
			del(.crc)' one.ctap >"$1"
}

# record_hostile FILE: the demo, with names that a terminal, a browser or a parser would act on.
record_hostile() {
	record_demo plain.ctap && jq -c 'walk(
		if . == "checksum" then "</script><img src=x onerror=document.title=\"pwned\">;a 12"
		elif . == "partition" then "(1) \u001b]0;pwned\u0007\nend_of_record\nfn=forged"
		elif . == "demo" then "\u001b[2J<b>" else . end) |
		if .type == "window" then .mark = "<!--<script>\u001b[31m" else . end' plain.ctap >"$1"
}

# report_field FILTER ARGUMENT...: what jq makes of the JSON report.
report_field() {
	filter=$1 && shift
	"$CORETAP" report --format json --top 0 "$@" | jq -c -r "$filter"
}

# instructions_in FUNCTION ARGUMENT...
instructions_in() {
	wanted=$1 && shift
	report_field "[.functions[] | select(.name == \"$wanted\").instructions] | add" "$@"
}

# line_of TEXT: its number in job.c.
line_of() {
	grep -nF "$1" "$job_source" | cut -d: -f1
}

# fails_with STATUS TEXT COMMAND...: leaves its output in out and err. TEXT may be empty.
fails_with() {
	status=$1 text=$2 && shift 2
	"$@" >out 2>err
	equals "$?" "$status" && { [ -z "$text" ] || contains err "$text"; }
}

# lacks FILE TEXT
lacks() {
	! grep -F -- "$2" "$1"
}
