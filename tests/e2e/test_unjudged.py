"""What could not be judged is counted, and does not pass for clean. The recordings are simulated."""
import platform

import pytest

from cluster import Cluster, write_recording
from harness import hitmap, hitmap_json
from scenes import prose
from test_inference import PERIOD, PID, Program

JIT_CODE = 0x7F0000000000
GATE = "--fail-on", "false-sharing,mixed"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"), platform.machine())


def partly_in_jit(program, percent, *functions):
    """100 timer samples for each function, and so many more that are in code with no file."""
    recording = program.side_by_side(*functions)
    recording.mmap(PID, JIT_CODE, 1 << 20, "//anon", prot="rwx", offset=JIT_CODE)
    for tick in range(100 * len(functions) * percent // (100 - percent)):
        recording.sample(PID, JIT_CODE + 64, tid=PID + 7, cpu=7, time=3 * 10**9 + tick * PERIOD, registers=[0] * 8)
    return program.write(recording, f"{percent}-{len(functions)}.data")


@pytest.mark.parametrize("percent, status", [(0, 0), (18, 0), (21, 3), (99, 3)])
def test_a_fifth_unjudged_is_no_clean_result(program, percent, status):
    path = partly_in_jit(program, percent, "bump_left")
    report = hitmap_json("hunt", path, *GATE, status=status)
    coverage = report["coverage"]
    assert not report["findings"] and bool(report["missing"]) == bool(status)
    assert coverage["unjudged_share"] == pytest.approx(percent / 100, abs=0.01)
    assert coverage["unjudged_cpu_seconds"] == pytest.approx(coverage["timer_cpu_seconds"] * coverage["unjudged_share"])
    for form in "text", "html":
        text = prose(hitmap("hunt", path, "--format", form).stdout)
        assert ("not a clean result" in text) == bool(status)
        assert ("needs a host with memory sampling" in text) == bool(percent)
    hitmap("diff", path, path, "--fail-on", "new", status=status)


def test_a_finding_still_fails_the_gate(program):
    hitmap("hunt", partly_in_jit(program, 50, "bump_left", "bump_right"), *GATE, status=4)


@pytest.mark.parametrize("hardware_hosts, status", [(3, 3), (4, 0)])
def test_one_timer_host_is_weighed_against_the_others(program, tmp_path, hardware_hosts, status):
    for host in range(hardware_hosts):
        write_recording(tmp_path, f"web-{host}")
    hitmap("hunt", tmp_path, partly_in_jit(program, 99, "bump_left"), "--fail-on", "single-thread", status=status)


def test_every_report_says_that_a_stored_recording_was_cut_short(tmp_path):
    whole = write_recording(tmp_path, "web-0")
    cut, profile = tmp_path / "cut.data", tmp_path / "cut.hitmap"
    cut.write_bytes(whole.read_bytes()[:3000])
    hitmap("collect", cut, "--set-host", "web-0", "-o", profile, status=3)
    with Cluster(tmp_path) as cluster:
        cluster.send([profile])
        for sources in [profile], ["--cluster", cluster.reporter]:
            for command in "hunt", "c2c", "mem", "report":
                assert "a recording of web-0 was cut short" in prose(hitmap(command, *sources).stdout)
