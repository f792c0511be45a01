"""A bad sector in a store costs the profiles on it and nothing else, and never gives a wrong answer.

Sectors are zeroed in the file, which simulates what a disk leaves. HITMAP_SOAK=1 sweeps a larger store,
and takes every sector under a running shard too.
"""
import os
import shutil
import sqlite3
import urllib.error
from contextlib import closing
from types import SimpleNamespace

import pytest

from cluster import SOAK, Cluster, wait_for, write_fleet, write_recording
from harness import ROOT, hitmap, run

SECTOR, PAGE = 4096, 16384
ROLLING_UP = ("--rollup-batch", 4)
KEPT = ["SELECT serial, id_high, id_low, digest_high, digest_low, arrived_ns, filed_ns, day, host, labels, dimensions"
        " FROM recordings", "SELECT run, last_serial FROM runs"]


def query(path, sql):
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        return database.execute(sql).fetchall()


def zero(path, sector, count=1):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), bytes(SECTOR * count), sector * SECTOR)


def zero_leaf(path, name, first=0, count=4):
    [(page,)] = query(path, f"SELECT min(pageno) FROM dbstat WHERE name = '{name}' AND pagetype = 'leaf'")
    zero(path, (page - 1) * 4 + first, count)


def sectors_of(profile, image):
    """With the few bytes around each piece that frame it, or link it to the next."""
    sectors = set()
    while profile:
        probe = profile if profile in image else profile[:1500]
        start = image.index(probe)
        size = len(os.path.commonprefix([profile, image[start:start + PAGE]]))
        while start >= 0:
            sectors |= set(range((start - 8) // SECTOR, (start + size - 1 + 4 * (size < len(profile))) // SECTOR + 1))
            start = image.find(probe, start + 1)
        profile = profile[size:]
    return sectors


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A store with labels, an undated recording, one of several pages, roll-ups, and the remains of forgotten ones."""
    folder = tmp_path_factory.mktemp("sound")
    store = folder / "data-0/shard.db"
    with Cluster(folder, options=ROLLING_UP) as cluster:
        cluster.send(write_fleet(folder / "recordings", 300 if SOAK else 14), "--set-label", "tier=gold")
        cluster.send([write_recording(folder, "undated", start=None)])
        cluster.send([write_recording(folder, "large", scattered=1000)], "--keep", "daddr,iaddr,phys,weight")
        cluster.send([write_recording(folder, f"forgotten-{number}") for number in range(14)])
        cluster.manage("forget", "--host", "forgotten-*")
        wait_for(lambda: query(store, "SELECT count(*) > 0 FROM rollups") == [(1,)], "roll-ups")
        cluster.wait_for_rollups()
        assert query(store, "SELECT count(DISTINCT kind) FROM rollups") == [(2,)]
    hitmap("cluster", "backup", "--data", store.parent, "-o", folder / "backup.db")
    profiles = {}
    for host, profile in query(store, "SELECT host, profile FROM recordings JOIN profiles USING (serial)"):
        profiles[host] = folder / f"{host}.hitmap"
        profiles[host].write_bytes(profile)
    assert profiles["large"].stat().st_size > PAGE
    return SimpleNamespace(image=store.read_bytes(), profiles=profiles, backup=folder / "backup.db",
                           rows=[query(store, sql) for sql in KEPT])


def install(sound, cluster):
    shutil.rmtree(cluster.data(), ignore_errors=True)
    cluster.data().mkdir()
    (cluster.data() / "shard.db").write_bytes(sound.image)
    return cluster.data() / "shard.db"


def merged(folder, *sources, status=0):
    output = folder / "merged.hitmap"
    output.unlink(missing_ok=True)
    done = hitmap("merge", *sources, "-o", output, status=status)
    return done, output.read_bytes() if output.exists() else None


@pytest.mark.parametrize("when", ["stopped", "running"])
def test_each_sector_in_turn(sound, tmp_path, when):
    places = {host: sectors_of(path.read_bytes(), sound.image) for host, path in sound.profiles.items()}
    _, whole = merged(tmp_path, *sound.profiles.values())
    used = [sector for sector in range(len(sound.image) // SECTOR) if any(sound.image[sector * SECTOR:][:SECTOR])]
    used = used if when == "stopped" or SOAK else used[::7]
    repairs = costly = 0
    with Cluster(tmp_path, start=False) as cluster:
        for sector in used:
            store = install(sound, cluster)
            steps = [lambda: zero(store, sector), cluster.start]
            for step in steps if when == "stopped" else reversed(steps):
                step()
            statuses = (0, 3) if when == "stopped" else (0, 1, 3)
            done, answer = merged(tmp_path, "--cluster", cluster.reporter, status=statuses)
            assert done.returncode != 0 or answer == whole, sector

            checked = hitmap("cluster", "check", "--data", cluster.data(), status=(0, 3))
            lost = {host for host in places if f" of {host}: " in checked.stderr}
            assert all(sector in places[host] for host in lost) and bool(lost) == (checked.returncode == 3), sector
            assert [sorted(query(store, sql)) for sql in KEPT] == [sorted(rows) for rows in sound.rows], sector
            if lost:
                done, answer = merged(tmp_path, "--cluster", cluster.reporter, status=(0, 3))
                named = {host for host in lost if f" of {host}: " in done.stderr}  # roll-ups may have the rest
                assert answer == merged(tmp_path, *(sound.profiles[host] for host in places.keys() - named))[1], sector
                cluster.manage("restore", sound.backup, "--shard", 0)
            assert merged(tmp_path, "--cluster", cluster.reporter)[1] == whole, sector
            cluster.stop()
            assert query(store, "PRAGMA integrity_check") == [("ok",)], sector
            repairs += (cluster.data() / "shard.db.damaged-1").exists()
            costly += bool(lost)
    print(f"{len(used)} sectors in use: {repairs} led to a repair, and {costly} cost profiles")
    assert repairs > 0 and 0 < costly < len(used)


def test_a_sector_that_fails_to_read_is_repaired_too(sound, tmp_path):
    library = tmp_path / "failing_sector.so"
    run("cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/programs/failing_sector.c")
    with Cluster(tmp_path, start=False) as cluster:
        store = install(sound, cluster)
        roots = query(store, "SELECT rootpage FROM sqlite_schema WHERE name IN ('recordings', 'profiles', 'rollups')")
        for page in 1, 2, *(root for root, in roots):
            store = install(sound, cluster)
            cluster.launcher = ("env", f"LD_PRELOAD={library}", f"FAILING_INODE={store.stat().st_ino}",
                                f"FAILING_OFFSET={(page - 1) * PAGE}",
                                f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0")
            cluster.start()
            assert (cluster.data() / "shard.db.damaged-1").exists(), page
            cluster.assert_holds(sound.profiles.values())
            cluster.stop()


@pytest.mark.parametrize("name", ["recordings", "rollups"])
def test_check_repairs_a_stopped_shard_and_keeps_the_old_file(sound, tmp_path, name):
    with Cluster(tmp_path, start=False) as cluster:
        store = install(sound, cluster)
        zero_leaf(store, name)
        damaged = store.read_bytes()
        said = hitmap("cluster", "check", "--data", cluster.data()).stderr
        assert f"{len(sound.profiles)} recordings, 0 of them damaged" in said
        assert sorted(path.name for path in cluster.data().iterdir()) == ["shard.db", "shard.db.damaged-1"]
        assert (cluster.data() / "shard.db.damaged-1").read_bytes() == damaged
        cluster.start()
        cluster.assert_holds(sound.profiles.values())


def pages_in_log(store):
    log = store.with_name("shard.db-wal").read_bytes()
    return {int.from_bytes(log[at:at + 4], "big") for at in range(32, len(log), 24 + PAGE)}


def test_a_repair_keeps_what_a_killed_shard_left_in_its_log(sound, tmp_path):
    late = []
    with Cluster(tmp_path, start=False) as cluster:
        store = install(sound, cluster)
        # An upload that takes a new page logs the first page too, and the log then makes up for its loss.
        while not late or 1 in pages_in_log(store):
            assert len(late) < 5
            query(store, "PRAGMA wal_checkpoint(TRUNCATE)")
            late.append(write_recording(tmp_path, f"late-{len(late)}"))
            cluster.start()
            cluster.send(late[-1:])
            cluster.kill()
        assert pages_in_log(store)
        zero(store, 0, 8)
        cluster.start()
        assert "repaired the store" in cluster.log()
        cluster.assert_holds([*late, *sound.profiles.values()])


def test_an_entry_and_its_profile_lost_together_are_still_named(sound, tmp_path):
    with Cluster(tmp_path, start=False) as cluster:
        store = install(sound, cluster)
        [(page,)] = query(store, "SELECT min(pageno) FROM dbstat WHERE name = 'profiles' AND pagetype = 'leaf'")
        zero_leaf(store, "recordings")
        zero(store, (page - 1) * 4, 4)
        cluster.start()
        report = cluster.json("hunt", status=3)
        assert report["recordings"] + len(report["missing"]) == len(sound.profiles)
        assert " of web-" in report["missing"][0]
        cluster.manage("restore", sound.backup, "--shard", 0)
        cluster.assert_holds(sound.profiles.values())


def test_a_file_that_is_no_store_is_left_alone(tmp_path):
    cluster = Cluster(tmp_path, start=False)
    cluster.data().mkdir()
    (cluster.data() / "shard.db").write_bytes(b"something else " * 9000)
    refused = hitmap("aggregate", "--cluster", cluster.configs / "shard-0.conf", "--data", cluster.data(), status=1)
    assert "nothing in it is of a hitmap store" in refused.stderr
    assert [path.read_bytes() for path in cluster.data().iterdir()] == [b"something else " * 9000]


def test_damaged_profiles_are_told_of_and_block_no_backup_or_drain(sound, tmp_path):
    backup = shutil.copy(sound.backup, tmp_path / "backup.db")
    with Cluster(tmp_path, 2, start=False) as cluster:
        zero_leaf(install(sound, cluster), "profiles")
        named = hitmap("cluster", "backup", "--data", cluster.data(), "-o", backup, status=3).stderr
        lost = [host for host in sound.profiles if f" of {host}: " in named]
        assert lost and (tmp_path / "backup.db.before-damage").read_bytes() == sound.backup.read_bytes()

        cluster.start(0)
        cluster.start(1)
        shard = cluster.status()["shards"][0]
        assert (shard["state"], shard["damaged"]) == ("ailing", len(lost))
        assert cluster.get("/healthz").startswith(f"ailing: {len(lost)} recordings are damaged")
        drained = cluster.manage("drain", 0, status=3)
        assert "have all" not in drained.stdout and drained.stderr.count("was not copied") == len(lost)
        assert cluster.counts()[1] == len(sound.profiles) - len(lost)
        assert "on no other shard" in hitmap("cluster", "remove-shard", cluster.configs, 0, status=1).stderr

        cluster.manage("drain", 0, "--undo")
        cluster.manage("restore", tmp_path / "backup.db.before-damage", "--shard", 0)
        wait_for(lambda: cluster.get("/healthz") == "ok\n", "the shard to be well")
        cluster.assert_holds(sound.profiles.values())


def test_what_a_query_finds_damaged_is_counted_or_made_again(tmp_path):
    recordings, store = write_fleet(tmp_path / "recordings", 4), tmp_path / "data-0/shard.db"
    with Cluster(tmp_path, options=ROLLING_UP) as cluster:
        cluster.send(recordings)
        cluster.wait_for_rollups()
        assert cluster.metric("rollups_sealed_total") == 2
        query(store, "UPDATE rollups SET profile = substr(profile, 1, 200)")
        cluster.assert_holds(recordings)
        cluster.wait_for_rollups(3)
        assert cluster.metric("rollups_sealed_total") == 4

        query(store, "UPDATE profiles SET profile = substr(profile, 1, 200)"
                     " WHERE serial = (SELECT serial FROM recordings WHERE host = 'web-2')")
        cluster.json("hunt", "--host", "web-[12]", status=3)
        assert cluster.status()["shards"][0]["damaged"] == 1
        assert "delivered 1 new profile" in cluster.send(recordings).stderr
        assert cluster.status()["shards"][0]["state"] == "up"
        cluster.assert_holds(recordings[1:3], "--host", "web-[12]")


@pytest.mark.parametrize("index", ["recordings_by_time", "recordings_by_host"])
def test_with_no_room_to_repair_it_still_answers_whole_and_says_so(sound, tmp_path, index):
    cluster = Cluster(tmp_path, start=False)
    store = install(sound, cluster)
    zero_leaf(store, index, first=3, count=1)
    damaged = store.rename(tmp_path / "damaged.db")
    size = len(sound.image) * 3 // 2
    script = f'mount -t tmpfs -o size={size} small "$0" && cp "$1" "$0/shard.db" && shift && exec "$@"'
    cluster.launcher = ("unshare", "--mount", "sh", "-c", script, cluster.data(), damaged)
    if run(*cluster.launcher, "true", status=None).returncode:
        pytest.skip("a small file system cannot be mounted here")
    with cluster:
        cluster.start()
        assert "free disk space" in cluster.log()
        cluster.assert_holds(sound.profiles.values())
        with pytest.raises(urllib.error.HTTPError, match="503"):
            cluster.get("/healthz")
        [shard] = cluster.status()["shards"]
        assert shard["state"] == "ailing" and "not yet repaired" in shard["problem"]
