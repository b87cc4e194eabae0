# shellcheck shell=dash
# For checks.sh. Nothing here depends on how fast the guest runs: checks wait for what they need.

DEVICES=/sys/bus/coresight/devices
RECEIVED=/sys/module/csmodel/parameters/received
PATIENCE=60 # seconds; reached only by a check that is going to fail
read -r pattern </test/pattern
count=0
build='' coretap='' # set by checks.sh

# Whatever a failed check has left running would make the next fail too.
clean_up() {
	local status=$? pid
	for pid in ${agent:-} ${worker:-}; do kill "$pid" 2>/dev/null && wait "$pid"; done
	[ "$status" = 0 ] || tail -n 12 ./*.txt | cut -c 1-600
	for cpu in 1 2; do set_online $cpu 1; done
	exit "$status"
}

# check FUNCTION [OPTION...]: runs it with set -e in an empty folder. Its agents get the options.
check() {
	local name status before after
	local function=$1
	shift
	options=$*
	name="$build: $(echo "$function" | tr _ " ")${options:+ ($options)}"
	case $name in *"$pattern"*) ;; *) return ;; esac
	count=$((count + 1))
	mkdir -m 777 /tmp/$count
	read -r before _ </proc/uptime
	(
		trap 'status=$?; set +e; (exit $status); clean_up' EXIT
		set -e
		cd /tmp/$count
		echo 0 >$RECEIVED
		$function
	) >/tmp/log 2>&1
	status=$?
	read -r after _ </proc/uptime
	if [ $status = 0 ]; then
		echo "ok - $name, $((${after%.*} - ${before%.*})) s"
	else
		echo "not ok - $name"
		sed 's/^/# /' /tmp/log
	fi
}

equals() {
	[ "$1" = "$2" ] && return
	echo "got '$1', not '$2'"
	return 1
}

contains() {
	grep -qF -- "$2" "$1" && return
	echo "'$2' is not in $1"
	return 1
}

eventually() {
	local start now
	read -r start _ </proc/uptime
	until "$@" >/dev/null 2>&1; do
		read -r now _ </proc/uptime
		[ $((${now%.*} - ${start%.*})) -lt $PATIENCE ] || {
			"$@"
			return
		}
		usleep 50000
	done
}

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# shellcheck disable=SC2086 # the options are words
coretap_run() {
	exec "$coretap" run --cpu-budget 100 --window 100ms $options "$@" >table.txt 2>errors.txt
}

# Runs an agent to its end; its stream goes to stream.txt.
trace() {
	(coretap_run --stdout "$@") &
	agent=$!
	finish
	mv table.txt stream.txt
}

# refused TEXT OPTION...
refused() {
	local text=$1
	shift
	trace "$@"
	equals "$status" 1
	contains errors.txt "$text"
}

# Starts an agent and a client on its socket, and returns once it is tracing.
serve() {
	rm -f stream.txt errors.txt
	(coretap_run --listen 127.0.0.1:7878 --wait "$@") &
	agent=$!
	eventually contains errors.txt listening
	# The FIFO keeps the client's own side of the connection open.
	[ -p silence ] || mkfifo silence
	(nc 127.0.0.1 7878 <>silence >stream.txt || true) &
	client=$!
	eventually contains stream.txt '"type":"window"'
}

# Waits for the agent, and sets $status.
finish() {
	status=0
	wait "$agent" || status=$?
	[ -z "${client:-}" ] || wait "$client"
	agent='' client=''
}

stop() {
	kill -TERM "$agent"
	finish
	equals "$status" 0
}

# sum FIELD [TEXT]: adds up, over all windows, the first such field (after TEXT).
sum() {
	awk -v field="\"$1\":" -v text="${2:-type}" '/"type":"window"/ && (at = index($0, text)) {
		rest = substr($0, at)
		if ((at = index(rest, field))) total += substr(rest, at + length(field), 20)
	} END { printf "%d\n", total }' stream.txt
}

# counts FUNCTION INSTRUCTIONS...
counts() {
	while [ $# != 0 ]; do
		equals "$1 $(sum instructions "\"name\":\"$1\"")" "$1 $2" || return
		shift 2
	done
}

ran_on() {
	equals "CPU $1 $(sum instructions "{\"cpu\":$1,")" "CPU $1 $2"
}

lost_nothing() {
	equals "$(grep '"type":"window"' stream.txt | grep -cv '"loss":{}')" 0
}

got_every_byte() {
	local received
	read -r received <$RECEIVED
	equals "$(sum trace_bytes)" "$received"
}

# Every setting that can be read back.
settings() {
	find $DEVICES/*/ -maxdepth 1 -type f -perm -600 ! -name uevent -exec grep -Hs '' {} +
}

stock_perf_can_trace() {
	perf record -q -B -N --no-bpf-event -e cs_etm/@tmc_etr0/u -o perf.data -- /test/workload alpha=2
	"$coretap" replay perf.data --stdout >stream.txt 2>errors.txt
	counts alpha 8000
}

# Runs a shell command without privileges.
as_nobody() {
	su nobody -c "cd $PWD && $1" >stream.txt 2>errors.txt
}
