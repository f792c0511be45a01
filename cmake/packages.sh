# shellcheck shell=bash disable=SC2034
# The Debian packages that hitmap needs, and how they get installed. Sourced by ./run and .ci/run.

build_packages=(
    gcc libc6-dev make cmake ninja-build pkg-config protobuf-c-compiler linux-perf
    libcapstone-dev libdebuginfod-dev libdw-dev libelf-dev libiberty-dev libjansson-dev liblzma-dev
    libncurses-dev libprotobuf-c-dev libsqlite3-dev libxxhash-dev libzmq3-dev libzstd-dev zlib1g-dev
)

test_packages=(
    libcmocka-dev python3-pytest git tmux zstd xz-utils bzip2 g++ clang lld dwz
    chromium chromium-driver fonts-dejavu-core iproute2 parallel systemd dpkg-dev file man-db
    protobuf-compiler python3-protobuf python3-zstandard python3-xxhash
)
if [[ $(uname -m) == x86_64 ]]; then
    test_packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
fi

lint_packages=(clang-format clang-tidy shellcheck mypy flake8 eslint)

install_missing() {
    local installed package missing=() as_root=()

    if ! command -v dpkg-query >/dev/null; then
        # Not Debian: cmake will name whatever is missing.
        return
    fi
    installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
    for package; do
        if [[ $'\n'$installed != *$'\n'"$package installed"* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi

    echo "Installing: ${missing[*]}" >&2
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "That needs root, and there is no sudo: ask for them to be installed." >&2
            return 1
        fi
        as_root=(sudo)
    fi
    # An unrelated source that is out of reach fails the update, but need not fail the install.
    "${as_root[@]}" apt-get update -qq >&2 </dev/null || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}
