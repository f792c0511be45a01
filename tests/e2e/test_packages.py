"""Which packages ./run asks for on other systems, whose package managers are mocked."""
import os
import platform
import shutil

import pytest

from harness import ROOT, run


def install_missing(folder, packages, **programs):
    """Runs it with only these programs, given as shell text, and a few real ones."""
    for name in "uname", "env", "grep":
        (folder / name).symlink_to(shutil.which(name))
    for name, text in {"sudo": 'exec "$@"', **programs}.items():
        program = folder / name.replace("_", "-")
        program.write_text(f"#!/bin/sh\n{text}\n")
        program.chmod(0o755)
    script = f'set -euo pipefail; source "$0"; install_missing {packages}; echo "${{#build_packages[@]}}"'
    return run(shutil.which("bash"), "-c", script, ROOT / "cmake/packages.sh", env={**os.environ, "PATH": str(folder)})


@pytest.mark.parametrize("offered, expected", [
    ("linux-perf | chromium", "linux-perf chromium"),
    ("linux-tools-* | chromium-browser", f"linux-tools-{platform.release()} chromium-browser"),
    ("linux-tools-generic | chromium-browser", "linux-tools-generic chromium-browser"),
])
def test_apt_is_asked_for_the_names_that_it_has(tmp_path, offered, expected):
    policy = f'case $2 in {offered}) echo "  Candidate: 1.0" ;; *) echo "  Candidate: (none)" ;; esac'
    done = install_missing(tmp_path, "gcc linux-perf chromium",
                           dpkg_query="echo installed gcc, ,; echo config-files chromium, ,",
                           apt_cache=policy, apt_get='echo "$@"')
    assert done.stderr.endswith(f"--no-install-recommends {expected}\n")


def test_nothing_is_installed_again_under_another_name(tmp_path):
    listing = "echo installed linux-tools-generic, ,; echo 'installed binutils, binutils-gold, elf-binutils (= 2),'"
    done = install_missing(tmp_path, "linux-perf binutils-gold elf-binutils", dpkg_query=listing, apt_get="exit 1")
    assert done.stderr == ""


def test_every_build_package_is_named_for_fedora(tmp_path):
    done = install_missing(tmp_path, '"${build_packages[@]}"', rpm='[ "$4" = gcc ]')
    named = done.stderr.split("sudo dnf install ")[1].split()
    assert "zeromq-devel" in named and "gcc" not in named
    assert len(named) == int(done.stdout) - 1, "add the new package to rpm_names in cmake/packages.sh"
    assert set(named) <= set((ROOT / "docs/install.md").read_text().split())
