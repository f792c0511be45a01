"""A shard's archive in a folder: what reaches it, what comes back from it, and what is said meanwhile."""
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from cluster import DAY, Cluster, wait_for, write_fleet, write_recording
from harness import HITMAP, hitmap, hitmap_json, run
from s3_server import s3_launcher
from test_cluster_damage import query, zero, zero_leaf

NOW = int(time.time())


def archived_cluster(folder, shards=1, **more):
    return Cluster(folder, shards, options=("--archive", folder / "archive"), **more)


def objects(cluster, shard=0):
    return sorted((cluster.folder / f"archive/shard-{shard}").glob("*.hitmap"))


@contextmanager
def unmounted(cluster):
    """The mount point stays, and can be written to."""
    archive, away = cluster.folder / "archive", cluster.folder / "away"
    archive.rename(away)
    archive.mkdir()
    yield
    assert not any(archive.iterdir())
    away.rename(archive)


def test_an_empty_shard_refills_itself_with_all_that_it_knew(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 40) + [write_recording(tmp_path, "undated", start=None)]
    with archived_cluster(tmp_path, 2) as cluster:
        cluster.send(recordings)
        cluster.send(recordings[:3], "--replace", "--set-label", "tier=gold")
        cluster.wait_for_archive()
        ledger = ("SELECT id_high, id_low, digest_high, arrived_ns, replaces, filed_ns, host, labels FROM recordings"
                  " ORDER BY 1, 2")
        before = cluster.json("hunt"), [query(cluster.data(number) / "shard.db", ledger) for number in (0, 1)]
        assert before[0]["recordings"] == len(objects(cluster, 0) + objects(cluster, 1)) == 41
        assert hitmap_json("hunt", tmp_path / "archive") == before[0]
        for number in 0, 1, 0:
            cluster.wipe(number)
            cluster.wait_for_archive()
        assert (cluster.json("hunt"), [query(cluster.data(number) / "shard.db", ledger) for number in (0, 1)]) == before
        assert [shard["state"] for shard in cluster.status()["shards"]] == ["up", "up"]


def test_an_outage_shows_and_loses_nothing_unless_the_disk_goes_too(tmp_path):
    days = [write_fleet(tmp_path / "recordings", 6, number=day, start=NOW - (3 - day) * DAY) for day in range(3)]
    with archived_cluster(tmp_path, 2) as cluster:
        cluster.send(days[0])
        cluster.wait_for_archive()
        with unmounted(cluster):
            cluster.send(days[1])
            wait_for(lambda: "wait for the archive" in cluster.get("/healthz"), "the lag to show")
            cluster.kill()
            cluster.start()
            shards = cluster.status()["shards"]
            assert sum(shard["awaiting_archive"] for shard in shards) == 6 and shards[0]["awaiting_archive_since"]
            assert shards[0]["state"] == "ailing" and "mount it" in shards[0]["problem"]
            assert str(tmp_path) not in cluster.get("/healthz")
            cluster.assert_holds(days[0] + days[1])
        wait_for(lambda: cluster.get("/healthz") == cluster.get("/healthz", 1) == "ok\n", "the archive to work")
        cluster.wait_for_archive()

        with unmounted(cluster):
            cluster.send(days[2])
            cluster.kill()
        shutil.rmtree(cluster.data())
        cluster.start()
        cluster.wait_for_archive()
        cluster.assert_holds(days[0] + days[1], "--until", f"@{NOW - DAY}")
        assert "shard 0 has lost" in cluster.json("hunt", status=3)["missing"][0]


def test_a_repeat_after_a_restart_waits_for_the_archive_like_any_receipt(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 6)
    with archived_cluster(tmp_path, 2) as cluster:
        cluster.send(recordings)
        cluster.wait_for_archive()
        cluster.kill()
        cluster.start()
        held = len(objects(cluster))
        with unmounted(cluster):
            cluster.send(recordings)
            assert cluster.status()["shards"][0]["awaiting_archive"] == held > 0
        cluster.wait_for_archive()
        cluster.wipe()
        cluster.wait_for_archive()
        cluster.assert_holds(recordings)


def test_an_empty_shard_that_cannot_read_its_archive_claims_nothing(tmp_path):
    early, late = (write_fleet(tmp_path / "recordings", 2, number=number) for number in range(2))
    archive = tmp_path / "archive"
    with archived_cluster(tmp_path) as cluster:
        cluster.send(early)
        cluster.stop()  # which gives the archive what waits
        shutil.rmtree(cluster.data())
        archive.rename(tmp_path / "away")
        archive.touch()
        cluster.start()
        cluster.send(late)
        cluster.kill()
        cluster.start()
        report = cluster.json("hunt", status=3)
        assert report["recordings"] == 2 and "until it has refilled" in report["missing"][0]
        assert cluster.status(status=3)["shards"][0]["state"] == "refilling"
        cluster.options = ("--archive", tmp_path / "another")
        cluster.add_shard(1)
        for command in ("forget", "--host", "web-0"), ("accept-loss", 0), ("drain", 0):
            assert "refill" in cluster.manage(*command, status=(1, 3)).stderr
        archive.unlink()
        (tmp_path / "away").rename(archive)
        cluster.wait_for_archive()  # although it is draining now
        cluster.assert_holds(early + late)


def test_what_was_forgotten_or_expired_stays_gone(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 14, start=NOW)
    old = write_recording(tmp_path, "old", start=NOW - 10 * DAY)
    with archived_cluster(tmp_path) as cluster:
        cluster.send([*recordings, old])
        cluster.wait_for_archive()
        shutil.copytree(tmp_path / "archive", tmp_path / "earlier")
        cluster.manage("forget", "--host", "web-0")
        assert len(objects(cluster)) == 14

        with unmounted(cluster):
            assert "may still have them" in cluster.manage("forget", "--host", "web-1", status=3).stderr
            cluster.stop()
        cluster.options = ()
        cluster.start()
        cluster.manage("forget", "--host", "web-2")
        cluster.stop()
        shutil.copytree(tmp_path / "earlier", tmp_path / "archive", dirs_exist_ok=True)  # as by a late request
        zero_leaf(cluster.data() / "shard.db", "archive_deletions_waiting")

        cluster.options = ("--archive", tmp_path / "archive")
        cluster.start(0, "--retain", "7d")
        wait_for(lambda: len(objects(cluster)) == 11, "the deletions")
        assert "repaired the store" in cluster.log()
        cluster.wipe()
        cluster.wait_for_archive()
        cluster.assert_holds(recordings[3:])


def test_a_wrong_retention_on_an_empty_disk_spares_the_archive(tmp_path):
    with archived_cluster(tmp_path) as cluster:
        cluster.send(write_fleet(tmp_path / "recordings", 4, start=NOW - 10 * DAY))
        cluster.wait_for_archive()
        cluster.wipe(0, "--retain", "1d")
        wait_for(lambda: cluster.status(status=(0, 3))["shards"][0]["expiry_waiting"] == 4, "the expiry to wait")
        assert len(objects(cluster)) == 4
        cluster.manage("expire", 0)
        wait_for(lambda: not objects(cluster), "the deletions")


def test_a_store_and_its_archive_each_fill_the_others_gaps(tmp_path):
    early, late = (write_fleet(tmp_path / "recordings", 3, number=number) for number in range(2))
    with Cluster(tmp_path) as cluster:
        cluster.send(early)
        cluster.stop()
        cluster.options = ("--archive", f"{tmp_path}/archive/")
        cluster.start()
        cluster.wait_for_archive()
        hitmap("cluster", "backup", "--data", cluster.data(), "-o", tmp_path / "backup.db")
        lost_object = objects(cluster)[0]
        cluster.send(late)
        cluster.stop()

        lost_object.unlink()
        (lost_object.parent / ".hitmap-0123.partial").touch()
        (lost_object.parent / "notes.hitmap").write_text("someone else's")
        shutil.rmtree(cluster.data())
        hitmap("cluster", "restore", tmp_path / "backup.db", "--data", cluster.data())
        cluster.start()
        cluster.wait_for_archive()
        cluster.assert_holds(early + late)
        assert lost_object.exists() and len(objects(cluster)) == 7 and not list(lost_object.parent.glob(".*"))


@pytest.mark.parametrize("damage", ["a page", "its entries too", "a row"])
def test_damaged_profiles_are_fetched_again(tmp_path, damage):
    recordings, store = write_fleet(tmp_path / "recordings", 5), tmp_path / "data-0/shard.db"
    with archived_cluster(tmp_path) as cluster:
        cluster.send(recordings)
        cluster.stop()
        before = {path: path.read_bytes() for path in objects(cluster)}
        if damage == "a row":
            cluster.start()
            query(store, "UPDATE profiles SET profile = substr(profile, 1, 200) WHERE serial = 2")
            hitmap("cluster", "check", "--data", cluster.data(), status=3)
            cluster.status()
        else:
            with closing(sqlite3.connect(store)) as database:
                pages = dict(database.execute(
                    "SELECT name, min(pageno) FROM dbstat WHERE pagetype = 'leaf' GROUP BY name"))
            for table in ("profiles", "recordings")[:1 if damage == "a page" else 2]:
                zero(store, (pages[table] - 1) * 4, 4)
            cluster.start()
        wait_for(lambda: cluster.metric("recordings_refilled_total") > 0 and cluster.get("/healthz") == "ok\n",
                 "the profiles to be mended")
        cluster.wait_for_archive()
        cluster.assert_holds(recordings)
        assert {path: path.read_bytes() for path in objects(cluster)} == before


@pytest.mark.parametrize("content", ["cut short", "another's"])
def test_a_damaged_object_is_named_until_it_is_sent_again(tmp_path, content):
    recordings = write_fleet(tmp_path / "recordings", 3)
    with archived_cluster(tmp_path) as cluster:
        cluster.send(recordings)
        cluster.wait_for_archive()
        first, second, _ = objects(cluster)
        first.write_bytes(first.read_bytes()[:-9] if content == "cut short" else second.read_bytes())
        cluster.wipe()
        cluster.wait_for_archive()
        report = cluster.json("hunt", status=3)
        assert report["recordings"] == 2 and first.name[:32] in report["missing"][0]
        assert cluster.status()["shards"][0]["damaged"] == 1
        assert "delivered 1 new profile" in cluster.send(recordings).stderr
        cluster.wait_for_archive()
        cluster.wipe()
        cluster.wait_for_archive()
        cluster.assert_holds(recordings)


def test_another_clusters_archive_is_left_alone_until_it_is_handed_over(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 2)
    with archived_cluster(tmp_path) as cluster:
        cluster.send(recordings)
    before = objects(cluster)
    (tmp_path / "other").mkdir()
    with Cluster(tmp_path / "other", options=cluster.options) as other:
        assert "a shard with another key" in other.status(status=3)["shards"][0]["problem"]
        assert objects(cluster) == before and other.status(status=3)["recordings"] == 0
        (tmp_path / "archive/shard-0/owner").unlink()
        other.wait_for_archive()
        other.assert_holds(recordings)
    with cluster:  # its store is the one that filled the archive, whatever the key
        assert cluster.status()["shards"][0]["state"] == "up"


@pytest.mark.parametrize("place", ["", "s3:/bucket", "S3://bucket", "https://user:secret@host/bucket", "s3://",
                                   "s3:///prefix", "s3://bucket/a b", "s3://bucket/../other", "s3://key:secret@bucket"])
def test_a_mistyped_place_is_refused(tmp_path, place):
    cluster = Cluster(tmp_path, start=False)
    refused = run(*s3_launcher(f"http://{cluster.address}:1"), HITMAP, "aggregate", "--archive", place,
                  "--cluster", cluster.configs / "shard-0.conf", "--data", cluster.data(), status=2, cwd=tmp_path)
    assert "BUCKET/PREFIX" in refused.stderr and "secret" not in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["conf"]
