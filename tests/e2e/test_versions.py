"""This hitmap and the release of format 1 work together in any mix, upgraded or rolled back in any order."""
import contextlib
import itertools
import sqlite3

import pytest

from cluster import DAY, FIRST_DAY, Cluster, wait_for, write_fleet
from harness import HITMAP, hitmap, run
from other_builds import FORMAT, build_format_1, report


@pytest.fixture(scope="module")
def old():
    return build_format_1()


@pytest.fixture(scope="module", params=["constructed", "reference"])
def fleet(request, tmp_path_factory):
    """The arguments that give a simulated fleet to a command."""
    if request.param == "constructed":
        return write_fleet(tmp_path_factory.mktemp("fleet"), 5)
    simulated = request.getfixturevalue("make_fleet")("--hosts", 3, "--samples", 20000, "--cpu", "mixed", "--seed", 1)
    return [simulated.hosts, *simulated.symbols]


def results(program, *sources):
    """The totals and finding ids of each kind of report."""
    hunt, c2c, mem = (report(program, command, *sources) for command in ("hunt", "c2c", "mem"))
    assert hunt["findings"]
    return {
        "totals": [[each[key] for key in ("recordings", "hosts", "samples", "missing")] for each in (hunt, c2c, mem)],
        "trace": c2c["trace"],
        "findings": {finding["id"]: (finding["contended_loads"], finding["stores"]) for finding in hunt["findings"]},
        "mem": [sum(sum(row["samples"]) for row in table["rows"]) for table in mem["tables"]],
    }


def query_store(cluster, sql):
    with contextlib.closing(sqlite3.connect(cluster.data() / "shard.db")) as store:
        return store.execute(sql).fetchall()


@pytest.mark.parametrize("collector, shard", itertools.product(["old", "new"], repeat=2))
def test_every_mix_of_collector_shard_and_reporter_gives_one_answer(old, fleet, tmp_path, collector, shard):
    programs = {"old": old, "new": HITMAP}
    expected = results(HITMAP, *fleet)
    with Cluster(tmp_path, shards=2, options=["--rollup-batch", 2], program=programs[shard]) as cluster:
        run(programs[collector], "collect", *fleet, "--cluster", cluster.collector)
        wait_for(lambda: any(each["rollups"] for each in cluster.status()["shards"]), "a roll-up")
        for reporter in programs.values():
            assert results(reporter, "--cluster", cluster.reporter) == expected
            run(reporter, "cluster", "status", "--cluster", cluster.reporter)


def test_each_reads_the_files_of_the_other(old, fleet, tmp_path):
    expected = results(HITMAP, *fleet)
    for writer, reader in (old, HITMAP), (HITMAP, old):
        run(writer, "merge", *fleet, "-o", tmp_path / "first.hitmap")
        run(reader, "merge", tmp_path / "first.hitmap", "-o", tmp_path / "second.hitmap")
        assert results(reader, tmp_path / "first.hitmap") == results(writer, tmp_path / "second.hitmap") == expected


def test_a_recording_collected_again_after_an_upgrade_is_no_conflict(old, fleet, tmp_path):
    with Cluster(tmp_path) as cluster:
        run(old, "collect", *fleet, "--cluster", cluster.collector)
        assert "delivered 0 new profiles" in hitmap("collect", *fleet, "--cluster", cluster.collector).stderr


def test_a_store_a_spool_and_nights_survive_an_upgrade_and_a_rollback(old, tmp_path):
    sent = []
    cluster = Cluster(tmp_path, options=["--rollup-batch", 2], start=False)
    for day, (before, after) in enumerate([(old, old), (old, HITMAP), (HITMAP, old), (old, HITMAP)]):
        recordings = write_fleet(tmp_path / f"day-{day}", 2, start=FIRST_DAY + day * DAY)
        spooling = "--cluster", cluster.collector, "--spool", tmp_path / "spool"
        run(before, "collect", *recordings, *spooling, "--timeout", "100ms", status=3)
        sent += recordings
        cluster.program = after
        with cluster:
            cluster.start()
            run(after, "collect", *spooling)
            wait_for(lambda: query_store(cluster, "SELECT count(*) FROM rollups WHERE kind = 0") == [(day + 1,)],
                     "roll-ups")
            run(after, "report", "--cluster", cluster.reporter)  # the first query to read a full roll-up makes it
            wait_for(lambda: query_store(cluster, "SELECT count(*) FROM rollups") == [(2 * day + 2,)], "full ones")
            if after == HITMAP:
                wait_for(lambda: query_store(cluster, "SELECT DISTINCT format FROM rollups") == [(FORMAT,)], "renewal")
            assert results(after, "--cluster", cluster.reporter) == results(HITMAP, *sent)
            assert " 0 wrong" in run(after, "cluster", "check", "--data", cluster.data()).stdout
            run(after, "nightly", "--cluster", cluster.reporter, "--out", tmp_path / "nights",
                "--day", FIRST_DAY + day * DAY)
        assert not list((tmp_path / "spool").rglob("*.hitmap"))
