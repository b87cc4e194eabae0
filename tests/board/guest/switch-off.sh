#!/bin/sh
# `switch-off STATUS`: hands the results to the host, and ends the guest.
cp -r /out /host/out
dmesg >/host/dmesg
echo "$1" >/host/status
umount /host
poweroff -f
