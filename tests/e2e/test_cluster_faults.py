"""After every kind of failure, the cluster holds exactly what a local merge gives.

HITMAP_SOAK=1 runs these at full size: 200 kills, and 500 collectors at once.
"""
import os
import random
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from bad_network import LossyWire, ReplyLosingProxy
from cluster import (FIRST_PORT, PATIENCE, SOAK, Cluster, read_settings, wait_for, write_fleet, write_recording,
                     write_settings)
from harness import HITMAP, hitmap, run

BRIEFLY = ("--timeout", 0.1)


def waiting(spool):
    return sorted(spool.glob("*.hitmap"))


def large_profile(folder, host, scattered):
    profile = folder / f"{host}.hitmap"
    hitmap("collect", write_recording(folder, host, scattered=scattered), "--keep", "daddr,iaddr,phys,weight", "-o",
           profile)
    return profile


def end(process):
    process.kill()
    process.communicate()


def test_killing_shards_and_collectors_loses_nothing_and_repeats_nothing(tmp_path):
    """A batch is offered again only if its collector was killed. Otherwise the spool answers for it."""
    chance, spool = random.Random(6), tmp_path / "spool"
    kills, sent, unfinished = {"shards": 0, "collectors": 0}, [], []
    with Cluster(tmp_path, 2, ("--rollup-batch", 2)) as cluster, ExitStack() as cleanup:
        began = time.monotonic()
        sent += write_fleet(tmp_path / "recordings", 6, scattered=100)
        cluster.send(sent, "--spool", spool)
        usual = time.monotonic() - began
        while sum(kills.values()) < (200 if SOAK else 10):
            fresh = write_fleet(tmp_path / "recordings", 6, number=len(sent), scattered=100)
            sent += fresh
            collector = cluster.start_sending(unfinished + fresh, "--spool", spool, *BRIEFLY)
            cleanup.callback(end, collector)
            time.sleep(chance.uniform(0, usual))
            victim = chance.choice([0, 1, "collector", "collector"])
            if victim == "collector":
                collector.kill()
            else:
                cluster.kill(victim)
                kills["shards"] += 1
                cluster.start(victim)
            status = collector.wait(PATIENCE)
            assert status in (0, 3, -signal.SIGKILL), collector.stderr.read()
            kills["collectors"] += status < 0
            unfinished = unfinished + fresh if status < 0 else []
        print(kills, len(sent), "recordings")
        cluster.send(unfinished, "--spool", spool)
        assert not list(spool.iterdir())
        assert sum(cluster.counts()) == len(sent)
        cluster.assert_holds(sent)
        for number in (0, 1):
            assert " 0 wrong" in hitmap("cluster", "check", "--data", cluster.data(number)).stdout


def test_every_upload_sent_twice_counts_once(tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 8)
    with Cluster(tmp_path, 2, ("--rollup-batch", 2)) as cluster:
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(cluster.send, [recordings, recordings]))
        assert "had 8 already" in cluster.send(recordings).stderr
        assert sum(cluster.counts()) == 8
        cluster.assert_holds(recordings)


def test_a_lost_acknowledgement_and_then_a_new_shard(tmp_path):
    first, second = (write_recording(tmp_path, "web-1", number) for number in (0, 1))
    spool = tmp_path / "spool"
    with Cluster(tmp_path) as cluster:
        with ReplyLosingProxy(cluster.address, FIRST_PORT) as proxy, ExitStack() as cleanup:
            detour = {**read_settings(cluster.collector), "shard.0.endpoint": proxy.endpoint}
            collector = cluster.start_sending([first], "--spool", spool, "--timeout", PATIENCE,
                                              config=write_settings(tmp_path / "detour.conf", detour))
            cleanup.callback(end, collector)
            wait_for(lambda: cluster.metric("uploads_stored_total") == 1, "the commit")
        [spooled] = waiting(spool)
        assert len(proxy.seen) > spooled.stat().st_size and spooled.read_bytes()[:8] not in proxy.seen

        cluster.add_shard(1)
        assert "had 1 already" in cluster.send([], "--spool", spool).stderr
        assert cluster.counts() == [1, 0] and not waiting(spool)
        cluster.send([second])
        assert cluster.counts() == [1, 1], "this host must be one that the new shard takes over"
        cluster.send([first])
        assert cluster.counts() == [1, 2]
        cluster.assert_holds([first, second])


def test_a_partition_and_packet_loss(tmp_path):
    try:
        wire = LossyWire(seed=6)
    except OSError as error:
        pytest.skip(f"network namespaces with TUN devices are not available: {error}")
    spool, merged = tmp_path / "spool", tmp_path / "merged.hitmap"
    sources = [large_profile(tmp_path, "large", 3000), *write_fleet(tmp_path / "recordings", 40 if SOAK else 3)]
    with wire, Cluster(tmp_path, address=wire.SHARD_ADDRESS, launcher=wire.on_shard_side) as cluster:
        collect = (*wire.on_client_side, HITMAP, "collect", "--cluster", cluster.collector, "--spool", spool)
        merge = (*wire.on_client_side, HITMAP, "merge", "--cluster", cluster.reporter, "-o", merged)
        wire.bytes_until_cut = sources[0].stat().st_size // 2
        assert "in the spool" in run(*collect, "-j", 1, *sources, "--timeout", 0.5, status=3).stderr
        assert "no answer" in run(*merge, "--timeout", 0.2, status=1).stderr
        assert waiting(spool)

        wire.bytes_until_cut, wire.loss, wire.lost = float("inf"), 0.15 if SOAK else 0.04, 0
        run(*collect, "--timeout", PATIENCE, timeout=600)
        run(*merge, "--timeout", PATIENCE, timeout=600)
        assert wire.lost > 0 and not waiting(spool)
    hitmap("merge", *sources, "-o", tmp_path / "local.hitmap")
    assert merged.read_bytes() == (tmp_path / "local.hitmap").read_bytes()


def ride_out_a_full_disk(cluster, tmp_path, fill, make_room, words):
    recordings, spool = write_fleet(tmp_path / "recordings", 6), tmp_path / "spool"
    cluster.send(recordings[:3])
    fill()
    wait_for(lambda: words in cluster.send(recordings[3:], "--spool", spool, *BRIEFLY, status=3).stderr, words)
    assert len(waiting(spool)) == 3
    assert cluster.status()["shards"][0]["state"] == "ailing"
    cluster.assert_holds(recordings[:3])
    make_room()
    cluster.send([], "--spool", spool)
    assert cluster.status()["shards"][0]["state"] == "up"
    cluster.assert_holds(recordings)


def test_a_full_disk_is_a_passing_failure(tmp_path):
    data = tmp_path / "data-0"
    data.mkdir()
    launcher = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=8m small "$0" && exec "$@"', data)
    if run(*launcher, "true", status=None).returncode:
        pytest.skip("a small file system cannot be mounted here")
    with Cluster(tmp_path, launcher=launcher) as cluster:
        ballast = Path(f"/proc/{cluster.processes[0].pid}/root{data}/ballast")

        def fill():
            with pytest.raises(OSError, match="No space left"):
                ballast.write_bytes(bytes(8 << 20))

        ride_out_a_full_disk(cluster, tmp_path, fill, ballast.unlink, "disk is full")


def test_a_write_that_fails_unforeseen_is_a_passing_failure(tmp_path):
    with Cluster(tmp_path) as cluster:
        def limit_files_to(size):
            return lambda: resource.prlimit(cluster.processes[0].pid, resource.RLIMIT_FSIZE, (size, -1))

        ride_out_a_full_disk(cluster, tmp_path, limit_files_to(16384), limit_files_to(-1), "shard.db")


def test_damaged_and_refused_spool_files_are_set_aside_and_the_rest_goes_on(tmp_path):
    recordings, spool = write_fleet(tmp_path / "recordings", 6), tmp_path / "spool"
    with Cluster(tmp_path, start=False) as cluster:
        assert "6 profiles wait" in cluster.send(recordings, "--spool", spool, *BRIEFLY, status=3).stderr
        cut, flipped, emptied, conflicting, unpinned, _ = waiting(spool)
        cut.write_bytes(cut.read_bytes()[:-1])
        flipped.write_bytes(bytes(byte ^ (index == 300) for index, byte in enumerate(flipped.read_bytes())))
        emptied.write_bytes(b"")
        unpinned.rename(spool / "moved in by hand.hitmap")
        (spool / ".hitmap-0123.partial").write_bytes(b"left by a crash")
        cluster.start()
        other_version = tmp_path / "other.hitmap"
        hitmap("collect", recordings[3], "--set-label", "a=b", "-o", other_version)
        cluster.send([other_version])

        complaints = cluster.send([], "--spool", spool, status=3).stderr
        assert all(path.name in complaints for path in (cut, flipped, emptied, conflicting))
        assert sorted(path.name for path in spool.iterdir()) == ["damaged", "refused"]
        assert [path.name for path in waiting(spool / "damaged")] == [cut.name, flipped.name, emptied.name]
        assert [path.name for path in waiting(spool / "refused")] == [conflicting.name]
        cluster.send([], "--spool", spool)
        cluster.assert_holds([other_version, *recordings[4:]])


def test_a_full_spool_drops_its_oldest_and_says_so(tmp_path):
    recordings, spool = write_fleet(tmp_path / "recordings", 3), tmp_path / "spool"
    with Cluster(tmp_path, start=False) as cluster:
        cluster.send(recordings[:2], "--spool", spool, *BRIEFLY, status=3)
        oldest, padded = waiting(spool)
        size = padded.stat().st_size
        os.truncate(padded, (1 << 20) - size * 3 // 2)
        os.utime(oldest, (1, 1))
        done = cluster.send(recordings[2:], "--spool", spool, "--spool-limit", 1, *BRIEFLY, status=3)
        assert "LOST" in done.stderr and oldest.name in done.stderr
        os.truncate(padded, size)
        cluster.start()
        cluster.send([], "--spool", spool)
        cluster.assert_holds(recordings[1:])


def test_a_crowd_of_collectors_with_queries_running(tmp_path):
    """The shard is frozen until they have all connected, so that they really do come at once."""
    count = 500 if SOAK else 24
    profiles = [large_profile(tmp_path, f"web-{host}", 1000 if SOAK else 300) for host in range(count)]
    with Cluster(tmp_path, 1, () if SOAK else ("--rollup-batch", 4)) as cluster, ExitStack() as cleanup:
        cluster.send(profiles[:1])
        cluster.processes[0].send_signal(signal.SIGSTOP)
        collectors = []
        for profile in profiles:
            collectors.append(cluster.start_sending([profile], "--timeout", 600))
            cleanup.callback(end, collectors[-1])
        shard = "%02X%02X%02X%02X:%04X" % (*map(int, reversed(cluster.address.split("."))), FIRST_PORT)
        wait_for(lambda: Path("/proc/net/tcp").read_text().count(f" {shard} 01 ") >= count, "them all to connect")
        cluster.processes[0].send_signal(signal.SIGCONT)

        def keep_asking(view):
            seen = [cluster.json(view)["recordings"]]
            while any(collector.poll() is None for collector in collectors):
                seen.append(cluster.json(view)["recordings"])
            assert seen == sorted(seen)
            return len(seen)

        with ThreadPoolExecutor(3) as reporters:
            queries = sum(reporters.map(keep_asking, ("hunt", "c2c", "mem")))
        assert [collector.returncode for collector in collectors] == [0] * count
        peak = cluster.peak_memory()
        print(f"{count} collectors, {queries} queries meanwhile; the shard peaked at {peak >> 20} MiB")
        assert peak < 512 << 20
        cluster.assert_holds(profiles)
