"""What a finding is worth, as a part of its service's CPU time and in cores. The recordings are simulated."""
import platform

import pytest

import perfdata
from cluster import Cluster
from harness import ROOT, hitmap, hitmap_json
from scenes import PID, Program, Scene, by_object, prose
from test_inference import HEAP
from test_inference import Program as TimerProgram

TICK_NS = 10**7
EVENTS = [*perfdata.memory_events(), perfdata.Event("cpu-clock", perfdata.MEMORY, type=1, period=TICK_NS)]


def add_ticks(scene, pid, count, period=TICK_NS):
    def tick(_, ip, time):
        scene.recording.sample(pid, ip, event=2, time=time, period=period)
    scene.samples += [(tick, scene.program.symbols["read_word"], {})] * count


def timed_scene(program, cores, seconds=1, **options):
    """Hardware samples, beside a timer that saw so many cores busy, and one idle."""
    scene = Scene(program, seconds=seconds, events=EVENTS, **options)
    ticks = seconds * 10**9 // TICK_NS
    add_ticks(scene, PID, cores * ticks)
    add_ticks(scene, 0, ticks)
    return scene


def worth(*sources):
    return {name: (found["cpu_share"], found["cores"], found["services"])
            for name, found in by_object(hitmap_json("hunt", *sources)["findings"]).items()}


def near(cpu_share, cores, *services):
    return pytest.approx(cpu_share, rel=0.02), pytest.approx(cores, rel=0.02), list(services)


def test_hardware_samples_give_an_upper_bound_over_the_fleet(shop, tmp_path):
    """100 loads x 40,000 x 100 cycles are 0.2 s at 2 GHz."""
    for host, seed in ("web-0", 0), ("web-0", 1), ("web-1", 0):
        timed_scene(shop, 4, host=host, seed=seed, period=40_000).stats(100).write(tmp_path / "in")
    assert worth(tmp_path / "in") == {"stats": near(0.05, 0.4, "shop")}
    words = "at most 5.0% of the CPU time of shop, or 0.40 cores"
    for form in "text", "html":
        text = prose(hitmap("hunt", tmp_path / "in", "--format", form).stdout)
        assert words in text and "worth fixing" not in text
    assert words in hitmap("nightly", tmp_path / "in", "--out", tmp_path / "nights").stdout
    with Cluster(tmp_path) as cluster:
        cluster.send([tmp_path / "in"])
        assert worth("--cluster", cluster.reporter) == worth(tmp_path / "in")


def test_the_bound_never_passes_the_whole(shop, tmp_path):
    assert worth(timed_scene(shop, 2, period=10**7).stats().write(tmp_path)) == {"stats": near(1, 2, "shop")}


def test_without_cpu_time_it_is_unknown(shop, tmp_path):
    Scene(shop, "untimed", period=10**6).stats().write(tmp_path)
    assert worth(tmp_path) == {"stats": (None, None, ["shop"])}
    assert "worth" not in hitmap("hunt", tmp_path).stdout.lower()
    assert {found[:2] for found in worth(ROOT / "tests/fixtures/format-1.hitmap").values()} == {(None, None)}
    timed_scene(shop, 4, period=40_000).stats().write(tmp_path)
    assert worth(tmp_path) == {"stats": near(0.05, 0.2, "shop")}


def test_a_service_is_the_label_or_else_the_program(shop, tmp_path):
    scene = timed_scene(shop, 1, period=40_000).stats()
    scene.recording.mmap(PID + 50, 0x400000, 0x1000, "/bin/batch")
    add_ticks(scene, PID + 50, 300)
    recording = scene.write(tmp_path)
    assert worth(recording) == {"stats": near(0.2, 0.2, "shop")}
    hitmap("collect", recording, "--set-label", "service=store", "-o", tmp_path / "store.hitmap")
    assert worth(tmp_path / "store.hitmap") == {"stats": near(0.05, 0.2, "store")}


@pytest.mark.parametrize("period, is_worth_fixing", [(1000, False), (40_000, True)])
def test_it_says_when_nothing_is_worth_fixing(shop, tmp_path, period, is_worth_fixing):
    timed_scene(shop, 4, period=period).stats(50).write(tmp_path / "in")
    report = hitmap_json("hunt", tmp_path / "in")
    assert report["findings"][0]["share"] == 1
    hitmap("nightly", tmp_path / "in", "--out", tmp_path / "nights")
    night = tmp_path / "nights/2026-01-01"
    texts = [report["summary"], hitmap("hunt", tmp_path / "in").stdout,
             *((night / name).read_text() for name in ("summary.txt", "report.html", "report.json"))]
    assert {"Nothing found is worth fixing" in prose(text) for text in texts} == {not is_worth_fixing}


def test_a_small_part_of_many_cores_is_worth_fixing(shop, tmp_path):
    scene = Scene(shop, period=300_000, events=EVENTS).stats()
    add_ticks(scene, PID, 300, period=10**9)
    assert worth(scene.write(tmp_path)) == {"stats": near(0.005, 1.5, "shop")}
    assert "worth fixing" not in hitmap_json("hunt", tmp_path)["summary"]


@pytest.mark.parametrize("victim, saved", [("bump_left", 0.75 + 0.75), ("read_left", 1 + 0.75)])
def test_the_timer_leaves_out_what_an_atomic_takes_anyway(tmp_path, victim, saved):
    """Two threads do nothing but wait for the line, and two others work on lines of their own."""
    program = TimerProgram(tmp_path, platform.machine())
    recording = program.side_by_side(victim, "bump_right")
    for tick in range(100):
        for thread in 2, 3:
            program.stall(recording, "bump_left", thread, tick, pointer=HEAP + 4096 * thread)
    (found,) = hitmap_json("hunt", program.write(recording))["findings"]
    assert (found["share"], found["cpu_share"], found["cores"]) == pytest.approx((0.5, saved / 4, saved), rel=0.02)


def test_hosts_are_counted_out_of_those_that_ran_the_program(shop, tmp_path):
    for host in range(4):
        Scene(shop, f"web-{host}").stats(100 if host else 0).write(tmp_path / "in")
    Scene(Program(tmp_path, "-g", name="pay"), "pay-0").total().write(tmp_path / "in")
    findings = hitmap_json("hunt", tmp_path / "in")["findings"]
    hosts = {found["dso"]: (found["hosts"], found["hosts_seen"]) for found in findings}
    assert hosts == {"shop": (3, 4), "pay": (1, 1)}
