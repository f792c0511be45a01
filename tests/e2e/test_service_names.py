"""A sample's cgroup names its service. The recordings here are simulated."""
import struct

import pytest

import perfdata
import spe
from harness import HITMAP, hitmap, hitmap_json, run
from other_builds import build_format_1
from perfdata import MEMORY, PLAIN, Event, Field, Recording
from scenes import PID, Scene

UID = "0f0e0d0c-1111-4222-8333-123456789abc"
ID = "c0ffee" * 10 + "1234"
POD = f"/kubepods/burstable/pod{UID}/{ID}"


def with_cgroups(**options):
    return Recording(*perfdata.memory_events(MEMORY | Field.CGROUP), cpu_description="simulated", **options)


def start(recording, pid, program="/bin/app"):
    recording.comm(pid, "app", exec=True)
    recording.mmap(pid, 0x400000, 0x1000, program)


def id_of(program, recording):
    profile = recording.with_suffix(".hitmap")
    profile.unlink(missing_ok=True)
    run(program, "collect", recording, "-o", profile, status=(0, 3))
    (row,) = hitmap_json("dump", profile)["tables"]["recordings"]
    return row["id_high"], row["id_low"]


def section(contents, magic):
    return contents + struct.pack("<Q", len(contents)) + magic


def facts(texts):
    return section(b"".join(f"{key}\0{text}\0".encode() for key, text in texts.items()), b"HITMAPS1")


def tables(path, *options):
    hitmap("collect", path, *options, "-o", path.with_suffix(".hitmap"))
    return hitmap_json("dump", path.with_suffix(".hitmap"))["tables"]


def samples_by_service(path, *options):
    return {row["name"]: row["samples"] for row in tables(path, *options)["services"] if row["samples"]}


@pytest.mark.parametrize("big_endian", [False, True])
def test_the_cgroup_comes_before_the_label_and_the_program(tmp_path, big_endian):
    recording = with_cgroups(big_endian=big_endian)
    for pid, path in enumerate(["/system.slice/shop.service", "/user.slice/user-7.slice/session-3.scope", POD,
                                f"/docker/{ID}", "/system.slice/a\nb\x1b.service"], 1):
        start(recording, pid)
        recording.cgroup(pid, path)
        recording.load(pid, 0x400010, 0x600000, count=pid)
    path = recording.write(tmp_path / "perf.data")
    named = {"shop": 1, f"pod/{UID}": 3, ID[:12]: 4, r"a\x0ab\x1b": 5}
    assert samples_by_service(path) == {**named, "app": 2}
    assert samples_by_service(path, "--set-label", "service=store") == {**named, "store": 2}


def test_a_thread_that_moves_changes_its_service(tmp_path):
    recording = with_cgroups()
    start(recording, 10)
    for unit, count in ("a", 1), ("b", 2), ("a", 4):
        recording.cgroup(10, f"/system.slice/{unit}.service")
        recording.load(10, 0x400010, 0x600000, count=count)
    assert samples_by_service(recording.write(tmp_path / "perf.data")) == {"a": 5, "b": 2}


def test_a_finding_lists_its_unit(shop, tmp_path):
    scene = Scene(shop, events=perfdata.memory_events(MEMORY | Field.CGROUP)).stats()
    scene.recording.cgroup(PID, "/system.slice/checkout.service")
    assert [found["services"] for found in hitmap_json("hunt", scene.write(tmp_path))["findings"]] == [["checkout"]]


def test_names_that_were_kept_are_used_and_leave_the_id_alone(tmp_path):
    recording = with_cgroups()
    for pid in 1, 2, 3:
        start(recording, pid)
    recording.cgroup(1, POD)
    unlisted = recording.cgroup(2, "/unlisted", listed=False)
    for pid in 1, 2, 3:
        recording.load(pid, 0x400010, 0x600000, count=pid)
    kept = facts({f"pod/{UID}": "shop/api-7d9f8c6b54-x9k2l", f"cgroup/{unlisted}": "/system.slice/late.service",
                  "process/3": "/system.slice/old.service", "process/1": "/wrong.service", "later/kind": "ignored"})
    for name, ending in ("alone", b""), ("before-jvms", section(struct.pack("<II", 99, 0), b"HITMAPJ1")):
        plain, named = tmp_path / f"{name}.data", tmp_path / f"{name}-named.data"
        plain.write_bytes(recording.file_bytes() + ending)
        named.write_bytes(recording.file_bytes() + kept + ending)
        assert samples_by_service(plain) == {f"pod/{UID}": 1, "app": 5}
        assert samples_by_service(named) == {"shop/api": 1, "late": 2, "old": 3}
        assert id_of(HITMAP, named) == id_of(build_format_1(), named)  # or a rollback would count it twice


def test_names_of_a_wrong_size_are_damage(tmp_path):
    recording = with_cgroups()
    recording.load(1, 0x400010, 0x600000)
    (tmp_path / "perf.data").write_bytes(recording.file_bytes() + struct.pack("<Q", 1 << 40) + b"HITMAPS1")
    assert "names of services" in str(hitmap_json("report", tmp_path / "perf.data", status=3)["missing"])


def test_spe_samples_take_the_cgroup_of_their_thread_or_process(tmp_path):
    recording = spe.SpeRecording(fields=PLAIN | Field.CGROUP, cpu_description="simulated")
    recording.events.append(Event("cpu-clock", PLAIN | Field.CGROUP, 1, 0))
    for pid in 10, 20:
        start(recording, pid)
    for tid in 11, 12:
        recording.fork(10, 10, tid)
    begin = recording.now

    def tick(tid, unit, time):
        recording.cgroup(tid, f"/system.slice/{unit}.service")
        recording.sample(10, 0x400010, event=2, tid=tid, time=begin + time)

    def loads(tid, count, time):
        recording.trace(spe.record(0x400010, address=0x600000, tid=tid, time=begin + time) * count)

    tick(10, "moved", 500)
    tick(10, "first", 200)
    tick(11, "threaded", 300)
    recording.comm(10, "next", exec=True, time=begin + 700)
    recording.mmap(10, 0x400000, 0x1000, "/bin/next", time=begin + 700)
    loads(10, 10, 100)  # before any timer sample
    loads(11, 20, 100)
    loads(12, 40, 250)  # the timer never saw this thread
    loads(20, 80, 300)  # nor this process
    loads(10, 160, 600)
    loads(10, 320, 800)  # nor this program
    assert samples_by_service(recording.write(tmp_path / "perf.data")) == {
        "first": 51, "threaded": 21, "app": 80, "moved": 161, "next": 320}
