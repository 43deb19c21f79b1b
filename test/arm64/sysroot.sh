#!/bin/sh
# Unpacks Debian's arm64 libraries into the directory $1. Installing them would remove the native
# ones, so apt is given package lists of its own, and nothing outside the directory changes.
set -eu
mkdir -p "$1/apt/lists/partial"
sysroot=$(realpath "$1")
cd "$sysroot/apt"
: >status

apt_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$PWD" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

apt_arm64 update
apt_arm64 download libjemalloc-dev libunwind-dev libunwind8 liblzma5 libjansson-dev libjansson4
for package in *.deb; do
    dpkg-deb -x "$package" "$sysroot"
done
rm -r "$sysroot/apt"
