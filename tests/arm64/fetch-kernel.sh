#!/bin/sh
# Puts Debian's arm64 kernel in the cache, unless it is there, and prints its path.
# Uses the machine's own apt sources with private state: it needs no root and changes no apt or dpkg setting.
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ergon
kernel=$cache/arm64-kernel
metapackage=linux-image-cloud-arm64

fail() {
    echo "fetch-kernel.sh: $1" >&2
    exit 1
}

arm64() {
    tool=$1
    shift
    "$tool" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache" "$@"
}

if [ ! -s "$kernel" ]; then
    command -v apt-get >/dev/null || fail "needs apt; elsewhere, copy a Debian arm64 vmlinuz to $kernel"
    mkdir -p "$cache"
    work=$(mktemp -d "$cache/fetch.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    mkdir -p "$work/lists/partial" "$work/cache/archives/partial"

    # Update hooks act on the machine's own package lists, not on these.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$work/apt.conf"
    # A third-party source may have nothing for arm64. Only the kernel matters.
    arm64 apt-get -c "$work/apt.conf" update >&2 || true

    package=$(arm64 apt-cache depends "$metapackage" | awk '/Depends: linux-image-/ { print $2; exit }')
    [ -n "$package" ] || fail "no apt source offers $metapackage; copy a Debian arm64 vmlinuz to $kernel"
    (cd "$work" && arm64 apt-get download "$package" >&2)
    dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards '*/vmlinuz-*' >"$work/kernel"
    mv "$work/kernel" "$kernel"
fi
echo "$kernel"
