# shellcheck shell=bash
# Debian root folders for the tests in this folder. Needs root, and Debian's packages within reach.
# They are made once and kept in $HITMAP_SYSTEMS_DIR; delete one to have it made again.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
systems=$(realpath -m "${HITMAP_SYSTEMS_DIR:-$checkout/build-systems}")
build=${HITMAP_BUILD_DIR:-$checkout/build}

# shellcheck source=cmake/packages.sh
source "$checkout/cmake/packages.sh"

if ((EUID != 0)); then
    echo "${0##*/}: this needs root" >&2
    exit 2
fi

build_target_here() {
    "$checkout/run" --version
    cmake --build "$build" --target "$1"
}

# make_root NAME SUITE [PACKAGE...]: apt and what is essential, with those packages.
make_root() {
    local root=$systems/$1 suite=$2
    shift 2

    if [[ -d $root ]]; then
        return
    fi
    install_missing mmdebstrap
    mkdir -p "$systems"
    rm -rf "$root.partial"
    unshare --mount mmdebstrap --variant=apt --dpkgopt=force-unsafe-io ${1:+--include="$*"} \
        "$suite" "$root.partial"
    mv "$root.partial" "$root"
}

# in_root NAME COMMAND...: no mount outlives the command, or is seen outside it. The folder is
# moved over /, since under a plain chroot no user namespace can be made.
in_root() {
    # shellcheck disable=SC2016
    unshare --mount bash -euc '
        mount --bind "$0" "$0"
        cd "$0"
        for folder in dev proc sys; do
            mount --rbind "/$folder" "$folder"
        done
        mount --move . /
        exec chroot . env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"' "$systems/$1" "${@:2}"
}
