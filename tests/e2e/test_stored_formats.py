"""What format 1 stored still opens whole: a shard's store, a spool and a nightly folder.

Each holds write_fleet(folder, 2). The archive is never made again: a new format gets one of its own.
"""
import json
import tarfile

import pytest

from cluster import DAY, FIRST_DAY, Cluster, write_fleet
from harness import ROOT, hitmap, hitmap_json


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/format-1.tar.gz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def totals(report):
    return report["recordings"], report["hosts"], report["samples"], report["trace"]["lcl_hitm"]


def test_a_store_is_served_and_takes_more(stored):
    with Cluster(stored) as cluster:
        assert totals(cluster.json("c2c")) == (2, 2, 96, 72)
        assert totals(cluster.json("c2c", "--host", "web-1")) == (1, 1, 48, 36)
        cluster.send(write_fleet(stored / "next", 1, start=FIRST_DAY + DAY))
        assert totals(cluster.json("c2c")) == (3, 2, 144, 108)


def test_a_profile_of_format_2_keeps_what_its_recordings_lack():
    """It is the merge of format-1.hitmap and write_fleet(folder, 1)."""
    recordings = hitmap_json("dump", ROOT / "tests/fixtures/format-2.hitmap")["tables"]["recordings"]
    first, second = (totals(hitmap_json("c2c", ROOT / f"tests/fixtures/format-{n}.hitmap")) for n in (1, 2))
    assert [after - before for before, after in zip(first, second)] == [1, 0, 48, 36]  # both have a web-0
    assert [row["older_format"] for row in recordings].count(1) == first[0]


def test_a_profile_of_format_3_keeps_its_own_code_and_former_ids():
    """It is the simulated recording of use_locks in test_own_names.py."""
    findings = hitmap_json("hunt", ROOT / "tests/fixtures/format-3.hitmap")["findings"]
    assert {finding["object"]: finding["fields"][0]["writers"] for finding in findings} == {
        "struct account": ["deposit"], "struct shard": ["touch"]}
    assert all(len(finding["former_ids"]) == 1 for finding in findings)


def test_a_profile_of_format_4_keeps_its_services():
    """It is a merge of three hosts of test_service_selection.py, and starts with a summary."""
    findings = hitmap_json("hunt", ROOT / "tests/fixtures/format-4.hitmap")["findings"]
    assert {finding["object"]: finding["services"] for finding in findings} == {
        "stats": ["cart"], "struct connection": ["search"]}


def test_a_profile_of_format_4_in_parts_has_every_service():
    """It is a merge as in test_large_fleet.py."""
    in_parts = ROOT / "tests/fixtures/format-4-parts.hitmap"
    assert totals(hitmap_json("c2c", in_parts))[:2] == (20, 20)
    assert totals(hitmap_json("c2c", in_parts, "--service", "shopv4"))[:2] == (4, 4)


def test_a_spool_is_delivered(stored):
    (stored / "new").mkdir()
    with Cluster(stored / "new") as cluster:
        cluster.send([], "--spool", stored / "spool")
        assert totals(cluster.json("c2c")) == (2, 2, 96, 72)
    assert not list((stored / "spool").rglob("*.hitmap"))


def test_a_night_is_read_and_compared_with_the_next(stored):
    nights = stored / "nights"
    assert totals(hitmap_json("c2c", nights / "2026-01-01")) == (2, 2, 96, 72)
    hitmap("nightly", *write_fleet(stored / "next", 2, start=FIRST_DAY + DAY), "--out", nights)
    assert "2026-01-01" in (nights / "index.html").read_text()
    changes = json.loads((nights / "2026-01-02/report.json").read_text())["changes"]
    assert changes and {change["change"] for change in changes} == {"same"}
