"""A recording from the future is flagged, and takes over no window or night. The recordings are simulated."""
import json
import time

import pytest

from cluster import DAY, FIRST_DAY, Cluster, write_fleet, write_recording
from harness import hitmap

LATER = int(time.time()) + 3000 * DAY
LATER_DAY = time.strftime("%Y-%m-%d", time.gmtime(LATER))


@pytest.fixture
def recordings(tmp_path):
    return [*write_fleet(tmp_path / "in", 2), write_recording(tmp_path / "in", "wrong-clock", start=LATER)]


def counted(*words):
    done = hitmap("hunt", *words, "--format", "json")
    return json.loads(done.stdout)["recordings"], done.stderr


def night_of(out, *words):
    warnings = hitmap("nightly", *words, "--out", out).stderr
    (night,) = out.glob("2*")
    return night.name, json.loads((night / "report.json").read_text())["recordings"], warnings


@pytest.mark.parametrize("form", ["recordings", "profiles"])
def test_files(recordings, tmp_path, form):
    sources = recordings
    if form == "profiles":
        sources = [path.with_suffix(".hitmap") for path in recordings]
        flagged = ["future" in hitmap("collect", path, "-o", out).stderr for path, out in zip(recordings, sources)]
        assert flagged == [False, False, True]
    count, warnings = counted(*sources, "--quiet")
    assert count == 3 and f"included 1 recording from the future, up to {LATER_DAY}" in warnings
    count, warnings = counted(*sources, "--since", FIRST_DAY)
    assert count == 2 and "left out 1 recording from the future" in warnings and "wrong-clock" in warnings
    assert "future" in hitmap("hunt", *sources, "--since", "1h", status=1).stderr
    assert counted(*sources, "--since", LATER_DAY)[0] == 1
    assert counted(*sources, "--since", FIRST_DAY, "--until", LATER + DAY)[0] == 3

    *night, warnings = night_of(tmp_path / "out", *sources)
    assert night == ["2026-01-01", 2] and "left out 1 recording from the future" in warnings
    assert night_of(tmp_path / "asked", *sources, "--day", LATER_DAY)[:2] == (LATER_DAY, 1)
    assert "future" in hitmap("nightly", sources[-1], "--out", tmp_path / "none", status=1).stderr


def test_a_merged_profile_stays_whole_and_on_its_day(recordings, tmp_path):
    hitmap("merge", *recordings, "-o", tmp_path / "all")
    count, warnings = counted(tmp_path / "all", "--since", FIRST_DAY)
    assert count == 3 and "included 1 recording from the future" in warnings
    assert night_of(tmp_path / "out", tmp_path / "all")[:2] == ("2026-01-01", 3)


def test_a_clock_that_is_minutes_ahead_is_no_future(tmp_path):
    count, warnings = counted(write_recording(tmp_path, "early", start=int(time.time()) + 600), "--since", "1h")
    assert count == 1 and "future" not in warnings


def test_a_cluster(recordings, tmp_path):
    with Cluster(tmp_path) as cluster:
        assert "from the future" in cluster.send(recordings).stderr
        source = "--cluster", cluster.reporter
        count, warnings = counted(*source)
        assert count == 3 and "included 1 recording from the future" in warnings
        count, warnings = counted(*source, "--since", FIRST_DAY)
        assert count == 2 and "left out 1 recording from the future" in warnings
        assert night_of(tmp_path / "out", *source, "--since", FIRST_DAY)[:2] == ("2026-01-01", 2)


def test_a_night_in_the_future_pushes_out_no_other(recordings, tmp_path):
    out = tmp_path / "out"
    second = write_recording(tmp_path / "second", "web-0", start=FIRST_DAY + DAY)
    hitmap("nightly", recordings[-1], "--day", LATER_DAY, "--out", out)
    for source in recordings[0], second:
        hitmap("nightly", source, "--out", out, "--keep-nights", 2)
    assert sorted(path.name for path in out.glob("2*")) == ["2026-01-01", "2026-01-02", LATER_DAY]
