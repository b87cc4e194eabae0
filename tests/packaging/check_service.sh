#!/bin/sh
# The unit, the init script and the sample configuration, as installed under a prefix.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

PATH=$PATH:/usr/sbin:/sbin
init=$scratch/etc/init.d/coretap
unit=$scratch/lib/systemd/system/coretap.service
mkdir -p bin etc/default no-hardware
ln -s "$CORETAP" bin/coretap

# With no CoreSight here, the service is a replay that waits for a client.
replay="replay $root/tests/demo/demo.data --sysroot $root/tests/demo/sysroot --config $scratch/replay.conf"
printf 'listen = unix:%s/socket\nwait = yes\n' "$scratch" >replay.conf

# configure ARGUMENTS
configure() {
	printf 'PIDFILE=%s/pid\nLOGFILE=%s/log\nFOLDERS="%s"\nCORETAP_ARGS="%s"\n' "$scratch" "$scratch" \
		"$scratch/run/coretap $scratch/var/lib/coretap" "$1" >etc/default/coretap
}

the_unit_is_valid_and_names_the_installed_files() {
	systemd-analyze verify --man=no "$unit" >complaints 2>&1 && equals "$(cat complaints)" "" &&
		contains "$unit" "ExecStart=$scratch/bin/coretap run --config $scratch/etc/coretap.conf"
}

# systemd's scale runs from 0, for a unit that can do nothing, to 100.
the_unit_is_hardened() {
	systemd-analyze security --offline=true --threshold=50 "$unit"
}

# The options are parsed before the hardware is looked for, so that is where this must stop.
every_line_of_the_sample_configuration_is_understood() {
	sed 's/^#\([a-z]\)/\1/' etc/coretap.conf >all.conf
	for file in etc/coretap.conf all.conf; do
		refuses CONFIG_CORESIGHT "$CORETAP" run --config "$file" --root no-hardware || return
	done
}

starts_once_and_stops() {
	configure "$replay"
	trap '"$init" stop' EXIT
	"$init" start && "$init" status && [ -S socket ] && first=$(cat pid) &&
		"$init" start && equals "$(cat pid)" "$first" &&
		"$init" restart && [ "$(cat pid)" != "$first" ] && [ -S socket ] &&
		"$init" stop && [ ! -e socket ] && [ ! -e pid ] &&
		{ "$init" status; equals $? 3; } && "$init" stop
}

with_busybox() {
	mkdir -p busybox && ln -sf "$(command -v busybox)" busybox/start-stop-daemon
	PATH=$scratch/busybox:$PATH
	"$@"
}

# "make service-test" starts every example, on the tracing board.
the_examples_for_sockets_and_recordings_start() {
	"$root/tests/live/make-board.sh" board etm4:0 etr0:0 no-pmu && echo long-enough >etc/coretap.token &&
		sed -E "s/^#(listen|token-file|output)/\1/; s,(= |unix:)/,\1$scratch/,; s/0.0.0.0:7878/127.0.0.1:0/
			/= default/d" etc/coretap.conf >examples.conf || return
	configure "run --config $scratch/examples.conf --root $scratch/board --source sysfs"
	trap '"$init" stop' EXIT
	"$init" start && [ -S run/coretap/socket ] && [ -d var/lib/coretap ]
}

a_failure_to_start_gives_the_reason() {
	configure "run --config $scratch/etc/coretap.conf --root $scratch/no-hardware"
	refuses CONFIG_CORESIGHT "$init" start && [ ! -e pid ]
}

a_stale_pid_file_harms_no_other_process() {
	configure "$replay"
	sleep 30 &
	echo $! >pid
	"$init" stop && kill $!
}

check "the service installs" build out install-systemd install-sysv PREFIX="$scratch"
check the_unit_is_valid_and_names_the_installed_files
check the_unit_is_hardened
check every_line_of_the_sample_configuration_is_understood
check "the init script starts once, and stops" starts_once_and_stops
check "it does so with BusyBox too" with_busybox starts_once_and_stops
check the_examples_for_sockets_and_recordings_start
check a_failure_to_start_gives_the_reason
check a_stale_pid_file_harms_no_other_process
finish
