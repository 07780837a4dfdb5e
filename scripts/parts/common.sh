# shellcheck shell=bash
# Sourced by every script: where things are, and the few steps that they share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps="$root/.deps"

# Distributions install python3-pytest and the like for this interpreter, whichever python3 is first on PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3

export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
# First the SDK that scripts/setup may have had to fetch. Debian keeps bpftool and runc in /usr/sbin.
export PATH="$deps/sdk/lib/dotnet:$PATH:/usr/sbin:$deps/geckodriver/bin"
# Ubuntu's bpftool is a wrapper that fails unless the running kernel's own tools are installed. Any version will do.
for tool in /usr/lib/linux-tools/*/bpftool; do
    [[ ! -x $tool ]] || PATH="${tool%/*}:$PATH"
done

say() {
    echo "== $*" >&2
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        die "'$1' needs root and sudo is not installed; run this as root"
    fi
}

# from_conda_forge PREFIX ARGUMENT...
from_conda_forge() {
    rm -rf "$1"
    micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# build FOLDER TARGET [CMAKE_OPTION]...: a folder that is already configured keeps its settings.
build() {
    local folder="$root/$1" target=$2
    shift 2
    if [[ ! -f $folder/build.ninja && ! -f $folder/Makefile ]]; then
        cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_UNITY_BUILD=ON --log-level=WARNING "$@"
    fi
    cmake --build "$folder" --target "$target" --parallel "$(nproc)"
}

# run_module NAME [ARGUMENT]...: runs the Python package tests/NAME as root, with the tests' harness in reach.
run_module() {
    as_root env PATH="$PATH" PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$root/tests:$root/tests/integration" "$python" -m "$@"
}
