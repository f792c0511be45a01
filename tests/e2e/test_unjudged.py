"""What could not be judged is counted, and does not pass for clean. The recordings are simulated."""
import platform

import pytest

from cluster import write_recording
from harness import hitmap, hitmap_json
from perfdata import L1_HIT
from scenes import Scene, prose
from test_inference import HEAP, PERIOD, PID, Program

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
        recording.sample(PID, JIT_CODE + 64, tid=PID + 7, cpu=7, time=2 * 10**9 + tick * PERIOD, registers=[0] * 8)
    return program.write(recording, f"{percent}-{len(functions)}.data")


@pytest.mark.parametrize("percent, status", [(0, 0), (18, 0), (21, 3), (99, 3)])
def test_a_fifth_unjudged_is_no_clean_result(program, percent, status):
    path = partly_in_jit(program, percent, "bump_left")
    report = hitmap_json("hunt", path, *GATE, status=status)
    coverage = report["coverage"]
    assert not report["findings"] and bool(report["missing"]) == bool(status)
    assert coverage["unjudged_share"] == pytest.approx(percent / 100, abs=0.01)
    assert coverage["unjudged_cpu_seconds"] == pytest.approx(coverage["cpu_seconds"] * coverage["unjudged_share"])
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


def test_the_hottest_unjudged_functions_are_named(program):
    recording = program.side_by_side("bump_left")
    for function, count in ("read_left", 30), ("read_right", 70):
        for tick in range(count):
            program.stall(recording, function, 0, 200 + tick, pointer=8)
    path = program.write(recording)
    listed = hitmap_json("hunt", path)["coverage"]["unjudged_functions"]
    assert [(row["sym"], row["dso"], row["cpu_seconds"]) for row in listed] == [
        ("read_right", "libpair.so", 70 * PERIOD / 1e9), ("read_left", "libpair.so", 30 * PERIOD / 1e9)]
    assert all(row["remedy"] for row in listed)
    assert "35.0% read_right libpair.so timer: the address is not in the process" in prose(hitmap("hunt", path).stdout)
    assert "read_right" in hitmap("hunt", path, "--format", "html").stdout


def test_a_host_with_no_usable_timer_sample_counts(program, tmp_path):
    program.side_by_side("bump_left", host="good").write(tmp_path / "good.data")
    blind = program.recording(host="blind")
    blind.sample(PID, JIT_CODE, registers=[0] * 8, count=100)
    blind.write(tmp_path / "blind.data")
    assert hitmap_json("hunt", tmp_path, *GATE, status=3)["coverage"]["unjudged_share"] == 0.5


def taking_turns(program, cpus, with_cpu=True, turn=10, ticks=(200, 200)):
    """Two threads that would share a line falsely run for `turn` ticks at a time, one after the other."""
    recording, left = program.recording(with_cpu=with_cpu), list(ticks)
    for tick in range(2 * max(ticks)):
        thread = tick // turn % 2
        if left[thread]:
            left[thread] -= 1
            program.stall(recording, ("bump_left", "bump_right")[thread], thread, tick, cpu=cpus[thread])
    return program.write(recording, "turns.data")


@pytest.mark.parametrize("cpus, with_cpu, turn", [((0, 0), True, 10), ((0, 0), False, 10), ((0, 1), True, 200)])
def test_busy_threads_that_never_ran_side_by_side_are_no_clean_result(program, tmp_path, cpus, with_cpu, turn):
    path = taking_turns(program, cpus, with_cpu, turn)
    report = hitmap_json("hunt", path, *GATE, status=3)
    assert not report["findings"] and report["coverage"]["serial_share"] == 1
    texts = [report["summary"], *report["missing"], hitmap("hunt", path).stdout, hitmap("diff", path, path).stdout,
             hitmap("hunt", path, "--format", "html").stdout, hitmap("nightly", path, "--out", tmp_path).stdout]
    assert all("since busy threads never ran side by side" in prose(text) for text in texts)


def test_one_busy_thread_needs_no_other_beside_it(program):
    hitmap("hunt", taking_turns(program, (0, 0), ticks=(400, 40)), *GATE)


@pytest.mark.parametrize("with_cpu", [True, False])
def test_threads_side_by_side_with_lines_of_their_own_are_clean(program, with_cpu):
    hitmap("hunt", program.write(apart(program, with_cpu)), *GATE)


@pytest.mark.parametrize("cpus, status", [((3, 3), 3), ((3, 4), 0)])
def test_hardware_samples_of_one_cpu_are_no_clean_result(shop, tmp_path, cpus, status):
    scene = Scene(shop)
    scene.samples.clear()
    for thread, cpu in enumerate(cpus):
        scene.use(thread, "stats", 8 * thread, 50, 50, source=L1_HIT, cpu=cpu)
    hitmap("hunt", scene.write(tmp_path), *GATE, status=status)


def apart(program, with_cpu=True):
    recording = program.recording(with_cpu=with_cpu)
    for tick in range(400):
        for thread in range(2):
            program.stall(recording, "bump_left", thread, tick, pointer=HEAP + 4096 * thread)
    return recording


def test_gone_needs_the_cost_to_be_gone(program):
    shared = program.write(program.side_by_side("bump_left", "bump_right", ticks=400), "shared.data")
    hidden = program.side_by_side("bump_left", ticks=400)
    for tick in range(400):
        program.stall(hidden, "bump_right", 1, tick, pointer=8)

    for other, change, reverse in [(program.write(apart(program), "apart.data"), "gone", "new"),
                                   (program.write(hidden, "hidden.data"), "unknown", "unknown"),
                                   (taking_turns(program, (0, 0)), "unknown", "unknown")]:
        for sides, expected in ((shared, other), change), ((other, shared), reverse):
            (row,) = hitmap_json("diff", *sides)["changes"]
            assert row["change"] == expected and (expected != "unknown" or "not judged" in row["reason"])


@pytest.mark.parametrize("ticks, change", [(100, "unknown"), (1000, "gone")])
def test_a_timer_recording_too_short_for_a_verdict_fixes_nothing(program, ticks, change):
    """Four lines each have 1 in 20 ticks: ten stalls in the short recording, where twelve are needed."""
    def write(name, ticks, apart):
        recording = program.recording()
        for tick in range(ticks):
            line = HEAP + 4096 * (tick % 20 if tick % 20 < 4 else 100 + tick)
            program.stall(recording, "bump_left", 0, tick, pointer=line)
            program.stall(recording, "bump_right", 1, tick, pointer=line + (apart or tick % 20 >= 4) * 2048)
        return program.write(recording, name)

    sides = write("long.data", 2000, False), write("short.data", ticks, change == "gone")
    (row,) = hitmap_json("diff", *sides)["changes"]
    assert row["change"] == change and row["new"]["verdict"] is None
