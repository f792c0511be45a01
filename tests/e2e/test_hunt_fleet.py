"""hunt and diff against the reference fleets and recordings. HITMAP_LONG=1 tries more seeds."""
import os

import pytest

from cluster import Cluster
from harness import SHARED, hitmap, hitmap_json, needs_shared

SEEDS = range(1, 6) if os.environ.get("HITMAP_LONG") else [1]
SIZE = ("--hosts", 8, "--samples", 50000) if os.environ.get("HITMAP_LONG") else ("--hosts", 3, "--samples", 20000)
CPUS = ["intel", "amd", "arm", "mixed"] if os.environ.get("HITMAP_LONG") else ["mixed"]
FIELDS = {
    "traffic": {"rx_packets", "tx_packets"}, "order_lock": {"order_lock"}, "limits": {"max_conns", "epoch"},
    "worker_hits": {f"worker_hits[{i}]" for i in range(8)}, "errors + retries": {"errors", "retries"},
    "struct session": {"bytes_in", "bytes_out"}, "struct node": {"key", "refs"}, "cursor": {"head", "tail"},
    "scratch": {"left", "right"}, "audit": {"opened", "closed"}, "/dev/shm/ring": {None}, "net_counters": {None},
}


def check_against_truth(report, truth):
    findings = report["findings"]
    for name, planted in truth["planted"].items():
        (finding,) = [finding for finding in findings if finding["object"] == name]
        assert finding["verdict"] in planted["verdict"].split(" or "), name
        for key in "hosts", "contended_loads", "stores":
            assert finding[key] == planted[key], (name, key)
        assert {field["name"] for field in finding["fields"]} == FIELDS[name]
    alarms = {finding["object"] for finding in findings if finding["verdict"] in ("false-sharing", "mixed")}
    assert alarms <= set(truth["planted"])
    assert sum(finding["contended_loads"] for finding in findings) == truth["contended_loads"]
    assert sum(finding["share"] for finding in findings) == pytest.approx(1)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_planted_object_is_one_finding(make_fleet, cpu, seed):
    fleet = make_fleet(*SIZE, "--cpu", cpu, "--seed", seed)
    check_against_truth(hitmap_json("hunt", fleet.hosts, *fleet.symbols), fleet.truth)


@needs_shared
def test_private_copies_of_initialised_data_are_not_shared(make_fleet, tmp_path):
    original = (SHARED / "fleet/shopd.c").read_text()
    source = tmp_path / "shopd.c"
    source.write_text(original.replace("struct scratch scratch LINE;", "struct scratch scratch LINE = {1, 2};"))
    assert source.read_text() != original
    fleet = make_fleet(*SIZE, "--source", source)
    check_against_truth(hitmap_json("hunt", fleet.hosts, *fleet.symbols), fleet.truth)


def test_a_cluster_needs_no_binaries(make_fleet, tmp_path):
    fleet = make_fleet(*SIZE, "--cpu", "mixed", "--seed", 1)
    with Cluster(tmp_path, shards=2) as cluster:
        cluster.send(fleet.files, *fleet.symbols)
        check_against_truth(cluster.json("hunt"), fleet.truth)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_fix_is_the_only_change(make_fleet, cpu, seed):
    old = make_fleet(*SIZE, "--cpu", cpu, "--seed", seed)
    for new, expected in [(make_fleet(*SIZE, "--cpu", cpu, "--seed", seed % 5 + 1), {}),
                          (make_fleet(*SIZE, "--cpu", cpu, "--seed", 9, "--fixed"), {"traffic": "gone"})]:
        rows = hitmap_json("diff", old.hosts, new.hosts, *old.symbols, *new.symbols)["changes"]
        assert {row["object"]: row["change"] for row in rows if row["change"] != "same"} == expected
        assert {row["object"] for row in rows} >= set(old.truth["planted"])


@needs_shared
def test_the_real_recording_is_mixed_and_its_fix_is_clean():
    broken, fixed = (SHARED / f"recordings/c2c-intel-cfl-{name}-6.8.data" for name in ("hitm", "fixed"))
    top = hitmap_json("hunt", broken)["findings"][0]
    assert (top["verdict"], top["contended_loads"]) == ("mixed", 295)
    written = [field for field in top["fields"] if field["writes"]]
    assert any(field["threads"] == 1 for field in written) and any(field["threads"] > 1 for field in written)
    assert hitmap_json("hunt", fixed)["findings"] == []
    assert "No contended cache line" in hitmap("hunt", fixed).stdout
