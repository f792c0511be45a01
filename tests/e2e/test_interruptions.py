"""A signal at any step of writing leaves the old files or the new ones. The recordings are simulated."""
import gzip
import itertools
import os
import shutil
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import pytest

from cluster import DAY, FIRST_DAY, Cluster, write_fleet
from harness import HITMAP, ROOT, hitmap, run

NIGHTLY = "nightly day-0 --out out"
# What is there before, and the command that is interrupted.
CASES = {
    "new report": (None, "hunt packed -o out/result"),
    "replaced report": ("mem day-0 -o out/result", "hunt day-0 -o out/result"),
    "replaced profile": ("merge day-1 -o out/result", "collect day-0 -o out/result"),
    "spool file": (None, "collect packed --cluster conf/collector.conf --spool out --timeout 10ms"),
    "new night, and a pruned one": (NIGHTLY, "nightly day-1 --out out --keep-nights 1"),
    "replaced night": (f"{NIGHTLY} --host web-0", NIGHTLY),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interruptions")
    run("gcc", "-shared", "-fPIC", ROOT / "tests/programs/interrupter.c", "-o", folder / "interrupter.so")
    for day in range(2):
        recordings = write_fleet(folder / f"day-{day}", 2, start=FIRST_DAY + day * DAY)
    (folder / "packed").write_bytes(gzip.compress(recordings[0].read_bytes()))  # needs a scratch file
    Cluster(folder, start=False)
    return folder


def entries(out):
    return {str(path.relative_to(out)): path.is_file() and path.read_bytes()
            for path in out.rglob("*") if path.name != ".lock"}


def interrupt_each_step(folder, case, signals, **settings):
    """Gives the output folder's entries before, after a whole run, and after each interrupted one."""
    preparation, command = CASES[case]
    out, saved = folder / "out", folder / "saved"
    for path in out, saved:
        shutil.rmtree(path, ignore_errors=True)
    out.mkdir()
    if preparation:
        hitmap(*preparation.split(), cwd=folder)
    out.rename(saved)
    interrupted = []
    for step, signal in zip(itertools.count(1), itertools.cycle(signals)):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(saved, out)
        environment = {**os.environ, "LD_PRELOAD": str(folder / "interrupter.so"), "TMPDIR": str(out),
                       "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
                       "INTERRUPT_STEP": str(step), "INTERRUPT_SIGNAL": str(int(signal)), **settings}
        done = run("env", "--default-signal", HITMAP, *command.split(), "-j1", cwd=folder, env=environment,
                   status=(0, 3, -signal))
        if done.returncode >= 0:
            assert len(interrupted) >= 3 and entries(out) != entries(saved)
            return entries(saved), entries(out), interrupted
        interrupted.append(entries(out))


@pytest.mark.parametrize("settings", [{}, {"INTERRUPT_NO_LINKS": "1"}], ids=["unnamed files", "named files"])
@pytest.mark.parametrize("case", CASES)
def test_a_signal_to_stop_leaves_all_or_nothing(folder, case, settings):
    before, after, interrupted = interrupt_each_step(folder, case, [SIGINT, SIGTERM, SIGHUP], **settings)
    assert [sorted(left) for left in interrupted if left not in (before, after)] == []


@pytest.mark.parametrize("case", CASES)
def test_a_kill_leaves_only_whole_files_and_whole_nights(folder, case):
    before, after, interrupted = interrupt_each_step(folder, case, [SIGKILL])

    def below(state, top):
        return {name: value for name, value in state.items() if name.split("/")[0] == top}

    for left in interrupted:
        assert set(left.values()) <= {*before.values(), *after.values(), False}
        for top in {name.split("/")[0] for name in (*before, *after, *left) if not name.startswith(".")}:
            assert below(left, top) in (below(before, top), below(after, top))
        assert before or left in ({}, after)
