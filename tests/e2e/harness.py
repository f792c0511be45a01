"""What the end-to-end tests share: running hitmap, and the optional reference material."""
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HITMAP_BUILD", ROOT / "build"))
HITMAP = BUILD / "hitmap"
SHARED = Path(os.environ.get("HITMAP_SHARED", ROOT.parent / "shared"))

NO_SHARED = "the reference material in ../shared is absent"  # tests/summary.py knows it by these words

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=NO_SHARED)


def run(*argv, status=0, timeout=120, **options):
    """Runs a program and requires its exit status: one number, several, or None for any."""
    options.setdefault("errors", "replace")
    done = subprocess.run([str(word) for word in argv], capture_output=True, timeout=timeout, **options)
    if status is not None:
        expected = (status,) if isinstance(status, int) else status
        assert done.returncode in expected, f"{argv} exited with {done.returncode}:\n{done.stderr}"
    return done


def hitmap(*argv, **options):
    return run(HITMAP, *argv, **options)


def hitmap_json(*argv, **options):
    return json.loads(hitmap(*argv, "--format", "json", **options).stdout)


def tool(name):
    """A program built from tests/tools."""
    return BUILD / "tests" / name
