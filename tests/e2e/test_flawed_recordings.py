"""One wild value changes no result, and a recording that was cut short is told and counts once. All are simulated."""
import platform

import pytest

from cluster import Cluster, write_recording
from harness import hitmap, hitmap_json
from perfdata import L1_HIT, LOCAL_HITM
from scenes import PID, Scene, prose
from test_inference import HEAP, Program

WILD = [{"time": 1 << 44}, {"time": 2**64 - 2}, {"time": 3 * 10**9}, {"time": 1}, {"period": 1 << 40},
        {"period": 2**64 - 1}]


def with_load(scene, place, source=LOCAL_HITM, at=1.0, **wild):
    """Adds a load, with the wild values in place of its own."""
    def load(_, ip, time):
        scene.recording.load(PID, ip, scene.program.symbols[place], source, weight=100, **{"time": time, **wild})
    scene.samples.insert(int(at * len(scene.samples)), (load, scene.program.symbols["read_word"], {}))
    return scene


def ranking(path):
    return [(found["object"], found["verdict"]) for found in hitmap_json("hunt", path)["findings"]]


def changes(old, new):
    return {row["object"]: row["change"] for row in hitmap_json("diff", old, new)["changes"]}


@pytest.mark.parametrize("wild", WILD, ids=str)
def test_one_wild_value_changes_no_rank_and_no_change(shop, padded_shop, tmp_path, wild):
    sound = Scene(shop).stats(800).total(400).write(tmp_path)
    flawed = with_load(Scene(shop).stats(800).total(400), "total", **wild).write(tmp_path / "flawed")
    fixed = with_load(Scene(padded_shop).stats(800).total(1200), "total", L1_HIT, **wild).write(tmp_path / "fixed")
    assert ranking(flawed)[:2] == [("stats", "false-sharing"), ("total", "true-sharing")]
    assert hitmap_json("hunt", flawed)["findings"][0]["share"] == pytest.approx(2 / 3, abs=0.01)
    assert changes(sound, fixed) == {"stats": "gone", "total": "worse"}
    assert changes(sound, flawed)["stats"] == changes(flawed, sound)["total"] == "same"
    assert "far from all the others" in prose(hitmap("hunt", flawed).stdout)
    assert not hitmap_json("hunt", sound)["notes"]


def test_a_wild_time_does_not_make_a_hand_over_sharing(shop, tmp_path):
    verdicts = []
    for wild in {}, {"time": 1 << 44}:
        scene = Scene(shop).use(0, "stats", 0, 100, 100).use(1, "stats", 8, 100, 100)
        scene.random.shuffle = lambda samples: None
        path = with_load(scene, "stats", at=0.2, **wild).write(tmp_path / str(len(wild)))
        verdicts += [verdict for _, verdict in ranking(path)]
    assert verdicts == ["single-thread"] * 2


@pytest.mark.parametrize("pointer", [HEAP, HEAP + 8192])
def test_a_wild_period_of_the_timer_changes_no_share(tmp_path, pointer):
    program = Program(tmp_path, platform.machine())
    recording = program.side_by_side("bump_left", "bump_right")
    for tick in range(200):
        program.stall(recording, "bump_left", 2, tick, pointer=HEAP + 4096)
    program.stall(recording, "bump_left", 0, 100, pointer=pointer, period=1 << 44)
    (found,) = hitmap_json("hunt", program.write(recording))["findings"]
    assert (found["share"], found["cpu_share"]) == pytest.approx((0.5, 0.375), abs=0.01)


def test_lost_samples_are_no_improvement(shop, tmp_path):
    lossy = Scene(shop).stats(200)
    lossy.recording.lost_records(3 * len(lossy.samples))
    assert changes(Scene(shop).stats(800).write(tmp_path / "old"), lossy.write(tmp_path / "new")) == {"stats": "same"}


@pytest.fixture
def copies(tmp_path):
    """A whole recording, a copy of it that was cut short, and the profile of that."""
    whole = write_recording(tmp_path, "web-0")
    cut, profile = tmp_path / "cut.data", tmp_path / "cut.hitmap"
    cut.write_bytes(whole.read_bytes()[:3000])
    hitmap("collect", cut, "--set-host", "web-0", "--recorded-at", "2026-01-01", "-o", profile, status=3)
    return whole, cut, profile


def test_every_report_says_that_a_stored_recording_was_cut_short(copies, tmp_path):
    whole, _, profile = copies
    with Cluster(tmp_path) as cluster:
        cluster.send([profile])
        for sources in [profile], ["--cluster", cluster.reporter]:
            for command in "hunt", "c2c", "mem", "report":
                assert "a recording of web-0 was cut short" in prose(hitmap(command, *sources).stdout)
    for form in "text", "json", "html":
        assert "cut short" in prose(hitmap("diff", whole, profile, "--format", form).stdout)
    assert "cut short" in hitmap("hunt", profile, "--format", "csv").stderr
    hitmap("nightly", profile, "--out", tmp_path / "nights")
    for name in "../index.html", "summary.txt", "report.txt", "report.json", "report.html":
        assert "cut short" in prose((tmp_path / "nights/2026-01-01" / name).read_text())


def totals(*sources, **options):
    report = hitmap_json("c2c", *sources, **options)
    return report["recordings"], report["samples"]


def test_a_cut_copy_never_counts_beside_a_fuller_one(copies, tmp_path):
    whole, cut, profile = copies
    longer = tmp_path / "longer.data"
    longer.write_bytes(whole.read_bytes()[:4000])
    for sources in (whole, cut), (cut, whole), (profile, whole), (longer, profile, cut, whole):
        assert totals(*sources) == totals(whole)
    assert "fuller copy" in hitmap("hunt", cut, whole).stderr
    assert totals(cut, longer, status=3) == totals(longer, status=3) != totals(cut, status=3)
    with Cluster(tmp_path) as cluster:
        cluster.send([profile])
        cluster.send([whole])
        assert totals("--cluster", cluster.reporter) == totals(whole)


def test_a_cut_recording_of_another_host_counts(copies, tmp_path):
    assert totals(copies[2], write_recording(tmp_path, "web-1"))[0] == 2


def test_a_cut_copy_that_cannot_be_left_out_is_refused(copies, tmp_path):
    whole, cut, profile = copies
    hitmap("merge", profile, write_recording(tmp_path, "web-1"), "-o", tmp_path / "merged.hitmap")
    assert "would count twice" in hitmap("hunt", tmp_path / "merged.hitmap", whole, status=1).stderr
