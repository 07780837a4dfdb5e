# shellcheck shell=bash
# Sourced by every script: where things are, and the few steps that they share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps="$root/.deps"

# Distributions install python3-pytest and the like for this interpreter, whichever python3 is first on PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3

export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
# An SDK that scripts/setup had to fetch lives here.
export PATH="$PATH:$deps/sdk/lib/dotnet"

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
