"""A shard that was emptied or rolled back is found out, and backups bring back what they have."""
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from cluster import DAY, FIRST_DAY, Cluster, wait_for, write_fleet
from harness import HITMAP, hitmap


def hosts_on(cluster, shard):
    return sorted(entry["host"] for entry in cluster.status(status=None)["host_list"] if entry["shard"] == shard)


def without(recordings, hosts):
    return [path for path in recordings if path.name.split(".")[0] not in hosts]


def test_an_emptied_shard_gives_3_until_an_admin_accepts_it(tmp_path):
    first = write_fleet(tmp_path / "recordings", 9)
    later = [path for number in (1, 2)
             for path in write_fleet(tmp_path / "recordings", 9, number=number, start=FIRST_DAY + DAY)]
    with Cluster(tmp_path, 3) as cluster:
        cluster.send(first)
        lost = hosts_on(cluster, 1)
        assert "no loss" in cluster.manage("accept-loss", 1).stdout
        cluster.stop(1)
        shutil.rmtree(cluster.data(1))
        cluster.start(1)
        cluster.send(later)  # more than it had

        [missing] = cluster.json("hunt", status=3)["missing"]
        assert missing.startswith("shard 1 has lost") and missing.endswith("missing hosts: " + ", ".join(lost))
        cluster.assert_holds(later, "--since", "2026-01-02")
        status = cluster.status(status=3)
        assert [shard["state"] for shard in status["shards"]] == ["up", "lost data", "up"]
        assert [entry["host"] for entry in status["host_list"] if entry["state"] == "lost data"] == lost

        assert "have all" not in cluster.manage("drain", 1, status=3).stdout
        assert "has lost" in hitmap("cluster", "remove-shard", cluster.configs, 1, status=1).stderr
        assert "may not" in hitmap("cluster", "accept-loss", 1, "--cluster", cluster.reporter, status=1).stderr
        assert lost[0] in cluster.manage("accept-loss", 1).stderr
        cluster.stop(1)
        cluster.start(1)
        cluster.assert_holds(without(first, lost) + later)


@pytest.mark.parametrize("way", ["a copy of the folder", "restore", "merge"])
def test_going_back_to_a_backup_names_only_what_came_after_it(tmp_path, way):
    first, second, third = (write_fleet(tmp_path / "recordings", 6, number=day, start=FIRST_DAY + day * DAY)
                            for day in range(3))
    backup = tmp_path / "backup.db"
    with Cluster(tmp_path, 2) as cluster:
        cluster.send(first)
        hitmap("cluster", "backup", "--data", cluster.data(), "-o", backup)
        shutil.copytree(cluster.data(), tmp_path / "snapshot", ignore=shutil.ignore_patterns("*-shm"))
        cluster.send(second)
        lost = hosts_on(cluster, 0)
        cluster.stop()
        shutil.rmtree(cluster.data())
        if way == "restore":
            hitmap("cluster", "restore", backup, "--data", cluster.data())
        elif way != "merge":
            (tmp_path / "snapshot").rename(cluster.data())
        cluster.start()
        cluster.send(third)
        if way == "merge":
            cluster.json("hunt", "--until", "2026-01-02", status=3)
            assert f"Restored {len(lost)} recordings" in cluster.manage("restore", backup, "--shard", 0).stdout
            assert "Restored 0 recordings" in cluster.manage("restore", backup, "--shard", 0).stdout

        cluster.assert_holds(first, "--until", "2026-01-02")
        cluster.assert_holds(third, "--since", "2026-01-03")
        assert cluster.json("hunt", status=3)["missing"][0].endswith(", ".join(lost))
        cluster.manage("accept-loss", 0)
        cluster.assert_holds(first + without(second, lost) + third)


def test_a_lone_shard_learns_of_its_loss_from_a_spool(tmp_path):
    days = [write_fleet(tmp_path / "recordings", 1, number=day, start=FIRST_DAY + day * DAY) for day in range(4)]
    spooling = "--spool", tmp_path / "spool"
    with Cluster(tmp_path) as cluster:
        for day in days[:2]:
            cluster.send(day, *spooling)
            cluster.kill()
            cluster.start()
        cluster.assert_holds(days[0] + days[1])
        cluster.stop()
        shutil.rmtree(cluster.data())
        cluster.start()
        cluster.send(days[2], *spooling)
        assert cluster.json("hunt", "--until", "2026-01-02", status=3)["missing"][0].endswith("missing hosts: web-0")
        cluster.assert_holds(days[2], "--since", "2026-01-03")
        cluster.manage("accept-loss", 0)
        cluster.assert_holds(days[2])
    (tmp_path / "other").mkdir()
    with Cluster(tmp_path / "other") as other:
        other.send(days[3], *spooling)
        other.assert_holds(days[3])


def test_a_store_that_was_cut_short_counts_as_a_loss(tmp_path):
    with Cluster(tmp_path, 2) as cluster:
        cluster.send(write_fleet(tmp_path / "recordings", 6))
        cluster.stop()
        store = cluster.data() / "shard.db"
        os.truncate(store, store.stat().st_size - 16384)
        cluster.start()
        assert "cut short" in cluster.log()
        assert "shard 0 has lost" in cluster.json("hunt", status=3)["missing"][0]


def test_kills_forgetting_and_replacing_are_no_loss(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 6)
    with Cluster(tmp_path, 2) as cluster:
        cluster.send(recordings)
        for listed in cluster.status("--host", "web-[0-3]")["recording_list"]:
            cluster.manage("forget", "--recording", listed["id"])
        cluster.send(recordings[4:], "--replace")
        for number in 0, 1:
            cluster.kill(number)
            cluster.start(number)
        cluster.assert_holds(recordings[4:])


def test_a_backup_replaces_neither_a_richer_one_nor_another_kind_of_file(tmp_path):
    recordings, backup = write_fleet(tmp_path / "recordings", 2), tmp_path / "backup.db"
    back_up = ("cluster", "backup", "--data", tmp_path / "data-0", "-o")
    with Cluster(tmp_path) as cluster:
        for recording in recordings:
            cluster.send([recording])
            hitmap(*back_up, backup)
        cluster.stop()
        shutil.rmtree(cluster.data())
        cluster.start()
        notes = tmp_path / "notes.txt"
        notes.write_text("not a backup\n")
        for path, words in (backup, "emptied or rolled back"), (notes, "is no backup"):
            before = path.read_bytes()
            assert words in hitmap(*back_up, path, status=1).stderr and path.read_bytes() == before
        forced = shutil.copy(backup, tmp_path / "forced.db")
        assert "Backed up 0" in hitmap(*back_up, forced, "--force").stdout
        cluster.manage("restore", backup, "--shard", 0)
        assert "Backed up 2" in hitmap(*back_up, backup).stdout


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_an_interrupted_copy_leaves_no_files(tmp_path, command):
    with Cluster(tmp_path) as cluster:
        pass
    with closing(sqlite3.connect(cluster.data() / "shard.db")) as store, store:
        store.executemany("INSERT INTO rollups (kind, recordings, profile) VALUES (0, 0, zeroblob(?))",
                          [(10 ** 5,)] * 500)
    target = tmp_path / "target [1]"
    target.mkdir()
    arguments = ["cluster", "backup", "--data", cluster.data(), "-o", target / "shard.db"]
    if command == "restore":
        hitmap(*arguments[:-1], tmp_path / "backup.db")
        arguments = ["cluster", "restore", tmp_path / "backup.db", "--data", target]

    for number, status in (signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGKILL, -signal.SIGKILL):
        with subprocess.Popen([HITMAP, *arguments], stderr=subprocess.DEVNULL) as process:
            wait_for(lambda: any(target.iterdir()) or process.poll() is not None, "the copy to begin")
            process.send_signal(number)
        assert process.returncode == status
        assert any(target.iterdir()) == (number == signal.SIGKILL)
    hitmap(*arguments)
    assert [path.name for path in target.iterdir()] == ["shard.db"]
