#!/bin/sh
# shellcheck shell=dash
# The shipped unit and configuration, under systemd, with Debian's perf_event_paranoid. Each example
# in the configuration is also started by the init script.
passed=0 failed=0

# expect NAME COMMAND...
expect() {
	local name=$1
	shift
	if "$@"; then
		echo "ok - $name"
		passed=$((passed + 1))
	else
		echo "not ok - $name"
		sed 's/^/# /' /tmp/log
		failed=$((failed + 1))
	fi
}

# The agent is at a real-time priority only when a burst is near, so one look is not enough.
# Field 41 of a thread's stat is its scheduling policy, and 1 is SCHED_FIFO.
is_ever_real_time() {
	for _ in $(seq 100); do
		cut -d ' ' -f 41 /proc/"$1"/task/*/stat | grep -qx 1 && return
		sleep 0.02
	done
	return 1
}

# Starts the service with more lines of configuration, runs a program beside a client, and stops it.
serve() {
	{ cat /test/coretap.conf && printf '%s\n' "$@"; } >/etc/coretap.conf
	systemctl start coretap
	sleep 1
	(sleep 3 | nc 127.0.0.1 7878 >/tmp/stream) &
	workload alpha=250000
	sleep 1
	is_ever_real_time "$(systemctl show -P MainPID coretap)" && was_real_time=yes || was_real_time=no
	systemctl stop coretap
	wait
}

has_counted_and_ended() {
	grep -q '"name":"alpha"' /tmp/stream && [ "$(systemctl show -P Result coretap)" = success ]
}

by_systemd() {
	systemctl reset-failed coretap 2>/dev/null
	systemctl "$1" coretap
}

by_the_init_script() {
	sh /test/coretap.init "$1" >>/tmp/log 2>&1
}

# example_starts INIT PATTERN: with the examples that match, a client finds the agent tracing.
example_starts() {
	local token=
	sed -E "s/^#($2)/\1/; s/^pid = 1234/pid = $sleeper/" /test/coretap.conf >/etc/coretap.conf
	grep -q ^token-file /etc/coretap.conf && token=--token-file=/etc/coretap.token
	rm -rf /run/coretap /var/lib/coretap /tmp/log
	"$1" start || return
	coretap mark ${token:+"$token"} default example >>/tmp/log 2>&1
	local status=$?
	"$1" stop && [ $status = 0 ]
}

mkdir /etc/systemd/system/coretap.service.d
printf '%s\n' '[Service]' 'StandardOutput=append:/tmp/log' >/etc/systemd/system/coretap.service.d/log.conf
systemctl daemon-reload
expect 'the kernel has its default restriction' [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 3 ]
serve
expect 'the unit traces as shipped' has_counted_and_ended
expect 'it waits at a real-time priority' [ "$was_real_time" = yes ]
serve 'source = sysfs'
expect 'it traces through sysfs' has_counted_and_ended
serve 'tee = /var/lib/coretap/last.data'
expect 'it has somewhere to write scratch files' has_counted_and_ended

# What the examples name. Any file will do for the kernel's, as no symbol of it is looked at here.
mkdir -p /boot /var/run /var/log
echo long-enough >/etc/coretap.token
cp /bin/busybox /boot/vmlinux
cp /bin/busybox /usr/bin/my-test
sleep 9999 &
sleeper=$!
examples='listen.=.0|token-file listen.=.unix cpu.=|all-user all-kernel|vmlinux pid|filter
	source|sink|buffer-size cpu-budget|memory window|output'
# shellcheck disable=SC2086 # one word for each example
expect 'every example is tried' [ -z "$(grep '^#[a-z]' /test/coretap.conf |
	grep -Ev "^#($(echo $examples | tr ' ' '|'))")" ]
for example in $examples; do
	for init in by_systemd by_the_init_script; do
		expect "$example starts $(echo $init | tr _ ' ')" example_starts $init "$example"
	done
done
kill $sleeper
echo "$passed passed, $failed failed"
[ $failed = 0 ]
