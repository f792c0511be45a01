"""The reader against perf: on other people's recordings, and on fresh ones."""
import csv
import os
import signal
import subprocess
import time

import pytest

from harness import SHARED, needs_shared, run
from reading import as_perf_script, count, perf_script, read

MANIFEST = SHARED / "recordings/MANIFEST.tsv"
RECORDINGS = list(csv.DictReader(MANIFEST.open(), delimiter="\t")) if MANIFEST.exists() else []
NOT_FOR_PERF_SCRIPT = {"pipe-intel-pt-4.14.data"}  # it loses its place there when told to skip the trace
BUSY = "i=0; while [ $i -lt 8000 ]; do i=$((i+1)); done; ls -lR /usr/include | wc -l"


def assert_same_samples(ours, theirs):
    """perf script prints as it goes, so unlike perf report it cannot name a thread before its COMM."""
    assert [row[:6] + row[7:] for row in ours] == [row[:6] + row[7:] for row in theirs]
    assert all(a[6] == b[6] or b[6] == f":{b[3]}" for a, b in zip(ours, theirs))


@needs_shared
def test_every_recording_has_the_manifests_samples():
    found = {row["file"]: count(SHARED / "recordings" / row["file"]) for row in RECORDINGS}

    assert {name: found[name].samples for name in found} == {row["file"]: int(row["samples"]) for row in RECORDINGS}
    assert [name for name in found if found[name].damage] == ["unfinished-data-size-zero.data"]
    assert [name for name in found if found[name].skipped] == ["pipe-intel-pt-4.14.data", "intel-pt-aux-dummy-4.14.data"]


@needs_shared
@pytest.mark.parametrize("name", [row["file"] for row in RECORDINGS if row["file"] not in NOT_FOR_PERF_SCRIPT
                                  and not row["reference_perf_reads_ok"].startswith("no")])
def test_each_sample_has_perfs_event_thread_and_object(reference_perf, name):
    path = SHARED / "recordings" / name

    assert_same_samples(as_perf_script(read(path).samples), perf_script(reference_perf, path))


@pytest.mark.parametrize("options", [
    "-e cpu-clock:u", "-e cpu-clock:u -z", "-e cpu-clock:u --threads", "-e cpu-clock:u -z --threads",
    "-e cpu-clock:u --buildid-mmap --call-graph dwarf", "-e page-faults:u -c 10 -d -g", "-e {cpu-clock,task-clock}:uS",
])
def test_fresh_recordings_read_as_in_perf(system_perf, tmp_path, options):
    path = tmp_path / "perf.data"
    run(system_perf, "record", "-N", "-B", "--no-bpf-event", "-m", "256", *options.split(), "-o", path, "sh", "-c", BUSY)
    found = read(path)

    assert found.samples and found.damage is None
    assert_same_samples(as_perf_script(found.samples), perf_script(system_perf, path))


def test_a_pipe_from_perf_record_is_read(system_perf):
    argv = [system_perf, "record", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "-", "sh", "-c", BUSY]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as perf:
        found = read("/dev/stdin", stdin=perf.stdout)

    assert found.damage is None and "sh" in {sample.comm for sample in found.samples}


def test_a_killed_perf_record_is_salvaged(system_perf, tmp_path):
    path = tmp_path / "perf.data"
    argv = [system_perf, "record", "--no-bpf-event", "-e", "cpu-clock:u", "-m", "2", "-o", path, "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL, start_new_session=True) as perf:
        try:
            deadline = time.monotonic() + 60
            while not (path.exists() and path.stat().st_size > 4096 and count(path).samples > 50):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            os.killpg(perf.pid, signal.SIGKILL)
    found = read(path)

    assert "never finished" in found.damage
    assert found.events[0]["name"].startswith("cpu-clock:u")
    assert any(sample.comm == "sh" and sample.code for sample in found.samples)
