#!/bin/sh
# Makes the files that the kernel would show for a board, under FOLDER.
#
#   make-board.sh FOLDER PART...
#
# etm4:CPU ete:CPU etm3:CPU   a tracer; bare:CPU is a CPU without one
# trbe:CPU                    that CPU's own sink
# etr0:CPU,CPU etf1:... etb0:...   a shared sink, and the CPUs that reach it
# online:LIST                 otherwise all are
# el2                         the kernel runs at EL2
# locked:CPU                  that tracer may not trace
# unnamed-sinks               perf cannot choose a sink, as before Linux 5.1
# linux:RELEASE               otherwise 6.12.0
# realtime                    the kernel has PREEMPT_RT
# no-deep-idle no-latency     there is no cpuidle driver, or no /dev/cpu_dma_latency
# compatible:STRING+STRING    the device tree's root, which names the board and the SoC
# container                   coretap is in a PID namespace
# no-pmu no-links             as on a kernel without perf support, or an old one
set -eu
mkdir -p "$1"
cd "$1"
shift
devices=sys/bus/coresight/devices
pmu=sys/bus/event_source/devices/cs_etm
cpus=sys/devices/system/cpu
tree=sys/firmware/devicetree/base
mkdir -p $devices $pmu/format $pmu/sinks $cpus dev run proc/sys/kernel/random
echo first-boot >proc/sys/kernel/random/boot_id
echo 2 >proc/sys/kernel/perf_event_paranoid

# put FOLDER NAME=VALUE...
put() {
	folder=$1
	shift
	for pair; do echo "${pair#*=}" >"$folder/${pair%%=*}"; done
}

add_cpu() {
	put $cpus "present=0-$1" "online=0-$1"
}

# add_tracer NAME CPU NAME=VALUE...
add_tracer() {
	device=$devices/$1
	mkdir -p "$device/mgmt" "$device/connections"
	ln -s "$1" "$devices/.cpu$2"
	add_cpu "$2"
	put "$device" "cpu=$2" enable_source=0 mode=0x0 reset=
	shift 2
	put "$device" "$@"
}

# add_etm4 NAME CPU TRCIDR1 TRCIDR2 TRCDEVARCH
add_etm4() {
	mkdir -p "$devices/$1/trcidr"
	add_tracer "$1" "$2" trcidr/trcidr0=0x28000ea1 "trcidr/trcidr1=$3" "trcidr/trcidr2=$4" \
		trcidr/trcidr4=0x11170004 "mgmt/trcdevarch=$5" mgmt/trcconfig=0x41 ts_source=-1 \
		"mgmt/trctraceid=$((16 + 2 * $2))" syncfreq=0x8 event_vinst=0x1 \
		ns_exlevel_vinst=0x0 addr_idx=0x0 'addr_cmp_view=addr_cmp[0] unused'
}

# add_sink NAME CPUS NAME=VALUE...
add_sink() {
	name=$1
	mkdir -p "$devices/$name/mgmt"
	: >"dev/$name"
	sinks=$((${sinks:-0} + 1))
	put $pmu/sinks "$name=0xa000000$sinks"
	for cpu in $(echo "$2" | tr , ' '); do
		ln -s "../../$name" "$devices/.cpu$cpu/connections/out:$sinks"
	done
	shift 2
	put "$devices/$name" enable_sink=0 mgmt/ctl=0x0 "$@"
}

mkdir -p $cpus/cpuidle
put $cpus/cpuidle current_driver=psci_idle
put proc/sys/kernel osrelease=6.12.0 'version=#1 SMP PREEMPT Thu Jan  1 00:00:00 UTC 2026'
: >dev/cpu_dma_latency
put $pmu type=4242
put $pmu/format contextid=config:14 contextid1=config:14 contextid2=config:15 retstack=config:29 \
	cycacc=config:12 timestamp=config:28 sinkid=config2:0-31
for part; do
	value=${part#*:}
	case $part in
	etm4:*) add_etm4 "etm$value" "$value" 0x4100f403 0x488 0x47704a13 ;;
	ete:*) add_etm4 "ete$value" "$value" 0x4100fff0 0xc0001088 0x47705a13 ;;
	etm3:*) add_tracer "etm$value" "$value" mgmt/etmidr=0x410cf250 mgmt/etmccer=0x344008f2 \
		mgmt/etmcr=0xc000 "traceid=$((16 + 2 * value))" sync_freq=0x400 ;;
	bare:*) add_cpu "$value" ;;
	trbe:*) mkdir "$devices/trbe$value" && put "$devices/trbe$value" "cpu=$value" ;;
	etr*) add_sink "tmc_${part%:*}" "$value" buffer_size=0x100000 ;;
	etf*) add_sink "tmc_${part%:*}" "$value" mgmt/rsz=0x4000 ;;
	etb*) add_sink "${part%:*}" "$value" mgmt/rdp=0x800 ;;
	online:*) put $cpus "online=$value" ;;
	el2) put $pmu/format contextid=config:15 ;;
	locked:*) put "$devices/.cpu$value" mgmt/trcauthstatus=0x88 ;;
	unnamed-sinks) rm -r $pmu/sinks ;;
	linux:*) put proc/sys/kernel "osrelease=$value" ;;
	realtime) put proc/sys/kernel 'version=#1 SMP PREEMPT_RT Thu Jan  1 00:00:00 UTC 2026' ;;
	no-deep-idle) put $cpus/cpuidle current_driver=none ;;
	no-latency) rm dev/cpu_dma_latency ;;
	compatible:*) mkdir -p $tree && printf '%s+' "$value" | tr + '\0' >$tree/compatible ;;
	container) mkdir -p proc/self/ns && : >proc/self/ns/pid ;;
	no-pmu) rm -r $pmu ;;
	no-links) rm -r $devices/*/connections ;;
	*) echo "make-board.sh: what is $part?" >&2 && exit 2 ;;
	esac
done
