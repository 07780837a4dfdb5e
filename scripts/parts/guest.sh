# shellcheck shell=bash
# Sourced after common.sh by the scripts that boot one of Debian's kernels under QEMU, with software emulation and no
# network. They may change these first.
guest_system=/
guest_qemu=(qemu-system-x86_64 -cpu Nehalem -m 3G)
guest_kernel_options=console=ttyS0
guest_manager=none

# fetch_kernel PACKAGE [APT_OPTION]...: prints the folder that holds its files.
fetch_kernel() {
    local package=$1 kernel work
    shift
    # A package such as linux-image-amd64 only names the newest real one.
    package=$(apt-cache "$@" depends "$package" | grep -oP 'Depends: \Klinux-image-\S+' || echo "$package")
    # shellcheck disable=SC2154 # from common.sh
    kernel="$deps/kernels/$package"
    if [[ ! -d $kernel ]]; then
        say "fetching $package"
        mkdir -p "$deps/kernels"
        work=$(mktemp -d -p "$deps/kernels")
        (cd "$work" && apt-get "$@" download -qq "$package" && dpkg-deb --extract ./*.deb files) >&2 || return 1
        mv "$work/files" "$kernel"
        rm -r "$work"
    fi
    echo "$kernel"
}

# run_in_guest KERNEL_FOLDER COMMAND...: in the checkout, as root. It fails if the command does.
run_in_guest() (
    image=$(echo "$1"/boot/vmlinuz-*)
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    modules="$work/initrd/lib/modules/${image##*/vmlinuz-}"
    mkdir -p "$modules" "$work/initrd/bin"
    find "$1" -regextype egrep -regex '.*/(drivers/virtio|net/9p|fs/(9p|netfs|fscache|overlayfs))/.*\.ko(\.xz)?' \
        -exec cp {} "$modules" \;
    find "$modules" -name '*.xz' -exec unxz {} +
    cp "$guest_system/bin/busybox" "$work/initrd/bin"
    # shellcheck disable=SC2154 # from common.sh
    install "$root/scripts/parts/guest-init.sh" "$work/initrd/init"
    echo "$root" >"$work/initrd/checkout-path"
    echo "$guest_manager" >"$work/initrd/manager"
    {
        printf 'uname -srm; cd %q && ' "$root"
        printf '%q ' env PATH="$PATH" PYTHONPATH="$root/tests:$root/tests/integration" "${@:2}"
        # shellcheck disable=SC2016 # for the guest's shell
        printf '\n%s\n' 'echo "guest status $?"' '/guest/busybox poweroff -f'
    } >"$work/initrd/job"
    (cd "$work/initrd" && find . | /bin/busybox cpio -o -H newc 2>/dev/null) >"$work/initrd.cpio"

    say "booting ${image##*/}"
    share=security_model=none,readonly=on,multidevs=remap
    "${guest_qemu[@]}" -accel tcg -smp 2 -nic none -display none -serial stdio -no-reboot \
        -virtfs "local,path=$guest_system,mount_tag=system,$share" -virtfs "local,path=$root,mount_tag=checkout,$share" \
        -kernel "$image" -initrd "$work/initrd.cpio" -append "$guest_kernel_options quiet panic=-1 mitigations=off" \
        </dev/null | tee "$work/console"
    grep -q '^guest status 0' "$work/console"
)
