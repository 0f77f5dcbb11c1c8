#!/bin/bash
# install PACKAGE...   Install those that are missing.
# android-jar FILE     Put a real android.jar there.
# arm-python FOLDER    Unpack Debian's arm64 Python there, for qemu.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install() {
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" = installed ] && return
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

# apt with its own lists and no installed packages, which leaves the system's as they are.
private_apt() {
  mkdir -p "$scratch/lists/partial" "$scratch/archives/partial"
  apt-get -qq -y -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch" \
    -o Dir::State::status=/dev/null -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" \
    -o Acquire::Languages=none "$@"
}

# Use another release or architecture of the Debian mirror that this machine already uses.
use_debian() {
  local mirror
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
    awk '$2 == "bookworm" && $3 == "main" && !found++ {print $1}')
  [ -n "$mirror" ] || { echo "$2" >&2; exit 1; }
  echo "deb $mirror $1 main" > "$scratch/sources.list"
  source=(-o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=-)
}

android-jar() {
  local jar
  jar=$(find "${ANDROID_HOME:-/nonexistent}/platforms" -name android.jar 2> /dev/null |
    sort -V | sed -n 1p) || true
  if [ -z "$jar" ]; then
    # Bookworm has no android.jar. The release before has that of API 23, the library's minimum.
    use_debian bullseye "No android.jar: set ANDROID_HOME to an Android SDK"
    private_apt "${source[@]}" update
    (cd "$scratch" && private_apt "${source[@]}" download libandroid-23-java)
    dpkg-deb -x "$scratch"/libandroid-23-java*.deb "$scratch/unpacked"
    jar=$scratch/unpacked/usr/lib/android-sdk/platforms/android-23/android.jar
  fi
  cp "$jar" "$1"
}

arm-python() {
  use_debian bookworm "make arm-test needs Debian 12"
  source+=(-o APT::Architecture=arm64 -o APT::Architectures=arm64)
  private_apt "${source[@]}" update
  private_apt "${source[@]}" install --download-only --no-install-recommends python3.11 libstdc++6
  mkdir -p "$1/proc"
  for package in "$scratch"/archives/*.deb; do dpkg-deb -x "$package" "$1"; done
  # LiteRT reads this to choose its kernels, and qemu 7 would show it the host's. A Cortex-A76.
  for ((core = 0; core < $(nproc --all); core++)); do
    printf '%s\t: %s\n' processor $core Features 'fp asimd fphp asimdhp asimdrdm asimddp' \
      'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x4 'CPU part' 0xd0b 'CPU revision' 1
    echo
  done > "$1/proc/cpuinfo"
}

"$@"
