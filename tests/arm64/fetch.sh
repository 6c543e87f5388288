#!/bin/sh
# Puts Debian's kernel, musl and elfutils for arm64 in the cache, unless they are there.
# Uses the machine's own apt sources with private state: it needs no root and changes no apt or dpkg setting.
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ergon
kernel=$cache/arm64-kernel
musl=$cache/arm64-musl
elfutils=$cache/arm64-elfutils
metapackage=linux-image-cloud-arm64

fail() {
    echo "fetch.sh: $1" >&2
    exit 1
}

arm64() {
    tool=$1
    shift
    "$tool" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache" "$@"
}

[ -s "$kernel" ] && [ -d "$musl" ] && [ -d "$elfutils" ] && exit 0

command -v apt-get >/dev/null ||
    fail "needs apt; elsewhere, copy a Debian arm64 vmlinuz to $kernel, and unpack musl and musl-dev in $musl"
mkdir -p "$cache"
work=$(mktemp -d "$cache/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"
mkdir -p lists/partial cache/archives/partial

# Update hooks act on the machine's own package lists, not on these.
printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >apt.conf
# A third-party source may have nothing for arm64. Only Debian's matter.
arm64 apt-get -c apt.conf update >&2 || true

if [ ! -s "$kernel" ]; then
    package=$(arm64 apt-cache depends "$metapackage" | awk '/Depends: linux-image-/ { print $2; exit }')
    [ -n "$package" ] || fail "no apt source offers $metapackage; copy a Debian arm64 vmlinuz to $kernel"
    arm64 apt-get download "$package" >&2
    dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards '*/vmlinuz-*' >kernel
    mv kernel "$kernel"
fi

if [ ! -d "$musl" ]; then
    arm64 apt-get download musl musl-dev >&2
    dpkg-deb -x musl_*.deb musl
    dpkg-deb -x musl-dev_*.deb musl
    mv musl "$musl"
fi

if [ ! -d "$elfutils" ]; then
    mkdir debs
    cd debs
    arm64 apt-get download libdw-dev libelf-dev zlib1g-dev libzstd-dev liblzma-dev libbz2-dev >&2
    for package in *.deb; do
        dpkg-deb -x "$package" elfutils
    done
    mv elfutils "$elfutils"
fi
