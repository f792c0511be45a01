import fcntl
import hashlib
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, NO_SHARED, SHARED, run
from scenes import padded_shop, shop  # noqa: F401

# A sanitizer's report must not pass for hitmap's own exit status 1.
os.environ["ASAN_OPTIONS"] = "exitcode=99"
os.environ["UBSAN_OPTIONS"] = "exitcode=99:print_stacktrace=1"
os.environ.pop("DEBUGINFOD_URLS", None)
# A test that records the whole system must not read the memory of other people's JVMs.
os.environ["HITMAP_NO_JVM"] = "1"

ALL_SKIPPED = 77  # the exit status that ctest shows as "Skipped"


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    went_well = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if went_well and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = ALL_SKIPPED


def require_shared():
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)


@pytest.fixture(scope="session")
def reference_perf():
    """The path of perf 7.3, the oracle."""
    require_shared()
    with open(BUILD / "reference-perf.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return run("bash", SHARED / "tools/reference-perf", timeout=500).stdout.strip()


@pytest.fixture(scope="session")
def system_perf(tmp_path_factory):
    """The installed perf, where it is allowed to record."""
    probe = tmp_path_factory.mktemp("probe") / "perf.data"
    perf = shutil.which("perf")
    if not perf or run(perf, "record", "-N", "-e", "cpu-clock:u", "-o", probe, "true", status=None).returncode:
        pytest.skip("perf cannot record here")
    return perf


@dataclass
class Fleet:
    hosts: Path
    buildid: Path
    truth: dict

    @property
    def files(self):
        return sorted(self.hosts.iterdir())

    @property
    def symbols(self):
        return ("--buildid-dir", self.buildid)


@pytest.fixture(scope="session")
def make_fleet():
    """make_fleet("--hosts", 4, ...) gives a simulated fleet. It is cached: never write into it."""
    require_shared()
    simulator = SHARED / "fleet/make-fleet"

    def make(*arguments):
        words = [str(word) for word in arguments]
        inputs = [simulator, simulator.with_name("shopd.c"), *(Path(w) for w in words if w.endswith(".c"))]
        key = hashlib.sha1(" ".join(words).encode() + b"".join(path.read_bytes() for path in inputs))
        folder = Path(os.environ.get("HITMAP_FLEET_CACHE", BUILD / "fleets")) / key.hexdigest()[:16]
        folder.parent.mkdir(exist_ok=True)
        with open(folder.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "truth.json").exists():
                run(sys.executable, simulator, folder, *words, timeout=500)
        return Fleet(folder / "hosts", folder / "buildid", json.loads((folder / "truth.json").read_text()))

    return make
