"""Any mix of sources gives one result, in which each recording counts once."""
import gzip
import os
import random
import shutil
import subprocess

import pytest

from harness import HITMAP, ROOT, hitmap, hitmap_json
from perfdata import LOCAL_HITM, Recording

DAY = 86400
NEW_YEAR = 1767225600
VIEWS = [("c2c", "--show-all"), ("c2c", "--functions"), ("c2c", "--double-cl"), ("mem",), ("report",), ("hunt",)]


def record(path, number, samples=60, dated=True):
    rng = random.Random(number)
    recording = Recording(host=f"web-{number}", wall_seconds=NEW_YEAR + number * DAY if dated else None)
    base = rng.randrange(1, 1 << 20) << 20
    recording.comm(10, "app")
    recording.mmap(10, base, 0x1000, "/srv/app", build_id="ab" * 20)
    recording.mmap(10, base + 0x4000, 0x1000, "/srv/app", offset=0x2000, prot="rw", build_id="ab" * 20)
    for _ in range(samples):
        thread = rng.randrange(2)
        where = dict(address=base + 0x4000 + 64 * rng.randrange(3) + 8 * thread, tid=10 + thread, cpu=4 * thread)
        recording.load(10, base + 16 * rng.randrange(4), source=LOCAL_HITM, weight=rng.randrange(50, 500), **where)
        recording.store(10, base + 0x100, **where)
    return recording.write(path)


@pytest.fixture
def recordings(tmp_path):
    (tmp_path / "hosts").mkdir()
    return [record(tmp_path / "hosts" / f"web-{number}.data", number) for number in range(4)]


def collect(source, output, *options, **more):
    hitmap("collect", source, "-o", output, *options, **more)
    return output


def merge(output, *sources):
    hitmap("merge", *sources, "-o", output)
    return output


def test_order_grouping_and_repeats_change_no_byte(recordings, tmp_path):
    a, b, c, d = recordings
    whole = merge(tmp_path / "whole", a.parent).read_bytes()
    copy = shutil.copy(a, tmp_path / "copy")
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(b.read_bytes()))
    left, right = merge(tmp_path / "left", d, a), merge(tmp_path / "right", collect(c, tmp_path / "c"), b)
    for sources in [(d, c, b, a), (a, a, copy, packed, b, c, d), (right, left), (left, a, right, tmp_path / "c"),
                    (tmp_path / "whole", left), ("-j1", a.parent), ("-j7", a.parent)]:
        assert merge(tmp_path / "again", *sources).read_bytes() == whole, sources


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_a_view_is_the_same_from_recordings_and_profiles(recordings, tmp_path, view):
    one = recordings[0]
    alone = hitmap_json(*view, one)
    assert alone["samples"] == 120
    assert hitmap_json(*view, collect(one, tmp_path / "one")) == alone
    assert hitmap_json(*view, one, shutil.copy(one, tmp_path / "copy")) == alone
    assert hitmap_json(*view, merge(tmp_path / "all", *recordings)) == hitmap_json(*view, one.parent)


def test_threads_on_one_recording_change_no_byte(tmp_path):
    long = record(tmp_path / "long.data", 0, samples=100)
    recording = Recording()
    rng = random.Random(1)
    for line in range(400):
        recording.load(10, 0x1000 + rng.randrange(50), 0x9000 + 8 * line, LOCAL_HITM, tid=10 + line % 3, cpu=line % 8,
                       physical=(1 + line % 2) << 12, count=50)
        recording.store(10, 0x2000, 0x9000 + 8 * rng.randrange(400), tid=11, physical=4096, count=50)
    rng.shuffle(recording.records)
    recording.write(long)
    assert long.stat().st_size > 3 << 20  # several chunks
    profiles = [collect(long, tmp_path / f"j{jobs}", "-j", jobs, "--keep", "all").read_bytes() for jobs in (1, 2, 5)]
    assert profiles[0] == profiles[1] == profiles[2]


def test_standard_input_takes_a_recording_or_a_profile(recordings, tmp_path):
    expected = hitmap_json("c2c", recordings[0])
    for path in recordings[0], collect(recordings[0], tmp_path / "profile"):
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
            assert hitmap_json("c2c", "-", stdin=pipe.stdout) == expected


def test_a_profile_can_go_down_a_pipe(recordings, tmp_path):
    piped = subprocess.run([HITMAP, "collect", "-q", recordings[0], "-o", "-"], stdout=subprocess.PIPE, check=True)
    assert piped.stdout == collect(recordings[0], tmp_path / "file").read_bytes()


def test_the_default_source_is_perf_data(recordings, tmp_path):
    assert "perf.data: cannot open" in hitmap("report", cwd=tmp_path, status=1).stderr
    shutil.copy(recordings[0], tmp_path / "perf.data")
    assert hitmap_json("report", cwd=tmp_path)["samples"] == 120


def test_folders_are_searched_by_content(recordings, tmp_path):
    folder = recordings[0].parent
    (folder / "deeper").mkdir()
    recordings[1].rename(folder / "deeper" / "no-suffix")
    (folder / "notes.txt").write_text("not ours\n")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "fifo")
    assert hitmap_json("report", folder)["recordings"] == 4


@pytest.mark.parametrize("name, content", [("junk.data", b"junk" * 50), ("empty.hitmap", b""),
                                           ("short.bin", b"PERFILE2\x68"), ("cut", None)])
def test_one_bad_file_is_named_and_skipped(recordings, tmp_path, name, content):
    bad = recordings[0].parent / name
    bad.write_bytes(collect(record(tmp_path / "9", 9), tmp_path / "9p").read_bytes()[:-9] if content is None else content)
    report = hitmap_json("c2c", bad.parent, status=3)
    assert report["recordings"] == 4
    assert len(report["missing"]) == 1 and name in str(report["missing"][0])
    alone = hitmap("collect", bad, "-o", tmp_path / "out", status=1).stderr
    assert len(alone.splitlines()) == 1 and name in alone and "offset" in alone
    assert not (tmp_path / "out").exists()


def test_two_profiles_of_one_recording_conflict_until_replaced(recordings, tmp_path):
    old = collect(recordings[0], tmp_path / "old", "--set-host", "old")
    new = collect(recordings[0], tmp_path / "new", "--set-host", "new")
    assert "--replace" in hitmap("merge", old, new, "-o", tmp_path / "out", status=1).stderr
    assert merge(tmp_path / "out", "--replace", old, new).read_bytes() == new.read_bytes()
    assert merge(tmp_path / "out", "--replace", new, old).read_bytes() == old.read_bytes()
    assert merge(tmp_path / "out", recordings[0], old).read_bytes() == old.read_bytes()
    inside = merge(tmp_path / "inside", old, recordings[1])
    assert "inside a merged profile" in hitmap("report", "--replace", inside, new, status=1).stderr


def test_a_partial_overlap_is_refused_by_name(recordings, tmp_path):
    a, b, c, _ = recordings
    refusal = hitmap("report", merge(tmp_path / "ab", a, b), merge(tmp_path / "bc", b, c), status=1).stderr
    assert "overlap" in refusal and "web-1" in refusal and "web-0" not in refusal


def test_selection(recordings, tmp_path):
    profiles = [collect(path, tmp_path / f"{number}.hitmap", "--set-label", f"zone={'ab'[number % 2]}")
                for number, path in enumerate(recordings)]

    def taken(*options):
        return hitmap_json("report", *profiles, *options)["recordings"]

    assert taken("--host", "web-[01]") == 2
    assert taken("--label", "zone=a") == 2
    assert taken("--label", "zone=a", "--label", "zone=b") == 4
    assert taken("--label", "zone=a", "--host", "web-2") == 1
    assert taken("--since", "2026-01-02") == 3
    assert taken("--since", "2026-01-02", "--until", "2026-01-04T01:00+01:00") == 2
    assert "none of the 4" in hitmap("report", *profiles, "--host", "db-*", status=1).stderr
    merged = merge(tmp_path / "merged", *profiles)
    assert "cannot be split" in hitmap("report", merged, "--label", "zone=a", status=1).stderr
    assert hitmap_json("report", merged, "--host", "web-*")["recordings"] == 4


def test_an_undated_recording_is_left_out_aloud(recordings, tmp_path):
    undated = record(tmp_path / "undated", 7, dated=False)
    assert "1 undated" in hitmap("report", undated, recordings[0], "--since", "2026-01-01").stderr
    dated = collect(undated, tmp_path / "dated", "--recorded-at", "2026-03-01T10:00:00Z")
    assert hitmap_json("report", dated, *recordings, "--since", "2026-03-01")["recordings"] == 1


def test_a_merge_keeps_the_dimensions_that_all_have(recordings, tmp_path):
    a = collect(recordings[0], tmp_path / "a", "--keep", "cpu,weight")
    b = collect(recordings[1], tmp_path / "b", "--keep", "cpu")
    both = merge(tmp_path / "both", a, b)
    assert hitmap_json("report", "-s", "cpu", both) == hitmap_json("report", "-s", "cpu", *recordings[:2])
    assert "--keep weight" in hitmap("mem", "-s", "local_weight", both, status=(1, 2)).stderr
    assert "--keep weight" in hitmap("merge", a, b, "--keep", "weight", "-o", tmp_path / "no", status=1).stderr


def test_output_is_whole_or_absent(recordings, tmp_path):
    before = recordings[0].read_bytes()
    assert "over a recording" in hitmap("collect", "-o", *recordings, status=2).stderr
    assert recordings[0].read_bytes() == before
    assert "missing/out" in hitmap("collect", recordings[0], "-o", tmp_path / "missing/out", status=1).stderr
    assert "No space" in hitmap("collect", recordings[0], "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("words, hint", [
    (["frobnicate"], "the commands are: "), (["merge", "--frob"], "--output"), (["merge", "x"], "-o FILE"),
    (["collect", "-o", "x", "--keep", "frob"], "srcline"), (["collect", "-o", "x", "--set-label", "a"], "NAME=VALUE"),
    (["report", "--since", "2026-02-30"], "is not a time"), (["report", "-j"], "needs a value")])
def test_wrong_usage_says_what_would_be_right(words, hint):
    assert hint in hitmap(*words, status=2).stderr


def test_a_profile_of_format_1_still_opens_whole():
    """The fixture is two hosts from record(), collected with --keep all."""
    fixture = ROOT / "tests/fixtures/format-1.hitmap"
    for name, view in ("hunt", ["hunt"]), ("mem", ["mem", "-s", "host,cpu,sym,snoop"]), ("c2c", ["c2c", "--instances"]):
        expected = (ROOT / f"tests/fixtures/format-1.{name}.csv").read_text()
        assert hitmap(*view, fixture, "--format", "csv").stdout == expected
