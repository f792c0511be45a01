"""Who is let in, what they may do, and what a shard does with messages that no hitmap would send."""
import random
import signal
import socket

import pytest

import raw_client as raw
from cluster import FIRST_PORT, Cluster, read_settings, wait_for, write_recording, write_settings
from harness import hitmap
from raw_client import DENIED, DONE, PASSING, REFUSED, RawClient, call_frame, field, frame


@pytest.fixture
def cluster(tmp_path):
    """One shard, which must still take an upload and answer a query when the test is over."""
    with Cluster(tmp_path) as running:
        running.recording = write_recording(tmp_path, "web-0")
        yield running
        assert running.counts() == [0]
        running.send([running.recording])
        assert running.json("hunt")["recordings"] == 1


def test_init_writes_private_files_and_never_overwrites_keys(tmp_path):
    folder = tmp_path / "conf"
    hitmap("cluster", "init", folder, "tcp://127.0.0.1:1", "127.0.0.1:2", umask=0)
    files = {path.name: path.read_text() for path in folder.iterdir()}
    assert sorted(files) == ["admin.conf", "collector.conf", "reporter.conf", "shard-0.conf", "shard-1.conf"]
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}
    for name in files:
        [secret] = [value for key, value in read_settings(folder / name).items() if key.endswith("secret_key")]
        assert [other for other, text in files.items() if secret in text] == [name]
    hitmap("cluster", "init", folder, "tcp://127.0.0.1:3", status=1)
    assert {path.name: path.read_text() for path in folder.iterdir()} == files
    for endpoints in ([], ["tcp://127.0.0.1"], ["http://127.0.0.1:1"], ["127.0.0.1:1", "tcp://127.0.0.1:1"]):
        hitmap("cluster", "init", tmp_path / "other", *endpoints, status=2)
    assert not (tmp_path / "other").exists()


def test_a_strangers_key_is_refused_at_once(cluster, tmp_path):
    hitmap("cluster", "init", tmp_path / "strangers", cluster.endpoint(0))
    foreign = read_settings(tmp_path / "strangers/admin.conf")
    own_keys = {name: value for name, value in foreign.items() if name.startswith("client_")}
    config = write_settings(tmp_path / "stranger.conf", {**read_settings(cluster.admin), **own_keys})
    patient = ("--timeout", 600)
    assert "refused the key" in cluster.send([cluster.recording], *patient, config=config, status=1).stderr
    assert "refused the key" in hitmap("hunt", "--cluster", config, *patient, status=1).stderr
    assert "refused the key" in hitmap("cluster", "status", "--cluster", config, *patient, status=1).stderr
    assert foreign["client_public_key"] in cluster.log()

    cluster.send([cluster.recording], "--spool", tmp_path / "spool", *patient, config=config, status=1)
    assert len(list(tmp_path.glob("spool/*.hitmap"))) == 1
    assert "public key" in hitmap("hunt", "--cluster", tmp_path / "strangers/admin.conf", status=1).stderr
    with RawClient(cluster.admin, encrypted=False, timeout=0.2) as client:
        client.send(call_frame(raw.PING))
        assert client.receive() is None


def test_each_role_may_do_only_its_own_work(cluster):
    writes = {raw.UPLOAD, raw.NOTE_LOCATIONS, raw.SUPERSEDE}
    reads = {raw.LIST, raw.MERGE, raw.LIST_LOCATIONS, raw.STATUS}
    everything = set(range(raw.PING, raw.ADOPT + 1))
    allowed = {cluster.collector: writes | {raw.PING}, cluster.reporter: reads | {raw.PING}, cluster.admin: everything}
    for config, expected in allowed.items():
        with RawClient(config) as client:
            assert {each for each in everything if client.ask(call_frame(each))[0] != DENIED} == expected
    assert "may not upload" in cluster.send([cluster.recording], config=cluster.reporter, status=1).stderr
    hitmap("hunt", "--cluster", cluster.collector, status=1)
    hitmap("cluster", "forget", "--host", "*", "--cluster", cluster.reporter, status=1)


def test_keys_come_and_go_without_a_restart(cluster):
    config = cluster.configs / "guest.conf"
    hitmap("cluster", "add-key", cluster.configs, "guest", "--role", "reporter")
    hitmap("cluster", "add-key", cluster.configs, "guest", "--role", "admin", status=1)
    hitmap("cluster", "add-key", cluster.configs, "../guest", "--role", "admin", status=2)
    with RawClient(config) as client:
        assert client.ask(call_frame(raw.STATUS))[0] == DONE
        hitmap("cluster", "revoke-key", cluster.configs, "guest")
        assert "refused the key" in hitmap("hunt", "--cluster", config, status=1).stderr
        assert client.ask(call_frame(raw.STATUS)) == (DENIED, "refused the key: it has been revoked")
    hitmap("cluster", "revoke-key", cluster.configs, "guest", status=1)

    with open(cluster.configs / "shard-0.conf", "a") as broken:
        broken.write("key.half = reporter\n")
    cluster.processes[0].send_signal(signal.SIGHUP)
    wait_for(lambda: "the earlier keys stay in force" in cluster.log(), "the complaint")


def test_a_config_that_others_can_read_draws_a_warning(cluster):
    cluster.reporter.chmod(0o644)
    assert "chmod 600" in hitmap("cluster", "status", "--cluster", cluster.reporter).stderr


def test_malformed_calls_get_a_clear_refusal(cluster, tmp_path):
    hitmap("collect", cluster.recording, "-o", tmp_path / "whole.hitmap")
    profile = (tmp_path / "whole.hitmap").read_bytes()

    def upload(data, **fields):
        return call_frame(raw.UPLOAD, field(1, data) + field(2, 0), **fields)

    cases = [
        ([b""], REFUSED, "malformed"),
        ([upload(profile)[:-30]], REFUSED, "malformed"),
        ([upload(profile), b"more"], REFUSED, "malformed"),
        ([upload(profile, version=2)], DENIED, "protocol"),
        ([upload(profile, digest=1)], PASSING, "digest"),
        ([upload(profile, size=len(profile) + 100)], PASSING, "expected"),
        ([upload(profile, size=1 << 40)], REFUSED, "over the limit"),
        ([upload(profile[:-10])], REFUSED, "offset"),
        ([upload(profile[:8] + b"\x63" + profile[9:])], raw.TOO_NEW, "newer"),
        ([call_frame(raw.UPLOAD, b"\xff\xff")], REFUSED, "malformed Upload"),
        ([call_frame(99)], DENIED, "no operation"),
        ([frame(kind=raw.CHUNK, data=b"x")], PASSING, "no such call"),
    ]
    with RawClient(cluster.collector) as client:
        for frames, outcome, words in cases:
            reply = client.ask(*frames)
            assert reply[0] == outcome and words in reply[1], reply
        client.send(frame(kind=raw.CALL, operation=raw.UPLOAD, size=1 << 20))
        assert client.receive()["kind"] == raw.PULL
        assert client.ask(frame(kind=raw.CHUNK, data=b"short"))[0] == PASSING
        client.send(frame(kind=raw.CALL, operation=raw.UPLOAD, size=1 << 20))
        assert client.receive()["kind"] == raw.PULL
    wait_for(lambda: cluster.metric("calls") == 0, "the abandoned upload to be dropped")


def test_oversized_messages_cost_their_senders_the_connection(cluster):
    for frames in ([bytes(1 << 20)], [bytes(raw.CHUNK_BYTES)] * 1024):
        with RawClient(cluster.collector) as client:
            assert client.ask(call_frame(raw.PING)) == (DONE, "collector")
            wait_for(lambda: cluster.metric("connections") == 1, "the connection to be counted")
            client.send(*frames)
            wait_for(lambda: cluster.metric("connections") == 0, "the shard to hang up")
    assert "whose message passed" in cluster.log()

    with socket.create_connection((cluster.address, FIRST_PORT)) as noise:
        noise.sendall(random.Random(1).randbytes(4096))
