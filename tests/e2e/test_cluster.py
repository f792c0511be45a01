"""Reports from shards equal reports from files, and the commands that look after a cluster work."""
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from cluster import DAY, FIRST_DAY, Cluster, wait_for, write_fleet, write_recording
from harness import hitmap, hitmap_json
from raw_client import DONE, SUPERSEDE, RawClient, call_frame, field

VIEWS = [("hunt",), ("hunt", "--double-cl"), ("c2c",), ("c2c", "--functions"), ("mem",), ("report",)]


def change_store(cluster, sql):
    with closing(sqlite3.connect(cluster.data() / "shard.db", timeout=60)) as database, database:
        database.execute(sql)


def test_a_mixed_fleet_reads_the_same_from_three_shards(tmp_path, make_fleet):
    fleet = make_fleet("--hosts", 12, "--cpu", "mixed", "--samples", 3000)
    profile = tmp_path / "fleet.hitmap"
    hitmap("merge", fleet.hosts, *fleet.symbols, "-o", profile)
    with Cluster(tmp_path, 3, ("--rollup-batch", 2)) as cluster:
        cluster.send([fleet.hosts], *fleet.symbols)
        assert all(cluster.counts())
        for view in (("hunt",), ("c2c",), ("mem",), ("report",)):
            assert cluster.json(*view) == hitmap_json(*view, fleet.hosts, *fleet.symbols), view
        assert [line["hosts"] for line in cluster.json("c2c")["lines"] if line["object"] == "traffic"] == [12]
        cluster.assert_holds([profile])


def test_every_view_and_selection_equals_the_local_one(tmp_path):
    folder = tmp_path / "recordings"
    first = write_fleet(folder, 6)
    morning = write_fleet(folder, 3, number=1, start=FIRST_DAY + DAY)
    evening = write_fleet(folder, 3, number=2, start=FIRST_DAY + DAY + 60000)
    labelled = tmp_path / "labelled.hitmap"
    hitmap("collect", *first, "--set-label", "tier=gold", "-o", labelled)
    by_host = ("report", "-s", "host,dso")
    with Cluster(tmp_path, 1, ("--rollup-batch", 2)) as cluster:
        cluster.send(first, "--set-label", "tier=gold")
        cluster.send(morning + evening)
        cluster.wait_for_rollups(2)
        for view in VIEWS:
            assert cluster.json(*view) == hitmap_json(*view, labelled, *morning, *evening), view
        assert cluster.json(*by_host) == hitmap_json(*by_host, folder)
        assert cluster.metric("query_rollups_read_total") > 0
        cluster.assert_holds([labelled], "--label", "tier=gold")
        cluster.assert_holds(morning + evening, "--since", "2026-01-02")
        cluster.assert_holds(morning, "--since", "2026-01-02", "--until", "2026-01-02T12:00")
        cluster.assert_holds(morning[:2] + evening[:2], "--since", "2026-01-02", "--host", "web-[01]")
        single = ("--host", "web-1", "--since", "2026-01-02T12:00")
        assert cluster.json("c2c", *single) == hitmap_json("c2c", evening[1])
        assert "Nothing is known" in hitmap("hunt", "--cluster", cluster.reporter, "--host", "none").stdout


def test_a_profile_of_many_chunks_keeps_its_dimensions(tmp_path):
    recording, profile = write_recording(tmp_path, "big", scattered=12000), tmp_path / "big.hitmap"
    hitmap("collect", recording, "--keep", "all", "-o", profile)
    assert profile.stat().st_size > 256 << 10
    with Cluster(tmp_path) as cluster:
        cluster.send([profile])
        view = ("report", "-s", "symbol_daddr,symbol_iaddr,phys_daddr,weight")
        assert cluster.json(*view) == hitmap_json(*view, profile)


def test_other_content_under_one_id_needs_replace(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 4)
    with Cluster(tmp_path, 2, ("--rollup-batch", 2)) as cluster:
        cluster.send(recordings)
        assert "--replace" in cluster.send(recordings[:1], "--set-label", "a=b", status=1).stderr
        cluster.assert_holds(recordings)
        # A new host name takes the recording to either shard; the old version must go in both cases.
        homes = set()
        for host in ("left", "right", "third"):
            renamed = tmp_path / f"{host}.hitmap"
            hitmap("collect", recordings[0], "--set-host", host, "-o", renamed)
            cluster.send([renamed], "--replace")
            listed = {entry["host"]: entry["shard"] for entry in cluster.status()["host_list"]}
            assert sorted(listed) == sorted([host, "web-1", "web-2", "web-3"])
            homes.add(listed[host])
        assert homes == {0, 1}
        cluster.assert_holds([renamed, *recordings[1:]])


def test_replacements_that_cross_do_not_delete_each_other(tmp_path):
    with Cluster(tmp_path) as cluster, RawClient(cluster.collector) as client:
        earlier = time.time_ns()
        cluster.send([write_recording(tmp_path, "a")], "--replace")
        [listed] = cluster.status("--host", "a")["recording_list"]
        words = [int(listed["id"][:16], 16), int(listed["id"][16:], 16), 0, 0]
        rival = b"".join(bytes([number << 3 | 1]) + word.to_bytes(8, "little") for number, word in enumerate(words, 1))
        for arrived, left in ((earlier, 1), (time.time_ns(), 0)):
            assert client.ask(call_frame(SUPERSEDE, rival + field(5, arrived)))[0] == DONE
            assert cluster.counts() == [left]


def test_a_conflict_between_shards_is_reported_and_counts_once(tmp_path):
    recording = write_recording(tmp_path, "left")
    with Cluster(tmp_path, 2) as cluster:
        cluster.send([recording])
        for host in ("right", "third", "fourth"):
            cluster.send([recording], "--set-host", host, status=(0, 1))
        assert cluster.counts() == [1, 1]
        report = cluster.json("hunt", status=3)
        assert report["findings"] == hitmap_json("hunt", recording)["findings"]
        assert "--replace" in report["missing"][0]


@pytest.mark.parametrize("failure", ["killed", "frozen"])
def test_a_shard_that_is_down_gives_3_and_names_its_hosts(tmp_path, failure):
    recordings = write_fleet(tmp_path / "recordings", 9)
    with Cluster(tmp_path, 3) as cluster:
        cluster.send(recordings)
        lost = sorted(entry["host"] for entry in cluster.status()["host_list"] if entry["shard"] == 2)
        assert lost
        if failure == "killed":
            cluster.kill(2)
            status = cluster.status(status=3)
            assert [shard["state"] for shard in status["shards"]] == ["up", "up", "down"]
            assert [entry["host"] for entry in status["host_list"] if entry["state"] == "shard down"] == lost
            assert lost[0] in hitmap("hunt", "--cluster", cluster.reporter, "--host", lost[0], status=3).stderr
            report = cluster.json("hunt", status=3)
        else:
            cluster.processes[2].send_signal(signal.SIGSTOP)
            report = cluster.json("hunt", "--timeout", 2.5, status=3)
            cluster.processes[2].send_signal(signal.SIGCONT)
        assert report["missing"][0].endswith("missing hosts: " + ", ".join(lost))
        rest = [path for path in recordings if path.name.split(".")[0] not in lost]
        assert report["findings"] == hitmap_json("hunt", *rest)["findings"]


def test_with_no_shard_up_nothing_is_reported_or_claimed(tmp_path):
    with Cluster(tmp_path, start=False) as cluster:
        done = hitmap("hunt", "--cluster", cluster.reporter, "--timeout", 0.2, status=1)
        assert cluster.endpoint(0) in done.stderr and not done.stdout
        assert "not delivered" in cluster.send([write_recording(tmp_path, "a")], "--timeout", 0.1, status=1).stderr


def test_status_tells_quiet_hosts_and_forget_removes_bad_ones(tmp_path):
    now = int(time.time())
    fresh = write_fleet(tmp_path / "recordings", 3, start=now)
    stale = write_recording(tmp_path, "old\x1b[2J", start=now - 3 * DAY)
    with Cluster(tmp_path, 2, ("--rollup-batch", 2)) as cluster:
        cluster.send([*fresh, stale])
        states = {entry["host"]: entry["state"] for entry in cluster.status()["host_list"]}
        assert states == {"old\x1b[2J": "quiet", "web-0": "ok", "web-1": "ok", "web-2": "ok"}
        text = hitmap("cluster", "status", "--cluster", cluster.reporter).stdout
        assert "1 gone quiet" in text and "\x1b" not in text and "web-0" not in text

        cluster.manage("forget", status=2)
        assert "would forget 1 recording" in cluster.manage("forget", "--host", "old*", "--dry-run").stdout
        assert sum(cluster.counts()) == 4
        cluster.manage("forget", "--host", "old*")
        [listed] = cluster.status("--host", "web-1")["recording_list"]
        cluster.manage("forget", "--recording", listed["id"][:12])
        cluster.assert_holds([fresh[0], fresh[2]])


def test_retention_deletes_old_recordings_and_refuses_more(tmp_path):
    now = int(time.time())
    old = write_fleet(tmp_path / "recordings", 2, start=now - 10 * DAY)
    recent = write_fleet(tmp_path / "recordings", 2, number=1, start=now - DAY)
    undated = write_recording(tmp_path, "undated", start=None)
    with Cluster(tmp_path, 1, ("--rollup-batch", 2)) as cluster:
        cluster.send([*old, *recent, undated])
        cluster.assert_holds([undated], "--since", "1h")
        cluster.stop()
        cluster.start(0, "--retain", "7d")
        cluster.manage("expire", 0)
        assert "retains" in cluster.send(old[:1], status=1).stderr
        cluster.assert_holds([*recent, undated])
        cluster.stop()
        cluster.start(0, "--retain", "200ms")
        cluster.manage("expire", 0)
        cluster.send([write_recording(tmp_path, "late", start=None)])
        wait_for(lambda: cluster.counts() == [0], "the running shard to expire it")


def test_shards_are_added_drained_and_removed_with_exact_totals(tmp_path):
    early = write_fleet(tmp_path / "recordings", 8)
    late = write_fleet(tmp_path / "recordings", 8, number=1)
    with Cluster(tmp_path, 2, ("--rollup-batch", 2)) as cluster:
        cluster.send(early)
        outdated = tmp_path / "outdated.conf"
        outdated.touch(mode=0o600)
        outdated.write_text(cluster.reporter.read_text())
        cluster.add_shard(2)
        cluster.send(early + late[:4])
        assert cluster.counts()[2] > 0 and sum(cluster.counts()) > 12
        cluster.assert_holds(early + late[:4])
        assert "shard 2 was not asked" in hitmap("hunt", "--cluster", outdated, status=3).stderr

        assert "not draining" in hitmap("cluster", "remove-shard", cluster.configs, 0, status=1).stderr
        before = cluster.counts()[0]
        assert before > 0
        cluster.manage("drain", 0)
        cluster.send(late, "--spool", tmp_path / "spool")
        assert cluster.counts()[0] == before
        cluster.assert_holds(early + late)
        assert "Copied 0 recordings" in cluster.manage("drain", 0).stdout
        hitmap("cluster", "remove-shard", cluster.configs, 0)
        cluster.stop(0)
        cluster.assert_holds(early + late)


def test_a_backup_of_a_running_shard_restores(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 5)
    backup = tmp_path / "backup.db"
    with Cluster(tmp_path, 1, ("--rollup-batch", 2)) as cluster:
        cluster.send(recordings[:4])
        hitmap("cluster", "backup", "--data", cluster.data(), "-o", backup)
        hitmap("cluster", "backup", "--data", cluster.data(), "-o", cluster.data() / "shard.db", status=1)
        cluster.send(recordings[4:])
        assert "already running" in hitmap("cluster", "restore", backup, "--data", cluster.data(), status=1).stderr
        cluster.stop()
        assert "exists" in hitmap("cluster", "restore", backup, "--data", cluster.data(), status=1).stderr
        cluster.data().rename(tmp_path / "lost")

        cut = tmp_path / "cut.db"
        cut.write_bytes(backup.read_bytes()[:-20000])
        for bad in (cut, recordings[0]):
            assert bad.name in hitmap("cluster", "restore", bad, "--data", cluster.data(), status=1).stderr
            assert not list(tmp_path.glob("data-0/*"))
        hitmap("cluster", "restore", backup, "--data", cluster.data())
        cluster.start()
        cluster.assert_holds(recordings[:4])


def test_check_rebuilds_wrong_rollups_and_names_damaged_recordings(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 4)
    with Cluster(tmp_path, 1, ("--rollup-batch", 4)) as cluster:
        check = ("cluster", "check", "--data", cluster.data())
        cluster.send(recordings)
        cluster.wait_for_rollups()
        assert "2 checked, 0 wrong" in hitmap(*check).stdout

        change_store(cluster, "UPDATE rollups SET profile = substr(profile, 1, 200)")
        assert "2 wrong" in hitmap(*check).stdout
        cluster.assert_holds(recordings)
        change_store(cluster, "UPDATE rollups SET profile = (SELECT profile FROM profiles LIMIT 1)")
        assert "2 wrong" in hitmap(*check).stdout
        cluster.assert_holds(recordings)

        change_store(cluster, "UPDATE profiles SET profile = substr(profile, 1, 200) WHERE serial = "
                              "(SELECT serial FROM recordings WHERE host = 'web-2')")
        assert "of web-2" in hitmap(*check, "--rebuild", status=3).stderr
        assert "of web-2" in cluster.json("hunt", status=3)["missing"][0]
        cluster.send(recordings[2:3], "--replace")
        hitmap(*check)
        cluster.assert_holds(recordings)


def test_what_comes_from_a_newer_hitmap_is_refused(tmp_path):
    profile = tmp_path / "future.hitmap"
    hitmap("collect", write_recording(tmp_path, "a"), "-o", profile)
    profile.write_bytes(profile.read_bytes()[:8] + b"\x63" + profile.read_bytes()[9:])
    with Cluster(tmp_path) as cluster:
        assert "newer" in cluster.send([profile], status=1).stderr
        second = ("aggregate", "--cluster", cluster.configs / "shard-0.conf", "--data", cluster.data())
        assert "already running" in hitmap(*second, status=1).stderr
        cluster.stop()
        change_store(cluster, "PRAGMA user_version = 99")
        before = (cluster.data() / "shard.db").read_bytes()
        assert "newer hitmap" in hitmap(*second, status=1).stderr
        assert (cluster.data() / "shard.db").read_bytes() == before


def test_metrics_count_what_happened(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 3)
    with Cluster(tmp_path) as cluster:
        cluster.send(recordings)
        cluster.send(recordings[:2])
        cluster.json("hunt")
        counted = [cluster.metric(name) for name in ("uploads_stored_total", "uploads_duplicate_total", "queries_total")]
        assert counted == [3, 2, 1]
        wait_for(lambda: cluster.metric("recordings") == 3, "the gauge")
        assert "# TYPE hitmap_recordings gauge" in cluster.get("/metrics")
        assert cluster.get("/healthz") == "ok\n"
        hitmap("cluster", "status", "--cluster", cluster.configs / "shard-0.conf")
