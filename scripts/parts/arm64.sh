# shellcheck shell=bash
# Sourced after common.sh: a Debian root for arm64, which is both the cross-compiler's and the guest's.
# shellcheck disable=SC2154 # from common.sh
arm64="$deps/arm64"
# A state of its own, so that this machine's apt learns of no second architecture.
arm64_apt=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$arm64/apt"
    -o "Dir::State::status=$arm64/apt/status" -o "Dir::Cache=$arm64/apt" -o APT::Sandbox::User=root)
arm64_packages=(
    libstdc++-12-dev libbpf-dev libelf-dev libdw-dev libfmt-dev libcli11-dev libcapstone-dev nlohmann-json3-dev
    libprotozero-dev libcurl4-openssl-dev libmicrohttpd-dev libre2-dev zlib1g-dev libgtest-dev libgmock-dev
    liblttng-ust-dev base-files base-passwd bash bpftool busybox-static coreutils dash nghttp2-client python3-pytest util-linux wrk
)

make_arm64_root() {
    local partial="$arm64/partial" package name list
    [[ $(cat "$arm64/root/packages" 2>/dev/null) != "${arm64_packages[*]}" ]] || return 0
    say "fetching Debian's packages for arm64"
    rm -rf "$partial" "$arm64/root"
    mkdir -p "$arm64"/apt/{lists,archives}/partial "$partial"/{usr/{bin,sbin,lib},etc,proc,sys,dev,run,tmp,var/{tmp,lib/dpkg/info}}
    touch "$arm64/apt/status"
    apt-get "${arm64_apt[@]}" update -qq
    apt-get "${arm64_apt[@]}" install -qq --yes --download-only --no-install-recommends "${arm64_packages[@]}"
    ln -s usr/bin usr/sbin usr/lib "$partial"
    for package in "$arm64"/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$partial"
        # They tell which package a library is of.
        name=${package##*/}
        for list in shlibs md5sums; do
            dpkg-deb --info "$package" "$list" >"$partial/var/lib/dpkg/info/${name%%_*}.$list" 2>/dev/null || true
        done
    done
    # An absolute link would lead the linker to this machine's files.
    find "$partial/usr/lib" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$partial$(readlink "$link")" "$link"
    done
    cp "$partial/usr/share/base-passwd/passwd.master" "$partial/etc/passwd"
    chmod 1777 "$partial/tmp"
    echo "${arm64_packages[*]}" >"$partial/packages"
    mv "$partial" "$arm64/root"
}
