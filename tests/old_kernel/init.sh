#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. Its root becomes the host's, read-only, with changes kept in memory.
/bin/busybox --install -s /bin
mkdir -p /host /changes /guest
depmod
modprobe -a virtio_pci 9pnet_virtio 9p overlay
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work guest /guest
mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t devtmpfs dev /guest/dev
mkdir /guest/dev/shm /guest/dev/pts
mount -t tmpfs shm /guest/dev/shm
mount -t devpts pts /guest/dev/pts
ip link set lo up
cp /job /bin/busybox /guest/run/
exec switch_root /guest /bin/sh -c 'uname -sr; /bin/bash /run/job; echo "guest status $?"; /run/busybox poweroff -f'
