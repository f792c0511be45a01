"""A fleet that is too large to be merged at once gives the answers of one that is not. The samples are simulated."""
import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from cluster import Cluster, wait_for, write_recording
from crowds import crowded_program
from harness import hitmap, hitmap_json, run, tool
from other_builds import build_format_1
from perfdata import CONTEXT_USER, LOCAL_HITM, MEMORY, Field, memory_events
from scenes import HEAP, PID, Scene

SERVICES, HOSTS_OF_EACH, SCATTERED, QUIET_SAMPLES = 5, 4, 300, 250_000
LIBRARY = 0x7f00_0000_0000
DAY = "--day", "2026-01-01"


def write_day(program, folder, day=0, loads=1000):
    """Copies of a host with some sharing, many minor findings, and enough quiet samples to make them a large fleet."""
    return write_copies(Scene(program, day=day).stats(loads).connection(400), folder)


def write_copies(scene, folder):
    program, recording = scene.program, scene.recording
    recording.mmap(PID, LIBRARY, 1 << 20, "/nowhere/libshop.so", build_id="5e" * 20)
    for number in range(SCATTERED):
        scene.samples.append((recording.load, LIBRARY + 16 * number,
                              {"address": HEAP + 4096 * (number + 1), "source": LOCAL_HITM, "weight": 50 + number}))
    recording.load(PID, program.symbols["read_word"], HEAP + (1 << 23))
    recording.records.append(recording.records[-1] * QUIET_SAMPLES)
    data, clones = scene.write(folder), folder / "clones"
    hitmap("collect", data, "--set-label", "service=shop", "-o", folder / "one.hitmap")
    data.unlink()
    clones.mkdir()
    run(tool("clone_profiles"), SERVICES * HOSTS_OF_EACH, SERVICES, clones, folder / "one.hitmap")
    return clones


@pytest.fixture(scope="module")
def fleet(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    profiles, merged = write_day(shop, folder), folder / "merged.hitmap"
    hitmap("merge", profiles, "-o", merged)
    with_summaries = folder / "with-summaries"
    with_summaries.mkdir()
    for profile in profiles.iterdir():
        hitmap("merge", profile, "-o", with_summaries / profile.name)
    with Cluster(folder, 2, options=("--rollup-batch", 2)) as cluster:
        cluster.send([profiles])
        yield SimpleNamespace(profiles=profiles, merged=merged, with_summaries=with_summaries,
                              shards=("--cluster", cluster.reporter))


def rounded(number):
    """A host's costs are added up in another order when some findings are minor."""
    return round(float(number), 12)


def ranking(report):
    return [(found["id"], found["verdict"], found["contended_loads"], found["share"], found["hosts"])
            for found in report["findings"]]


def test_the_leading_findings_are_those_of_the_whole(fleet):
    whole = hitmap_json("hunt", fleet.profiles, "--top", 100_000)
    assert len(whole["findings"]) == SERVICES * (SCATTERED + 2)
    for source in [fleet.profiles], [fleet.merged], fleet.shards:
        leading = hitmap_json("hunt", *source, "--top", 30)
        assert ranking(leading) == ranking(whole)[:30] and leading["samples"] == whole["samples"]
        assert "Not listed: 1,500 findings with 29.9% of the cost (1,500 unclear)" in hitmap("hunt", *source).stdout
    last = ranking(whole)[-1]
    assert ranking(hitmap_json("hunt", *fleet.shards, "--explain", last[0])) == [last]


@pytest.mark.parametrize("view", [("c2c",), ("mem",), ("report", "-s", "dso,sym")], ids=" ".join)
def test_the_totals_are_those_of_a_hitmap_that_merges_all_at_once(fleet, view):
    expected = run(build_format_1(), *view, fleet.with_summaries, "--format", "csv").stdout
    for source in [fleet.profiles], [fleet.merged], fleet.shards:
        assert hitmap(*view, *source, "--format", "csv").stdout == expected


def test_the_merge_is_the_same_however_it_was_made(fleet, tmp_path):
    files = sorted(fleet.profiles.iterdir())
    halves = [tmp_path / "first.hitmap", tmp_path / "second.hitmap"]
    hitmap("merge", *files[:7], "-o", halves[0])
    hitmap("merge", *files[7:], "-o", halves[1])
    for number, source in enumerate([halves, fleet.shards, fleet.shards, [fleet.merged], [fleet.profiles, "-j", 1]]):
        hitmap("merge", *source, "-o", tmp_path / f"{number}.out")
        assert (tmp_path / f"{number}.out").read_bytes() == fleet.merged.read_bytes(), source
    assert "newer than this hitmap" in run(build_format_1(), "hunt", fleet.merged, status=1).stderr


def test_one_service_is_read_without_the_others(fleet, tmp_path):
    expected = hitmap_json("hunt", *sorted(fleet.profiles.iterdir())[::SERVICES])
    for source in [fleet.profiles], [fleet.merged], fleet.shards:
        assert hitmap_json("hunt", *source, "--service", "shop") == expected
    damaged = tmp_path / "damaged.hitmap"
    damaged.write_bytes(fleet.merged.read_bytes()[:-100] + bytes(100))
    assert hitmap_json("hunt", damaged, "--service", "shop") == expected
    assert "the part of 'shopv4'" in hitmap("hunt", damaged, status=1).stderr


def test_nights_and_a_diff_see_what_changed_and_nothing_else(fleet, shop, tmp_path):
    later = write_day(shop, tmp_path, day=1, loads=4000)
    out = tmp_path / "out"
    hitmap("nightly", *fleet.shards, *DAY, "--out", out, "--split-by", "service")
    hitmap("nightly", later, "--out", out, "--split-by", "service")
    assert (out / "2026-01-01/profile.hitmap").read_bytes() == fleet.merged.read_bytes()
    night = json.loads((out / "2026-01-02/report.json").read_text())
    for changes in night["changes"], hitmap_json("diff", fleet.profiles, later)["changes"]:
        changed = [(change["object"], change["change"]) for change in changes
                   if change["change"] in ("new", "worse", "gone")]
        assert changed == [("stats", "worse")] * SERVICES
    own = json.loads((out / "services/shopv3/2026-01-02/report.json").read_text())
    assert [found["id"] for found in own["findings"][:2]] == [
        found["id"] for found in hitmap_json("hunt", later, "--service", "shopv3")["findings"][:2]]


def test_a_night_says_of_each_finding_what_hunt_says(tmp_path):
    """It reads in full only the findings that its page lists. The others are brief."""
    variables = 30
    program = crowded_program(tmp_path, variables)
    scene = Scene(program, events=memory_events(MEMORY | Field.CALLCHAIN)).stats(1000).connection(400)
    for number in range(variables):
        for thread in range(2):
            scene.use(thread, f"crowd_{number}", 8 * thread, 6 + number, 6)
    callers = [program.symbols[name] + 1 for name in ("main", "read_count")]
    scene.samples = [(add, ip, {**details, "stack": (CONTEXT_USER, ip, callers[number % 2])})
                     for number, (add, ip, details) in enumerate(scene.samples)]
    profiles = write_copies(scene, tmp_path)
    hitmap("nightly", profiles, "--out", tmp_path / "out")
    rows = json.loads((tmp_path / "out/2026-01-01/report.json").read_text(), parse_float=rounded)["findings"]
    whole = json.loads(hitmap("hunt", profiles, "--format", "json").stdout, parse_float=rounded)["findings"]
    expected = {found["id"]: found for found in whole}
    full, brief = [row for row in rows if "advice" in row], [row for row in rows if "advice" not in row]
    assert len(full) == 100
    assert sum(row["verdict"] == "false-sharing" for row in brief) == SERVICES * (variables + 2) - 100
    assert {"stats", "struct connection"} < {row["object"] for row in full}
    assert len({str(code["callers"]) for code in full[0]["fields"][0]["code"]}) == len(callers)
    assert full == [expected[row["id"]] for row in full]
    for row in brief:
        found = expected[row["id"]]
        fields = [{key: field[key] for key in ("name", "offset", "readers", "writers")} for field in found["fields"]]
        assert row == {**{key: found[key] for key in row}, "fields": fields}


def test_it_is_named_later_like_a_small_one(shop, tmp_path):
    debug = tmp_path / "debug" / str(shop.path).lstrip("/")
    debug.parent.mkdir(parents=True)
    debug.write_bytes(shop.path.read_bytes())
    stripped = SimpleNamespace(**{**vars(shop), "path": tmp_path / "shop"})
    run("strip", shop.path, "-o", stripped.path)
    cache = tmp_path / "cache/.build-id" / shop.build_id[:2] / shop.build_id[2:]
    cache.mkdir(parents=True)
    debug.rename(cache / "elf")
    profiles = write_day(stripped, tmp_path)
    naming = "--buildid-dir", tmp_path / "cache"
    assert "stats" not in [found["object"] for found in hitmap_json("hunt", profiles)["findings"]]
    named = hitmap_json("hunt", profiles, *naming)["findings"]
    alone = hitmap_json("hunt", profiles, *naming, "--service", "shopv2")["findings"]
    assert [found["object"] for found in alone[:2]] == ["stats", "struct connection"]
    for found in alone[:2]:
        assert [other["fields"] for other in named if other["id"] == found["id"]] == [found["fields"]]


def test_rollups_merge_as_a_day_fills_though_each_recording_has_a_label_of_its_own(tmp_path):
    def members_of_rollups():
        with closing(sqlite3.connect(cluster.data() / "shard.db", timeout=60)) as store:
            return [count for (count,) in store.execute("SELECT recordings FROM rollups")]

    profiles = [tmp_path / f"{number}.hitmap" for number in range(32)]
    with Cluster(tmp_path, options=("--rollup-batch", 4)) as cluster:
        for number, profile in enumerate(profiles):
            recording = write_recording(tmp_path, f"web-{number}")
            hitmap("collect", recording, "--set-label", f"pod=p{number}", "-o", profile)
            cluster.send([profile])
            if number % 4 == 3:
                wait_for(lambda: sum(members_of_rollups()) == number + 1, "a roll-up")
        assert len(members_of_rollups()) <= 3
        cluster.assert_holds(profiles)
        cluster.assert_holds(profiles[7:8], "--label", "pod=p7")
