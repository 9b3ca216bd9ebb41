# What the scripts share. Sourcing it does not change the working directory.
# shellcheck shell=bash

set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# Tools and results that outlive a checkout.
export SKUA_CACHE=${SKUA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/skua}
# With paths relative to the checkout, a clone in another folder reuses what this one compiled.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# usage TEXT: prints it, and ends the script as one that was called wrongly.
usage() {
  echo "usage: $1" >&2
  exit 2
}

# install_packages JOB...: installs those of the jobs' packages (packages.txt) that are missing.
install_packages() {
  local job packages package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. scripts/lib/packages.txt lists what is needed." >&2
    return
  fi
  while read -r job packages; do
    [[ " $* " == *" $job "* ]] || continue
    for package in $packages; do
      [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
        missing+=("$package")
    done
  done <"$root/scripts/lib/packages.txt"
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# build PRESET [TARGET]: configures and builds, with one compiler for each core.
build() {
  (
    cd "$root"
    cmake --preset "$1" --log-level=WARNING >/dev/null
    cmake --build --preset "$1" --parallel "$(nproc)" --target "${2:-all}"
  )
}
