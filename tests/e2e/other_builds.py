"""Builds of hitmap other than the one under test: the release of format 1, and one of a format yet to come."""
import contextlib
import fcntl
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run

FORMAT_1_COMMIT = "e4678c6"
FORMAT = int(re.search(r"PROFILE_FORMAT = (\d+)", (ROOT / "common/profile/profile.h").read_text())[1])
CACHE = Path(os.environ.get("HITMAP_FLEET_CACHE", BUILD / "fleets")).parent / "other-builds"
SOURCES = ["CMakeLists.txt", "cmake", "proto", "common", "collector", "aggregator", "reporter", "demo", "cli"]


def report(program, *argv, **options):
    return json.loads(run(program, *argv, "--format", "json", **options).stdout)


@contextlib.contextmanager
def locked(name):
    (CACHE / name).mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


def build(source, *settings):
    """Unoptimized, since compiling takes longer than all that the tests run."""
    run("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", *settings,
        timeout=500)
    done = run("cmake", "--build", source / "build", "--target", "hitmap", timeout=500, status=None)
    assert done.returncode == 0, done.stdout
    return source / "build/hitmap"


def build_format_1():
    with locked("format-1") as source:
        if not (source / "build/hitmap").exists():
            archive = subprocess.run(["git", "-C", ROOT, "archive", FORMAT_1_COMMIT], capture_output=True)
            if archive.returncode:
                pytest.skip(f"this checkout has no git history with commit {FORMAT_1_COMMIT}")
            tarfile.open(fileobj=io.BytesIO(archive.stdout)).extractall(source)
            # It was written for Capstone 4. The field that 5 lacks is about arm64 vectors, which no test gives it.
            has_capstone_5 = not run("pkg-config", "--atleast-version=5", "capstone", status=None).returncode
            build(source, *["-DCMAKE_C_FLAGS=-Dvess=vas -DARM64_VESS_B=1"] * has_capstone_5)
        return source / "build/hitmap"


def source_files():
    for name in SOURCES:
        yield from [ROOT / name] if (ROOT / name).is_file() else filter(Path.is_file, (ROOT / name).rglob("*"))


def build_edited(name, edits):
    """Builds this tree with `edits`, which maps a path to a function of its text. Keeps what is unchanged."""
    with locked(name) as source:
        wanted = {path.relative_to(ROOT): path.read_text() for path in source_files()}
        for path, edit in edits.items():
            wanted[Path(path)] = edit(wanted[Path(path)])
        listing = source / "files.json"
        if listing.exists() and set(json.loads(listing.read_text())) - set(map(str, wanted)):
            shutil.rmtree(source)
        for path, text in wanted.items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            if not (source / path).exists() or (source / path).read_text() != text:
                (source / path).write_text(text)
        listing.write_text(json.dumps(list(map(str, wanted))))
        return build(source)
