"""A slip of the hand, a wrong clock or a low limit costs a shard no data, and it says what is wrong."""
import os
import resource
import socket
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from cluster import DAY, FIRST_PORT, Cluster, wait_for, write_fleet, write_recording
from harness import hitmap

NOW = int(time.time())


def shift_last_expiry(cluster, seconds):
    """To the store, an earlier last expiry is what a clock that is ahead looks like."""
    with closing(sqlite3.connect(cluster.data() / "shard.db")) as store, store:
        store.execute("UPDATE state SET expired_before_ns = expired_before_ns + ?", (seconds * 10 ** 9,))


@pytest.mark.parametrize("text, advice", [
    ("30", "30d"), ("1.5", "1.5d"), ("3e1", "unit"), ("0x1d", "unit"), ("6m", "months"),
    ("0", "leave it out"), ("0d", "leave it out"), ("30 d", "30d")])
def test_a_length_of_retention_is_never_guessed(tmp_path, text, advice):
    cluster = Cluster(tmp_path, start=False)
    refused = hitmap("aggregate", "--cluster", cluster.configs / "shard-0.conf", "--data", cluster.data(),
                     "--retain", text, status=2)
    assert advice in refused.stderr and not cluster.data().exists()


def test_an_expiry_that_leaps_waits_for_an_admin(tmp_path):
    old = write_fleet(tmp_path / "recordings", 3, start=NOW - 10 * DAY)
    recent = write_fleet(tmp_path / "recordings", 3, number=1, start=NOW - DAY)
    with Cluster(tmp_path, start=False) as cluster:
        cluster.start(0, "--retain", "30d")
        cluster.send(old[:2] + recent)
        for retain, waiting in ("3h", 5), ("30d", 0), ("7d", 2):
            cluster.stop()
            cluster.start(0, "--retain", retain)
            [shard] = cluster.status()["shards"]
            assert (shard["recordings"], shard["expiry_waiting"]) == (5, waiting)
            assert shard["state"] == ("ailing" if waiting else "up")
            assert ("hitmap cluster expire" in cluster.get("/healthz")) == bool(waiting)
        assert "expiry waits: it would delete 2 of 5" in cluster.log()
        cluster.send(old[2:])
        hitmap("cluster", "expire", 0, "--cluster", cluster.reporter, status=1)
        assert "expired 3 recordings" in cluster.manage("expire", 0).stdout
        assert cluster.get("/healthz") == "ok\n"
        cluster.assert_holds(recent)
        assert "expired 0 recordings" in cluster.manage("expire", 0).stdout


@pytest.mark.parametrize("days_since_last_expiry, others, left", [(2, 0, 0), (365, 0, 2), (5, 2, 4), (365, 18, 18)])
def test_a_small_step_or_a_small_share_goes_on_by_itself(tmp_path, days_since_last_expiry, others, left):
    with Cluster(tmp_path, start=False) as cluster:
        cluster.start(0, "--retain", "31d")
        cluster.send(write_fleet(tmp_path / "recordings", 2, start=NOW - 30 * DAY - 3600)
                     + write_fleet(tmp_path / "recordings", others, number=1, start=NOW))
        cluster.stop()
        shift_last_expiry(cluster, (1 - days_since_last_expiry) * DAY)
        cluster.start(0, "--retain", "30d")
        assert cluster.counts() == [left]


def test_a_recording_from_the_future_is_flagged_and_takes_over_nothing(tmp_path):
    today = write_recording(tmp_path, "right", start=NOW - 60)
    future = write_recording(tmp_path, "wrong", start=NOW + 400 * DAY)
    with Cluster(tmp_path) as cluster:
        cluster.send([today, future])
        assert "in the future" in cluster.log() and "dated in the future" in cluster.status()["shards"][0]["problem"]
        assert [host["state"] for host in cluster.status()["host_list"]] == ["ok", "dated ahead"]
        with closing(sqlite3.connect(cluster.data() / "shard.db", timeout=60)) as store, store:
            store.execute("UPDATE recordings SET arrived_ns = arrived_ns - ? WHERE host = 'wrong'",
                          (3 * DAY * 10 ** 9,))
        hosts = cluster.status()["host_list"]
        assert [(host["state"], host["from_the_future"]) for host in hosts] == [("ok", 0), ("quiet", 1)]
        cluster.assert_holds([today], "--since", "1h")
        assert cluster.json("hunt")["recordings"] == 2
        cluster.manage("forget", "--since", f"@{NOW + DAY}")
        cluster.assert_holds([today])


def test_status_shows_the_version_and_key_of_each_sender(tmp_path):
    with Cluster(tmp_path) as cluster:
        hitmap("cluster", "add-key", cluster.configs, "rack-12", "--role", "collector")
        cluster.send(write_fleet(tmp_path / "recordings", 2))
        cluster.send([write_recording(tmp_path, "web-1", 1)], config=cluster.configs / "rack-12.conf")
        status = cluster.status()
        version = status["shards"][0]["version"]
        senders = [(host["key"], host["version"]) for host in status["host_list"]]
        assert senders == [("collector", version), ("rack-12", version)]


@pytest.mark.parametrize("lowered", ["before", "after"])
def test_a_shard_that_runs_out_of_descriptors_says_so_and_keeps_some_free(tmp_path, lowered):
    """libzmq spins only while there is none to accept with."""
    recordings = write_fleet(tmp_path / "recordings", 2)
    with Cluster(tmp_path) as cluster:
        pid = cluster.processes[0].pid
        descriptors = Path(f"/proc/{pid}/fd")
        limit = len(os.listdir(descriptors)) + 20
        with ExitStack() as held:
            def crowd():
                for _ in range(60):
                    held.enter_context(socket.create_connection((cluster.address, FIRST_PORT)))

            steps = [lambda: resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit)), crowd]
            for step in steps if lowered == "before" else reversed(steps):
                step()
            wait_for(lambda: cluster.metric("shed_total") >= 40, "the shard to hang up")
            wait_for(lambda: len(os.listdir(descriptors)) < limit - 4, "free descriptors")
            assert f"raise the limit of {limit} open files" in cluster.log()
            assert "out of file descriptors" in cluster.get("/healthz")
        cluster.send(recordings)
        cluster.assert_holds(recordings)
