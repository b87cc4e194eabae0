#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process.
/bin/busybox --install -s
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
chmod 1777 /tmp
ip link set lo up
echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd
while read -r module; do
	insmod "/modules/$module.ko" || poweroff -f
done </modules/order
mount -t 9p -o trans=virtio,msize=512000 host /host || poweroff -f
(cd /test && sh /script.sh) >/host/output.txt 2>&1
dmesg >/host/dmesg.txt
umount /host
poweroff -f
