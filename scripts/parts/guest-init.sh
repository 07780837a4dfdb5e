#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. Its root and the checkout are the host's folders, read-only, with changes kept in memory.
/bin/busybox --install -s /bin
depmod
modprobe -a virtio_pci 9pnet_virtio 9p overlay

# share TAG PLACE
share() {
    mkdir -p "/shared/$1" "/changes/$1" "$2"
    mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 "$1" "/shared/$1"
    mount -t tmpfs changes "/changes/$1"
    mkdir "/changes/$1/upper" "/changes/$1/work"
    mount -t overlay -o "lowerdir=/shared/$1,upperdir=/changes/$1/upper,workdir=/changes/$1/work" "$1" "$2"
}
share system /guest
share checkout "/guest$(cat /checkout-path)"
mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t devtmpfs dev /guest/dev
mkdir /guest/dev/shm /guest/dev/pts
mount -t tmpfs shm /guest/dev/shm
mount -t devpts pts /guest/dev/pts
ln -s /proc/self/fd /guest/dev/fd
ip link set lo up
mkdir /guest/guest
cp /job /bin/busybox /guest/guest/
[ "$(cat /manager)" = systemd ] || exec switch_root /guest /bin/bash /guest/job

cat >/guest/etc/systemd/system/job.service <<'END'
[Unit]
DefaultDependencies=no
[Service]
ExecStart=/bin/bash /guest/job
StandardOutput=tty
TasksMax=infinity
END
exec switch_root /guest /lib/systemd/systemd --unit=job.service --show-status=false --log-level=warning
