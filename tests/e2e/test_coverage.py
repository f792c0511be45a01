"""Every report, in every format, counts the same recordings and calls the same ones blind."""
import json

import pytest

from event_data import CYCLES, write_counts
from harness import hitmap, hitmap_json
from scenes import Program, Scene, prose


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("shop"), "-g")


def test_a_perf_stat_source_is_counted_alike_everywhere(shop, tmp_path):
    fleet = tmp_path / "fleet"
    for host in "web-0", "web-1":
        Scene(shop, host).stats().write(fleet)
    for host in "web-0", "counter":
        write_counts(fleet / f"{host}.csv", {CYCLES: 300}, cpu_model="TOY", host=host)
    sources = sorted(fleet.iterdir())
    merged = tmp_path / "merged.hitmap"
    hitmap("merge", *sources, "-o", merged)

    reports = [hitmap_json(command, merged) for command in ("hunt", "c2c", "mem", "report")]
    reports += hitmap_json("diff", merged, merged)["sides"]
    assert {(report["recordings"], report["hosts"]) for report in reports} == {(4, 3)}
    assert "4 recordings from 3 hosts" in hitmap("c2c", merged).stdout
    summary = hitmap("nightly", *sources, "--out", tmp_path / "out").stdout
    assert "4 recordings (simulated data) from 3 hosts." in summary
    text = prose(hitmap("hunt", merged).stdout)
    assert "Recordings: 4," in text
    assert "Hosts: 3: 2 with hardware memory samples, 1 with perf stat counts only" in text
    assert reports[0]["coverage"]["blind_hosts"] == []
    assert reports[0]["findings"][0]["hosts_seen"] == 2


@pytest.mark.parametrize("loads, reason", [(0, "no loads were sampled"),
                                           (20, "the loads do not say where their data came from")])
def test_c2c_does_not_call_clean_what_hunt_calls_blind(shop, tmp_path, loads, reason):
    scene = Scene(shop)
    scene.samples.clear()
    load_from_nowhere = 2  # PERF_MEM_OP_LOAD, with no level
    recording = scene.use(0, "total", loads=loads, stores=20, source=load_from_nowhere).write(tmp_path)
    assert hitmap_json("hunt", recording)["coverage"]["blind_hosts"] == [{"host": "web-0", "reason": reason}]
    assert hitmap_json("c2c", recording)["remarks"] == [f"Contention is unknown in 1 of 1 recording: {reason}."]


@pytest.mark.parametrize("format", ["text", "html", "json"])
def test_every_report_shows_a_note(shop, tmp_path, format):
    whole = Scene(shop, "web-0").stats().write(tmp_path)
    scene = Scene(shop, "web-1").stats()
    recording = scene.recording
    recording.record(70, recording.pack("II", 1, 0))  # AUXTRACE_INFO, of Intel PT
    recording.record(71, recording.pack("QQQIiiI", 8, 0, 1, 0, -1, 0, 0), payload=bytes(8))
    traced = scene.write(tmp_path)
    note = "Intel PT trace data was skipped"
    for command in (["hunt"], ["c2c"], ["mem"], ["report"], ["diff", whole]):
        assert note in prose(hitmap(*command, traced, "--format", format).stdout), command
    assert f"old side: {note}" in prose(hitmap("diff", traced, whole, "--format", format).stdout)


def test_the_warning_and_the_report_name_the_same_binaries(shop, tmp_path):
    for host in "web-0", "web-1":
        scene = Scene(shop, host, path=tmp_path / "absent" / host / "shop").stats()
        scene.write(tmp_path / "fleet")
    result = hitmap("hunt", tmp_path / "fleet", "--format", "json")
    (binary,) = json.loads(result.stdout)["coverage"]["binaries_to_supply"]
    assert result.stderr.count("no symbols for") == 1
    assert f"{binary['path']}, build-id {shop.build_id} ({binary['samples']} samples)" in result.stderr
