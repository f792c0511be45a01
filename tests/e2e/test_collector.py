"""What the collector keeps of a recording, and what it will not claim. The recordings are constructed."""
import dataclasses
import re

import pytest

import perfdata
from harness import hitmap, hitmap_json
from perfdata import LOCAL_HITM, Recording
from scenes import Scene, shop  # noqa: F401

HEAP = 0x900000


@pytest.mark.parametrize("precise_ip, names_the_type", [(2, True), (1, False)])
def test_an_instruction_that_may_be_a_neighbour_gives_no_type(shop, tmp_path, precise_ip, names_the_type):  # noqa: F811
    events = [dataclasses.replace(event, flags=event.flags | precise_ip << 15) for event in perfdata.memory_events()]
    [finding] = hitmap_json("hunt", Scene(shop, events=events).connection().write(tmp_path))["findings"]
    assert finding["verdict"] == "false-sharing"
    assert finding["object"].startswith("struct ") == names_the_type


@pytest.mark.parametrize("description, command, simulated", [
    ("a real CPU", ["hitmap-simulated-recording"], 1), ("simulated Intel server", ["perf", "record"], 1),
    ("a real CPU", ["perf", "record", "hitmap-simulated-recording"], 0), ("a real CPU", None, 0)])
def test_a_recording_is_simulated_by_its_mark_or_its_cpu(tmp_path, description, command, simulated):
    """With no command, the section is cut short, which is no damage."""
    recording = Recording(cpu_description=description)
    recording.extra_features[11] = recording.pack("I", 3) if command is None else (
        recording.pack("I", len(command)) + b"".join(map(recording.counted, command)))
    recording.load(10, 0x100, HEAP, LOCAL_HITM)
    path = recording.write(tmp_path / "perf.data")
    assert hitmap_json("report", path)["simulated"] == simulated
    assert "malformed" not in hitmap("report", path).stderr


def test_a_very_large_recording_spills_and_is_abridged_with_exact_totals(tmp_path):
    """Over a million samples on contended lines: more than is held in memory, or kept in full."""
    recording = Recording()
    recording.mmap(10, HEAP, 0x1000, "[heap]", prot="rw")
    recording.load(10, 0x100, HEAP + 256, LOCAL_HITM)
    for site in range(100):
        recording.store(10, 0x1000 + site, HEAP + 256, count=2)
    recording.load(10, 0x200, HEAP, LOCAL_HITM)
    recording.records[-1] *= 1_100_000
    hitmap("collect", recording.write(tmp_path / "perf.data"), "-o", tmp_path / "profile")
    (tmp_path / "perf.data").unlink()

    hot, cold = hitmap_json("c2c", "--show-all", tmp_path / "profile")["lines"]
    assert (hot["lcl_hitm"], cold["lcl_hitm"], cold["stores"]) == (1_100_000, 1, 200)
    assert sum(access["stores"] for access in cold["accesses"]) == 200
    assert len(cold["accesses"]) < 20
    assert [access["sym"] for access in cold["accesses"]].count("(other functions)") == 1


def test_thousands_of_processes_keep_their_own_names_and_maps(tmp_path):
    """More than any of the collector's caches starts with."""
    recording = Recording()
    pids = range(1000, 2500)
    for pid in pids:
        recording.comm(pid, f"job{pid % 7}")
        recording.mmap(pid, 0x400000, 0x1000, f"/srv/tool{pid % 7}")
        recording.mmap(pid, HEAP, 0x1000, f"/srv/data{pid % 7}", prot="rw")
    for pid in list(pids) * 3:
        recording.load(pid, 0x400010, HEAP)
    [table] = hitmap_json("mem", "-s", "comm,dso,dso_daddr", recording.write(tmp_path / "perf.data"))["tables"]
    assert {(row["comm"], row["dso"], row["dso_daddr"]): row["samples"][0] for row in table["rows"]} == {
        (f"job{n}", f"tool{n}", f"data{n}"): 3 * sum(pid % 7 == n for pid in pids) for n in range(7)}


def test_an_access_keeps_its_nearest_callers(shop, tmp_path):  # noqa: F811
    scene = Scene(shop, events=perfdata.memory_events(perfdata.MEMORY | perfdata.Field.CALLCHAIN)).stats()
    callers = ["read_word", "write_word"]
    for _, ip, details in scene.samples:
        details["stack"] = [perfdata.CONTEXT_USER, ip, *(shop.symbols[name] for name in callers)]
    [finding] = hitmap_json("hunt", scene.write(tmp_path))["findings"]
    stacks = [code["callers"] for field in finding["fields"] for code in field["code"]]
    assert len(stacks) == 4 and all(stack == stacks[0] for stack in stacks)
    assert re.findall(r"(?:read|write)_word", str(stacks[0])) == callers
