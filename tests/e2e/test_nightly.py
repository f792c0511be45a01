"""hitmap nightly over a simulated week with a fix in it."""
import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from cluster import Cluster
from event_data import CYCLES, INSTRUCTIONS, metric, write_counts, write_model
from harness import HITMAP, hitmap, hitmap_json
from scenes import Scene, blind_recording, by_object, padded_shop, shop  # noqa: F401

NIGHT_FILES = ["profile.hitmap", "report.html", "report.json", "report.txt", "summary.txt"]
DAYS = [f"2026-01-0{day}" for day in range(1, 8)]
FIX, ABSENCE = 4, 5


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def nights(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_dir())


def report(folder, day):
    return json.loads((folder / DAYS[day] / "report.json").read_text())


@pytest.fixture(scope="module")
def week(shop, padded_shop, tmp_path_factory):
    """Only web-1 has the connections, and it is not recorded on one night."""
    folder = tmp_path_factory.mktemp("week")
    for day, name in enumerate(DAYS):
        program = shop if day < FIX else padded_shop
        Scene(program, "web-0", day=day).stats().total().write(folder / name)
        if day != ABSENCE:
            Scene(program, "web-1", day=day).stats().total().connection().write(folder / name)
    return folder


@pytest.fixture(scope="module")
def reports(week, tmp_path_factory):
    out = tmp_path_factory.mktemp("reports") / "new/folder"
    for name in DAYS:
        assert hitmap("nightly", week / name, "--out", out).stdout == (out / name / "summary.txt").read_text()
    return out


@pytest.fixture
def out(reports, tmp_path):
    return shutil.copytree(reports, tmp_path / "out")


def test_each_night_has_its_files_and_a_link(reports, week):
    assert nights(reports) == DAYS
    assert all(sorted(os.listdir(reports / name)) == NIGHT_FILES for name in DAYS)
    links = re.findall(r'<h2><a href="(\d[^"]*)"', (reports / "index.html").read_text())
    assert links == [f"{name}/report.html" for name in reversed(DAYS)]
    for source in week / DAYS[0], reports / DAYS[0] / "profile.hitmap":
        assert hitmap_json("hunt", source)["findings"] == report(reports, 0)["findings"]


def test_the_fix_shows_on_its_night_and_leads_the_page(reports):
    changed = [{row["object"]: row["change"] for row in report(reports, day)["changes"] if row["change"] != "same"}
               for day in range(7)]
    unknown = {"struct connection": "unknown"}
    assert changed == [{}, {}, {}, {}, {"stats": "gone"}, unknown, unknown]
    night = reports / DAYS[FIX]
    for name in "report.txt", "report.html":
        page = (night / name).read_text()
        assert page.index("1 gone.") < page.index("with hardware memory samples") < page.index("Threads contend for")
    summary = (night / "summary.txt").read_text()
    assert summary.startswith(f"hitmap {DAYS[FIX]}: 1 gone.\n") and "- gone: stats in shop" in summary
    assert "simulated" in summary and "1 gone." in (reports / "index.html").read_text()


def test_the_trend_tells_fixed_from_not_recorded(reports):
    trends = by_object(report(reports, 6)["trends"])
    levels = {name: [night["level"] for night in trend["nights"]] for name, trend in trends.items()}
    assert [night["day"] for night in trends["stats"]["nights"]] == DAYS
    assert levels["stats"] == pytest.approx([1, 1, 1, 1, 0, 0, 0], abs=0.01)
    assert levels["total"] == pytest.approx([1] * 7, abs=0.01)
    assert levels["struct connection"] == pytest.approx([1, 1, 1, 1, 1, None, 1], abs=0.01)
    text = (reports / DAYS[6] / "report.txt").read_text()
    assert "████···" in text and "█████?█" in text


def test_hosts_that_went_missing(reports, out, shop, tmp_path):
    assert report(reports, ABSENCE)["missing_hosts"] == [{"host": "web-1", "last_seen": DAYS[4], "reason": "no recording"}]
    assert "Missing hosts: web-1" in (reports / DAYS[ABSENCE] / "summary.txt").read_text()
    assert report(reports, 6)["missing_hosts"] == []
    summary = hitmap("nightly", blind_recording(tmp_path, "web-0", day=7), "--out", out).stdout
    assert "Nothing can be compared" in summary and "Missing hosts: web-0, web-1" in summary


def test_an_outage_hides_no_change(out, shop, tmp_path):
    hitmap("nightly", blind_recording(tmp_path, "web-0", day=7), "--out", out)
    regressed = Scene(shop, "web-0", day=8).stats().total().write(tmp_path)
    assert f"Since {DAYS[6]}:\n- new: stats" in hitmap("nightly", regressed, "--out", out, "--fail-on", "new", status=4).stdout
    assert "████···?█" in (out / "2026-01-09/report.txt").read_text()


def test_running_again_changes_nothing(reports, out, week):
    for day in 6, FIX:
        hitmap("nightly", week / DAYS[day], "--out", out)
    assert contents(out) == contents(reports)


def test_a_poorer_night_replaces_a_fuller_one_only_when_told_to(reports, out, week, shop, tmp_path):
    (tmp_path / "broken.data").write_bytes(b"PERFILE2")
    one_host = min((week / DAYS[6]).iterdir())
    others = [Scene(shop, f"db-{host}", day=6).total().write(tmp_path) for host in range(3)]
    for sources in [one_host, tmp_path / "broken.data"], [one_host], [one_host, "--force"], [one_host, *others]:
        refusal = hitmap("nightly", *sources, "--out", out, status=1).stderr
        assert "lacks 1 of its 2 recordings" in refusal and "--overwrite" in refusal
    assert contents(out) == contents(reports)
    hitmap("nightly", week / DAYS[6], *others, "--out", out)
    assert report(out, 6)["recordings"] == 5
    hitmap("nightly", one_host, "--out", out, "--overwrite")
    assert report(out, 6)["recordings"] == 1


def test_a_night_keeps_its_symbols_when_the_binary_is_gone(shop, tmp_path):
    binary = shutil.copy(shop.path, tmp_path / "deployed")
    nightly = "nightly", Scene(shop, path=binary).stats().write(tmp_path / "in"), "--out", tmp_path / "out"
    hitmap(*nightly)
    os.remove(binary)
    assert "lacks symbols" in hitmap(*nightly, status=1).stderr


def test_what_was_put_in_a_night_outlives_it(out, week):
    kept = [shutil.copy(min((week / day).iterdir()), out / day / "perf.data") for day in (DAYS[0], DAYS[6])]
    hitmap("nightly", kept[0], week / DAYS[6], "--out", out, "--keep-nights", 1)
    assert os.listdir(out / DAYS[0]) == ["perf.data"] and DAYS[0] not in (out / "index.html").read_text()
    assert sorted(os.listdir(out / DAYS[6])) == ["perf.data", *NIGHT_FILES]


def test_killed_and_concurrent_runs_leave_whole_nights(reports, out, week):
    command = [HITMAP, "nightly", week / DAYS[6], "--out", out]
    for _ in range(4):
        shutil.rmtree(out / DAYS[6], ignore_errors=True)
        shutil.rmtree(out / ".work", ignore_errors=True)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not (out / ".work/profile.hitmap").exists():
                time.sleep(0.0001)
            process.send_signal(signal.SIGKILL)
        assert not (out / DAYS[6]).exists() or contents(out / DAYS[6]) == contents(reports / DAYS[6])
    (out / ".work").mkdir(exist_ok=True)
    (out / ".work/report.json").write_text("{")
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    assert contents(out) == contents(reports)


def test_pruning_spares_other_folders_and_the_night_at_hand(out, week):
    for name in "2025-12-01", "notes":
        (out / name).mkdir()
        (out / name / "mine.txt").write_text("not a night")
    hitmap("nightly", week / DAYS[1], "--out", out, "--keep-nights", 2)
    assert nights(out) == ["2025-12-01", DAYS[1], DAYS[5], DAYS[6], "notes"]
    assert DAYS[0] not in (out / "index.html").read_text()


def test_an_unreadable_night_is_passed_over_and_named(out, week):
    (out / DAYS[5] / "profile.hitmap").write_bytes(b"damaged")
    assert "Incomplete" in hitmap("nightly", week / DAYS[6], "--out", out, status=3).stdout
    assert report(out, 6)["previous_day"] == DAYS[4] and DAYS[5] in report(out, 6)["missing"][0]


def test_fail_on_and_suppressions(out, week, tmp_path):
    arguments = ("nightly", week / DAYS[FIX], "--out", out, "--fail-on")
    hitmap(*arguments, "new,worse")
    hitmap(*arguments, "gone", status=4)
    (tmp_path / "accepted").write_text("stats\ntotal\n")
    summary = hitmap(*arguments, "gone", "--suppressions", tmp_path / "accepted").stdout
    assert "stats" not in summary and "total" not in summary
    for key in "findings", "changes", "trends":
        assert list(by_object(report(out, FIX)[key])) == ["struct connection"]


def test_which_day_is_taken(week, shop, tmp_path):
    def day_of(*arguments):
        folder = tmp_path / f"out-{len(os.listdir(tmp_path))}"
        hitmap("nightly", *arguments, "--out", folder)
        (name,) = nights(folder)
        return name, json.loads((folder / name / "report.json").read_text())["recordings"]

    for host, day in enumerate([0.99, 0.99, 1.01]):
        Scene(shop, f"web-{host}", day=day).write(tmp_path / "midnight")
    assert day_of(tmp_path / "midnight") == (DAYS[0], 3)
    assert day_of(week) == (DAYS[6], 2)
    assert day_of(week, "--day", DAYS[ABSENCE]) == (DAYS[ABSENCE], 1)
    assert day_of(Scene(shop, day=None).write(tmp_path / "undated"), "--day", "2030-05-06") == ("2030-05-06", 1)


def test_a_cluster_gives_its_last_whole_day(week, shop, tmp_path):
    out = tmp_path / "out"
    with Cluster(tmp_path) as cluster:
        nightly = ("nightly", "--cluster", cluster.reporter, "--out", out)
        assert "has no recording of" in hitmap(*nightly, status=1).stderr
        cluster.send([week / DAYS[FIX - 1], week / DAYS[FIX]])
        hitmap(*nightly, "--day", DAYS[FIX - 1])
        stale = hitmap(*nightly, status=3).stdout
        assert stale.startswith(f"hitmap {DAYS[FIX]}: 1 gone.") and "Incomplete: the cluster has no recording" in stale
        changes = by_object(cluster.json("diff", "--baseline", f"{DAYS[0]}..{DAYS[FIX]}")["changes"])
        assert (changes["stats"]["change"], changes["total"]["change"]) == ("gone", "same")

        for when in "yesterday", "today":
            cluster.send([Scene(shop, when, day=None).total().write(tmp_path / when)], "--recorded-at", when)
        assert "1 recording (simulated data) from 1 host" in hitmap(*nightly).stdout
        latest = json.loads((out / nights(out)[-1] / "report.json").read_text())
        assert latest["findings"][0]["worst_hosts"][0]["host"] == "yesterday"


def test_metrics_join_the_night_and_cannot_cost_it(week, tmp_path):
    events = write_model(tmp_path / "events", [metric("cycles_each", [CYCLES, INSTRUCTIONS], "a / b")])
    counts = write_counts(tmp_path / "counts.csv", {CYCLES: 300, INSTRUCTIONS: 100}, cpu_model="TOY", host="counter")
    out = tmp_path / "out"
    hitmap("nightly", week / DAYS[0], counts, "--out", out, "--event-dir", events)
    assert [(row["name"], row["pooled"]) for row in report(out, 0)["metrics"]] == [("cycles_each", 3)]
    assert report(out, 0)["coverage"]["blind_hosts"] == []
    assert "cycles_each" in (out / DAYS[0] / "report.html").read_text()
    hitmap("nightly", week / DAYS[1], counts, "--out", out, "--event-dir", tmp_path / "absent", status=3)
    assert report(out, 1)["findings"] and "no metrics" in report(out, 1)["missing"][0]


def test_a_failure_writes_nothing(out, reports, week):
    hitmap("nightly", week, status=2)
    assert "2027-01-01" in hitmap("nightly", week, "--day", "2027-01-01", "--out", out, status=1).stderr
    assert contents(out) == contents(reports)
