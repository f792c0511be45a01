# shellcheck shell=bash disable=SC2034
# The packages that hitmap needs, by Debian's names, and how they get installed. Sourced by ./run
# and .ci/run.

build_packages=(
    gcc libc6-dev make cmake ninja-build pkg-config protobuf-c-compiler linux-perf patch
    libcapstone-dev libdebuginfod-dev libdw-dev libelf-dev libiberty-dev libjansson-dev liblzma-dev
    libncurses-dev libprotobuf-c-dev libsqlite3-dev libxxhash-dev libzmq3-dev libzstd-dev zlib1g-dev
    libcurl4-openssl-dev libexpat1-dev libbpf-dev liblz4-dev libmicrohttpd-dev
)

test_packages=(
    libcmocka-dev python3-pytest curl git tmux zstd xz-utils bzip2 g++ clang lld binutils-gold dwz
    chromium chromium-driver fonts-dejavu-core iproute2 parallel systemd dpkg-dev file man-db
    protobuf-compiler python3-protobuf python3-zstandard python3-xxhash default-jdk-headless
    golang-go rustc time
)
if [[ $(uname -m) == x86_64 ]]; then
    test_packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
fi

lint_packages=(
    clang-format clang-tidy shellcheck mypy flake8 eslint golang-go rustfmt rust-clippy checkstyle
)

# What Fedora and RHEL call the build packages.
declare -A rpm_names=(
    [gcc]=gcc [libc6-dev]=glibc-devel [make]=make [cmake]=cmake [ninja-build]=ninja-build
    [pkg-config]=pkgconf-pkg-config [protobuf-c-compiler]=protobuf-c-compiler [linux-perf]=perf
    [libcapstone-dev]=capstone-devel [libdebuginfod-dev]=elfutils-debuginfod-client-devel
    [libdw-dev]=elfutils-devel [libelf-dev]=elfutils-libelf-devel [libiberty-dev]=binutils-devel
    [libjansson-dev]=jansson-devel [liblzma-dev]=xz-devel [libncurses-dev]=ncurses-devel
    [libprotobuf-c-dev]=protobuf-c-devel [libsqlite3-dev]=sqlite-devel [libxxhash-dev]=xxhash-devel
    [libzmq3-dev]=zeromq-devel [libzstd-dev]=libzstd-devel [zlib1g-dev]=zlib-devel [patch]=patch
    [libcurl4-openssl-dev]=libcurl-devel [libexpat1-dev]=expat-devel [libbpf-dev]=libbpf-devel
    [liblz4-dev]=lz4-devel [libmicrohttpd-dev]=libmicrohttpd-devel
)

# What to try after Debian's name. Ubuntu has a perf for each kernel.
declare -A ubuntu_names=(
    [linux-perf]="linux-tools-$(uname -r) linux-tools-generic"
    [chromium]=chromium-browser [chromium-driver]=chromium-chromedriver
)

# The first of a package's names that apt can install. With none, apt gets to say so.
available_name() {
    local name

    for name in "$1" ${ubuntu_names[$1]:-}; do
        if [[ $(LC_ALL=C apt-cache policy "$name") == *"Candidate: "[0-9]* ]]; then
            echo "$name"
            return
        fi
    done
    echo "$1"
}

# Only names them, since this has never run on such a system.
advise_rpms() {
    local package missing=()

    for package; do
        if [[ ${rpm_names[$package]:-} ]] && ! rpm --query --quiet --whatprovides "${rpm_names[$package]}"; then
            missing+=("${rpm_names[$package]}")
        fi
    done
    if ((${#missing[@]} > 0)); then
        echo "Packages are missing. On RHEL, enable CRB and EPEL first. Then:" >&2
        echo "  sudo dnf install ${missing[*]}" >&2
    fi
}

install_missing() {
    local installed package name missing=() as_root=()

    if ! command -v apt-get >/dev/null; then
        # cmake will name whatever it cannot do without.
        if command -v rpm >/dev/null; then
            advise_rpms "$@"
        fi
        return
    fi
    # With the names that they provide: binutils-gold is a package of its own only from Debian 13.
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides},\n')
    installed=$(grep '^installed ' <<<"$installed")
    for package; do
        for name in "$package" ${ubuntu_names[$package]:-}; do
            if [[ $installed == *" $name"[,\ ]* ]]; then
                continue 2
            fi
        done
        missing+=("$package")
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
    mapfile -t missing < <(for package in "${missing[@]}"; do available_name "$package"; done)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# unpack_package FOLDER NAME...: the files of the first of these that apt has, without installing it.
unpack_package() {
    local folder=$1 name

    mkdir -p "$folder"
    for name in "${@:2}"; do
        if [[ $(LC_ALL=C apt-cache policy "$name") == *"Candidate: "[0-9]* ]]; then
            (cd "$folder" && apt-get download -qq "$name" && dpkg-deb -x "$name"_*.deb . && rm "$name"_*.deb)
            return
        fi
    done
    echo "apt has none of: ${*:2}. Run apt-get update." >&2
    return 1
}
